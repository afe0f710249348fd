"""Giving the cube finder a second look at the boxes that it is in doubt about."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from pathlib import Path

import numpy as np

from teachcam import Boxes, Detector
from teachcam.boxes import pairwise_iou
from teachcam.inference.judging import TOUCHING, shared
from teachcam.inference.objects import Examples, Model
from teachcam.inference.shipped import crop_for_look, second_look
from teachcam.scoring.metrics import Pair
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.synthesis.cube.views import WHOLE_VIEW, CubeViews
from teachcam.synthesis.views import Labelled, side_by_side
from teachcam.teaching.trained_looks import shifted, with_second_look
from train.recipes.cubes.assess import WIDTH, in_poor_light, plain, threshold_for

STRIPS, VIEWS, BACKDROPS = 700, 800, 1500
IN_A_STRIP, STRIP_CUBES, POORLY_LIT = 4, (55, 160), 0.75
LOWEST_LOOKED_AT = 0.05  # lower, nearly every room would cost a look in every frame
RIGHT_IOU = 0.5
MOST_WRONG = 4000
# Of the choosing pictures: those with a box that is too sure for a look, and those with one that passes it.
SURE_ALARMS, LOOKED_ALARMS = 0.005, 0.003


def material(views: CubeViews, backdrops: Sequence[Path], rng: np.random.Generator) -> Iterator[Labelled]:
    """A look sees the frame's own pixels, so most small cubes come in strips that are as wide as a 720p frame."""
    for _ in range(STRIPS):
        close_ups = (views.close_up(WIDTH // IN_A_STRIP, STRIP_CUBES) for _ in range(IN_A_STRIP))
        strip, boxes = reduce(side_by_side, close_ups)
        yield in_poor_light(strip, rng) if rng.random() < POORLY_LIT else strip, boxes
    yield from (views.view(WHOLE_VIEW) for _ in range(VIEWS))
    yield from plain([backdrops[index] for index in rng.permutation(len(backdrops))[:BACKDROPS]])


def with_look(model: Model, learned: Iterable[Labelled], choosing: Sequence[Labelled]) -> Model:
    """`model` is a plain finder. The `choosing` pictures have no cube, and set its thresholds."""
    finder = Detector(model, LOWEST_LOOKED_AT, threads=1)
    sure = threshold_for([(truth, finder(picture)) for picture, truth in choosing], SURE_ALARMS)
    sure = max(sure, model.info.threshold)
    model = with_second_look(model, {CUBE_CLASS: _doubtful(finder, learned, sure)}, sure, LOWEST_LOOKED_AT)
    detector = Detector(model, threads=1)
    return shifted(model, threshold_for([_looked_at(detector, *view) for view in choosing], LOOKED_ALARMS))


def _doubtful(finder: Detector, views: Iterable[Labelled], sure: float) -> Examples:
    """A box on a part of a cube is neither right nor wrong, as it looks like a cube all the same."""
    right, wrong = [], []
    for picture, truth in views:
        found = finder(picture)
        found = found[found.scores < sure]
        is_right = (pairwise_iou(found.xyxy, truth.xyxy) > RIGHT_IOU).any(axis=1)
        clear = found[(shared(found.xyxy, truth.xyxy) < TOUCHING).all(axis=1)]
        right += [crop_for_look(picture, box) for box in found.xyxy[is_right]]
        wrong += [(score, crop_for_look(picture, box)) for score, box in zip(clear.scores, clear.xyxy, strict=True)]
    surest = [crop for _, crop in sorted(wrong, key=lambda row: -row[0])[:MOST_WRONG]]
    return Examples(second_look().describe(right), second_look().describe(surest))


def _looked_at(detector: Detector, picture: np.ndarray, truth: Boxes) -> Pair:
    candidates = detector.find(picture)[0]
    doubtful = candidates[candidates.needs_look]
    return truth, detector.decide(doubtful, detector.look(picture, doubtful.boxes.xyxy), conf=0)[0]
