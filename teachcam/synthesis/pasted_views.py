"""Training views that take cut-out objects away from the place where they were photographed."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

import cv2
import numpy as np

from teachcam.boxes import Boxes
from teachcam.runs.schedule import Schedule
from teachcam.synthesis import decoys
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.collage import Collage, Composite
from teachcam.synthesis.mined import MinedDecoys
from teachcam.synthesis.views import SMALLEST_VIEW, DatasetViews, Labelled, any_of

SMALLEST_OBJECT = 30  # pixels at the network's input
LARGE_VIEW, LARGE_SHARE = 320, 0.15
MINED_SHARE = 0.5  # of the decoys


@dataclass(frozen=True)
class CutOuts:
    names: tuple[str, ...]  # all of the dataset's classes
    by_class: Mapping[str, Sequence[np.ndarray]]  # none is empty
    upright: Set[str] = frozenset()  # classes that turning would make into others
    may_mirror: bool = False


class Paster:
    def __init__(
        self, cut_outs: CutOuts, backdrops: Backdrops, rng: np.random.Generator, things: Sequence[np.ndarray] = ()
    ) -> None:
        """`things` are sprites of anything else, if there are any."""
        self._cut_outs, self._backdrops, self._rng, self._things = cut_outs, backdrops, rng, things
        self._labels = list(cut_outs.by_class)
        self._mined = MinedDecoys(MINED_SHARE, rng)
        self.note_false_alarm = self._mined.note_false_alarm

    def composite(self, side: int) -> Composite:
        rng = self._rng
        collage = Collage((self._backdrops.view(side), Boxes.of([], self._cut_outs.names)), rng)
        large, small = (0.3 * side, side), (SMALLEST_OBJECT, 0.55 * side)
        first = rng.random()
        if first < 0.65:
            self._add_object(collage, large)
        elif first < 0.9:
            self._add_decoy(collage, large)
        for is_object in rng.permutation(np.repeat([True, False], (rng.integers(0, 3), rng.integers(1, 3)))):
            (self._add_object if is_object else self._add_decoy)(collage, small)
        return Composite(*collage.through_a_camera(harsh=0.03))

    def _add_object(self, collage: Collage, sizes: tuple[float, float]) -> None:
        if not self._labels:
            return
        rng, label = self._rng, any_of(self._labels, self._rng)
        sprite = any_of(self._cut_outs.by_class[label], rng)
        if label in self._cut_outs.upright:
            collage.add(sprite, sizes, rng.uniform(-15, 15), label)
        else:
            is_mirrored = self._cut_outs.may_mirror and rng.random() < 0.5
            collage.add(cv2.flip(sprite, 1) if is_mirrored else sprite, sizes, self._any_angle(), label)

    def _any_angle(self) -> float:
        return self._rng.uniform(0, 360) if self._rng.random() < 0.55 else self._rng.normal(0, 10)

    def _add_decoy(self, collage: Collage, sizes: tuple[float, float]) -> None:
        rng, kind, photo = self._rng, self._rng.random(), self._backdrops.any_recent()
        if self._mined.has_turn():
            self._mined.add_to(collage, sizes)
            return
        if self._things and rng.random() < 0.5:
            sprite = any_of(self._things, rng)
        elif kind < 0.35 or not self._labels:
            sprite = decoys.scrap_of(photo, rng)
        else:
            like = any_of(self._cut_outs.by_class[any_of(self._labels, rng)], rng)
            is_outline = kind < 0.65
            sprite = (
                decoys.scrap_of(photo, rng, like[::2, ::2, 3]) if is_outline else decoys.in_colour_of(like, photo, rng)
            )
        collage.add(sprite, sizes, self._any_angle())


class PastedViews:
    """The user's pictures, mixed with composites."""

    def __init__(self, own: DatasetViews, own_share: float, paster: Paster, rng: np.random.Generator) -> None:
        self._own, self._own_share, self._paster, self._rng = own, own_share, paster, rng
        self.note_false_alarm = paster.note_false_alarm

    def __len__(self) -> int:
        return len(self._own)

    def batch(self, count: int, schedule: Schedule) -> list[Labelled]:
        if self._rng.random() < self._own_share:
            return self._own.batch(count, schedule)
        if self._rng.random() < LARGE_SHARE:
            return [self._paster.composite(LARGE_VIEW) for _ in range(count // 2)]
        return [self._paster.composite(SMALLEST_VIEW) for _ in range(count)]
