"""The recipe for the general base: find everyday kinds of thing, and tell single things apart wherever they are."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from teachcam.boxes import Boxes
from teachcam.dataset import Sample, read_dataset
from teachcam.errors import UserError
from teachcam.inference.letterbox import INPUT_SIZE
from teachcam.pictures import files_under, read_picture
from teachcam.runs.schedule import Schedule
from teachcam.synthesis import decoys
from teachcam.synthesis.backdrops import Backdrops, is_held_out
from teachcam.synthesis.camera_faults import degrade
from teachcam.synthesis.collage import Composite
from teachcam.synthesis.pasted_views import LARGE_VIEW, CutOuts, Paster
from teachcam.synthesis.sprites import masked, read_sprite
from teachcam.synthesis.views import (
    SMALLEST_VIEW,
    Labelled,
    any_of,
    log_uniform,
    mirror,
    random_focus,
    random_stretch,
    window,
)
from train.engine.console import Console
from train.engine.loop import fit
from train.engine.plan import TrainingPlan
from train.export.checkpoint import info_of
from train.families.learner import Step
from train.families.nano.learner import Nano
from train.families.nano.network import build_nano
from train.families.yolo.learner import Recipe

CUT_OUT_CLASSES = 150  # the other cut-outs are decoys
CARD_CLASSES = 40  # printed rectangles, which stand for packets, books and boards
PHOTO_SHARE = 0.35
RECIPE = Recipe(batch=12, head_rate=2e-3, backbone_rate=2e-4, class_gain=1.0, fixed_statistics_from=0.5)


def is_kept_out(sample: Sample) -> bool:
    """Half of the cats too, for testing a class that also occurs in the backdrops."""
    return is_held_out(sample.path) or ("cat" in sample.boxes.labels and int(sample.facts.digest, 16) % 2 == 0)


class GeneralViews:
    def __init__(self, photos: list[Sample], sprites: list[np.ndarray], rng: np.random.Generator) -> None:
        self._photos, self._rng = photos, rng
        things = sprites[:CUT_OUT_CLASSES] + [self._card() for _ in range(CARD_CLASSES)]
        by_class = {f"thing {number}": [sprite] for number, sprite in enumerate(things, 1)}
        self.kinds = photos[0].boxes.names
        self.names = (*self.kinds, *by_class)
        backdrops = Backdrops((photo.path for photo in photos), rng)
        self._paster = Paster(CutOuts(self.names, by_class, may_mirror=True), backdrops, rng, sprites[CUT_OUT_CLASSES:])

    def __len__(self) -> int:
        return len(self._photos)

    def batch(self, count: int, schedule: Schedule) -> list[Labelled]:
        count, side = (count // 2, LARGE_VIEW) if self._rng.random() < 0.2 else (count, SMALLEST_VIEW)
        make = self._photo if self._rng.random() < PHOTO_SHARE else self._paster.composite
        return [make(side) for _ in range(count)]

    def note_false_alarm(self, view: Labelled, box: np.ndarray) -> None:
        """A backdrop's own people and cars are found rightly, so they are not mined."""

    def _card(self) -> np.ndarray:
        size = 160, int(self._rng.uniform(60, 160))
        face = decoys.patch_of(read_picture(any_of(self._photos, self._rng).path), size, self._rng)
        return masked(face, np.full(face.shape[:2], 255, np.uint8))

    def _photo(self, side: int) -> Labelled:
        rng, sample = self._rng, any_of(self._photos, self._rng)
        source = read_picture(sample.path), Boxes.of(sample.boxes, self.names)
        scale = log_uniform(rng, 0.6, 1.15) * INPUT_SIZE / max(source[0].shape) * (side / SMALLEST_VIEW) ** 0.5
        picture, boxes = window(source, (side, side), scale * random_stretch(rng), random_focus(source, rng), rng)
        view = degrade(picture, rng, harsh=0.05), boxes
        return mirror(view) if rng.random() < 0.5 else view


class _GeneralLearner(Nano):
    kinds: int

    def backward(self, batch: list[Labelled], plan: TrainingPlan) -> Step:
        """Backdrops and cut-outs hold people and cars with no such label, so composites do not train those classes."""
        weights = torch.ones(1, 1, len(self.info.names), device=plan.device)
        weights[..., : self.kinds] = not isinstance(batch[0], Composite)
        self.criterion.class_weights = weights
        return super().backward(batch, plan)


def train_general_base(data: Path, out: Path, minutes: float, device: str) -> Path:
    photos = [sample for sample in read_dataset(data / "everyday").samples if not is_kept_out(sample)]
    paths = files_under(data / "cut-outs")
    if len(paths) <= CUT_OUT_CLASSES:
        raise UserError(f"{data / 'cut-outs'}: it must hold more than {CUT_OUT_CLASSES} cut-outs")
    rng = np.random.default_rng(0)
    views = GeneralViews(photos, [read_sprite(paths[index]) for index in rng.permutation(len(paths))], rng)
    torch.manual_seed(0)
    model = build_nano(views.names)
    learner = _GeneralLearner(model, info_of(model), "imagenet", RECIPE)
    learner.kinds = len(views.kinds)
    with Console() as console:
        fit(learner, TrainingPlan(views, None, Schedule(seconds=60 * minutes), out, console, device))
    trained_on = frozenset(photo.facts.digest for photo in photos)
    learner.save(replace(learner.info, trained_on=trained_on), out / "general.pt")
    return out / "general.pt"
