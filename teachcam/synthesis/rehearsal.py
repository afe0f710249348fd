"""Views of what a base knew, mixed into a run so that it is not forgotten."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from teachcam.boxes import Boxes
from teachcam.dataset import Sample
from teachcam.pictures import read_shrunk, shrink
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.cube.views import CubeViews, Mix
from teachcam.synthesis.decoys import feathered
from teachcam.synthesis.pasted_views import CutOuts, PastedViews, Paster
from teachcam.synthesis.sprites import SPRITE_SIDE
from teachcam.synthesis.views import DatasetViews, Labelled, LabelledFiles, Views, any_of

REHEARSED_SHARE = 0.35  # of the batches
CUBE_VARIETY = 150
KEPT_SCALE = 1.25  # of an earlier picture, beside the input size
CROPS_A_PICTURE, CROP_MARGIN, SMALLEST_CROP = 3, 0.12, 12


class Rehearsed(NamedTuple):
    """A view that is learned from the base's answers, and not from its labels."""

    picture: np.ndarray
    boxes: Boxes


class WithRehearsal:
    def __init__(self, lesson: Views, earlier: Sequence[Views], rng: np.random.Generator) -> None:
        self._lesson, self._earlier, self._rng = lesson, earlier, rng
        self.note_false_alarm = lesson.note_false_alarm

    def __len__(self) -> int:
        return len(self._lesson)

    def batch(self, count: int, schedule: Schedule) -> list[Labelled]:
        if self._rng.random() < REHEARSED_SHARE:
            return [Rehearsed(*view) for view in any_of(self._earlier, self._rng).batch(count, schedule)]
        return self._lesson.batch(count, schedule)


def rendered_cubes(backdrops: Backdrops, rng: np.random.Generator) -> Views:
    """What the cube detector learned from, but for the photographs, which are not shipped."""
    return CubeViews([], backdrops, [], rng, [], Mix(photographs=0, gripped=0.65), CUBE_VARIETY)


def earlier_pictures(
    samples: Sequence[Sample], input_size: int, backdrops: Backdrops, rng: np.random.Generator
) -> Views:
    """As they are, and with their objects pasted elsewhere. No outline is needed, since the base gives the answers."""
    side = round(KEPT_SCALE * input_size)
    scales = [min(1, side / max(sample.facts.width, sample.facts.height)) for sample in samples]
    shrunken = [sample.boxes.scaled(scale, scale) for sample, scale in zip(samples, scales, strict=True)]
    files = LabelledFiles([sample.path for sample in samples], shrunken, read=lambda path: read_shrunk(path, side))
    crops: dict[str, list[np.ndarray]] = {}
    sides = []
    for picture, boxes in files:
        sides.append(boxes.sizes.max(axis=1) * input_size / max(picture.shape))
        margins = np.hstack([-boxes.sizes, boxes.sizes]) * CROP_MARGIN
        for row in rng.permutation(len(boxes))[:CROPS_A_PICTURE]:
            x0, y0, x1, y1 = (boxes.xyxy[row] + margins[row]).clip(0).astype(int)
            if min((crop := picture[y0:y1, x0:x1]).shape[:2]) >= SMALLEST_CROP:
                crops.setdefault(boxes.labels[row], []).append(feathered(shrink(crop, SPRITE_SIDE)))
    own = DatasetViews(files, np.concatenate(sides), input_size)
    return PastedViews(own, 0.5, Paster(CutOuts(files.boxes[0].names, crops), backdrops, rng), rng)
