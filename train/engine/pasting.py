"""What a run sees besides the user's pictures: backdrops, and the user's objects cut out to be pasted on them."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from teachcam.boxes import Boxes
from teachcam.dataset.split import Split
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.synthesis.backdrops import Backdrops, is_held_out
from teachcam.synthesis.direction import directed_classes
from teachcam.synthesis.pasted_views import CutOuts, PastedViews, Paster
from teachcam.synthesis.views import DatasetViews, Views
from teachcam.teaching.examples import count_scenes, read_labelled, varied_samples
from teachcam.teaching.trained_model import ForLooks
from train.engine.cutting import Cutter

MOST_CUT_OUTS, MOST_HELD_OUT = 200, 12
CUTTING_SHARE = 0.06  # of the time
# The share of views that show the user's own pictures. Many scenes teach more than pasting does, and few teach less.
LEAST_OWN, MOST_OWN, MANY_SCENES = 0.15, 0.75, 160


class Pasting:
    def __init__(self, photos: Sequence[Path], split: Split, names: tuple[str, ...], seconds: float = math.inf) -> None:
        self._split, self._names, self._seconds = split, names, seconds
        self._rng, self._cutter = np.random.default_rng(0), Cutter()
        self._upright: set[str] = set()
        self.has_photographs = bool(photos)
        self.held_out_photos = [photo for photo in photos if is_held_out(photo)]
        self.own_digests = {sample.facts.digest for samples in split.parts.values() for sample in samples}
        self.backdrops = Backdrops((photo for photo in photos if not is_held_out(photo)), self._rng, self.own_digests)
        self.scenes = count_scenes(split.parts["train"])
        self.note = ""  # on what the views are made of

    def mixed_into(self, own: DatasetViews) -> Views:
        sprites = self._cutter.cut(self._split.parts["train"], MOST_CUT_OUTS, CUTTING_SHARE * self._seconds)
        self._upright = directed_classes(sprites)
        cut_outs = CutOuts(self._names, sprites, self._upright, own.may_mirror)
        # Classes with no cut-out, and objects smaller than any that is pasted, are only learned from the pictures.
        lacking = [name for name in self._names if name not in sprites]
        share = float(np.clip(MOST_OWN * self.scenes / MANY_SCENES, LEAST_OWN, MOST_OWN))
        if lacking or own.input_size > INPUT_SIZE:
            share = MOST_OWN
        self.note = self._describe(sum(map(len, sprites.values())), lacking)
        self._paster = Paster(cut_outs, self.backdrops, self._rng)
        return PastedViews(own, share, self._paster, self._rng)

    def for_looks(self, pictures: int) -> ForLooks:
        """The backdrops are whole, as the finder's mistakes are to be those that it would make in use.

        There is time for about so many `pictures`.
        """
        own = [read_labelled(sample) for sample in varied_samples(self._split.parts["train"])]
        photos = [(self.backdrops.next(), Boxes.of([], self._names)) for _ in range(pictures // 4)]
        return ForLooks(own, [*photos, *(self._paster.composite(INPUT_SIZE) for _ in range(pictures // 12))])

    def held_out_cut_outs(self) -> CutOuts:
        sprites = self._cutter.cut(self._split.parts["val"], MOST_HELD_OUT, CUTTING_SHARE / 6 * self._seconds)
        return CutOuts(self._names, sprites, self._upright | directed_classes(sprites))

    def _describe(self, count: int, lacking: list[str]) -> str:
        backdrops = f"{len(self.backdrops):,} photographs" if self.has_photographs else "drawn backdrops"
        notes = [f"Pasting {count} cut-outs on {backdrops}."]
        if lacking:
            notes.append(f"No outline was good enough for: {', '.join(lacking[:10])}.")
        if self._upright:
            notes.append(f"Kept upright, as direction may matter: {', '.join(sorted(self._upright)[:10])}.")
        return " ".join(notes)
