"""Giving the cube finder a second look at the boxes that it is in doubt about."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from teachcam import Boxes, Detector
from teachcam.boxes import pairwise_iou
from teachcam.inference.fitting import MOST_KEPT
from teachcam.inference.judging import TOUCHING, shared
from teachcam.inference.objects import Examples, Model
from teachcam.inference.shipped import crop_for_look, second_look
from teachcam.scoring.metrics import Pair
from teachcam.synthesis.collage import Collage
from teachcam.synthesis.cube.hands import random_grip
from teachcam.synthesis.cube.scenes import CUBE_CLASS, random_room
from teachcam.synthesis.cube.views import WHOLE_VIEW, CubeViews
from teachcam.synthesis.views import Labelled, any_of, side_by_side
from teachcam.teaching.trained_looks import shifted, with_second_look
from train.recipes.cubes.assess import WIDTH, far_and_dim, in_poor_light, patched_and_dim, plain, threshold_for

STRIPS, VIEWS, BACKDROPS, PATCHED, DRAWINGS = 700, 800, 1500, 1200, 300
IN_A_STRIP, STRIP_CUBES, POORLY_LIT = 4, (55, 160), 0.75
GRIPS = 150
LOWEST_LOOKED_AT = 0.05  # lower, nearly every room would cost a look in every frame
RIGHT_IOU = 0.5
# Of the choosing pictures: those with a box that is too sure for a look, and those with one that passes it.
SURE_ALARMS, LOOKED_ALARMS = 0.0025, 0.005


def material(views: CubeViews, backdrops: Sequence[Path], rng: np.random.Generator) -> Iterator[Labelled]:
    """A look sees the frame's own pixels, so most small cubes come in strips that are as wide as a 720p frame."""
    for _ in range(STRIPS):
        close_ups = (views.close_up(WIDTH // IN_A_STRIP, STRIP_CUBES) for _ in range(IN_A_STRIP))
        strip, boxes = reduce(side_by_side, close_ups)
        yield in_poor_light(strip, rng) if rng.random() < POORLY_LIT else strip, boxes
    yield from (views.view(WHOLE_VIEW) for _ in range(VIEWS))
    shuffled = [backdrops[index] for index in rng.permutation(len(backdrops))]
    yield from plain(shuffled[:BACKDROPS])
    yield from patched_and_dim(shuffled[-PATCHED:])
    drawing, nothing = np.random.default_rng(DRAWINGS), Boxes.of([], [CUBE_CLASS])
    for _ in range(DRAWINGS):  # the finder can take flat fields of colour for a close-up
        yield random_room(drawing, 320, int(drawing.integers(180, 320))), nothing


def real_cubes(photos: Sequence[Labelled], backdrops: Sequence[Path], rng: np.random.Generator) -> Iterator[Labelled]:
    """As they are, under many fingers, and small and dim."""
    yield from photos
    grips = [random_grip(rng) for _ in range(GRIPS)]
    for picture, boxes in photos:
        collage = Collage((picture.copy(), boxes), rng)
        for _ in range(2):
            collage.draw_around(boxes.xyxy[0], any_of(grips, rng).in_front)
        yield collage.as_it_is()
    yield from far_and_dim(photos, backdrops)


def with_look(
    model: Model, views: Iterable[Labelled], cubes: Iterable[Labelled], choosing: Sequence[Labelled]
) -> Model:
    """`model` is a plain finder. The `choosing` pictures have no cube, and set its thresholds.

    The look learns the finder's doubtful boxes in `views`, and its right ones in `cubes`, however sure. The finder is
    sure of nearly every photograph that it learned, so without those the look would see real hands only on wrong boxes.
    """
    finder = Detector(model, LOWEST_LOOKED_AT, threads=1)
    sure = threshold_for([(truth, finder(picture)) for picture, truth in choosing], SURE_ALARMS)
    sure = max(sure, model.info.threshold)
    right, wrong = _crops(finder, views, below=sure)
    right += _crops(finder, cubes, below=1)[0]  # some have further cubes with no label, so no box in them is wrong
    examples = Examples(second_look().describe(right), second_look().describe(wrong))
    model = with_second_look(model, {CUBE_CLASS: examples}, sure, LOWEST_LOOKED_AT)
    # Corrections are weighed against the examples that are kept, and the hardest of so many say little about cubes.
    rng = np.random.default_rng(0)
    kept = Examples(*(rng.permutation(rows)[:MOST_KEPT] for rows in examples))
    model = model.with_object(replace(model.objects[0], descriptions=kept))
    detector = Detector(model, threads=1)
    return shifted(model, threshold_for([_looked_at(detector, *view) for view in choosing], LOOKED_ALARMS))


def _crops(finder: Detector, views: Iterable[Labelled], below: float) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Of its right boxes, and its wrong ones. One on a part of a cube is neither, as it looks like a cube."""
    right, wrong = [], []
    for picture, truth in views:
        found = finder(picture)
        found = found[found.scores < below]
        is_right = (pairwise_iou(found.xyxy, truth.xyxy) > RIGHT_IOU).any(axis=1)
        clear = found[shared(found.xyxy, truth.xyxy).max(axis=1, initial=0) < TOUCHING]
        right += [crop_for_look(picture, box) for box in found.xyxy[is_right]]
        wrong += [crop_for_look(picture, box) for box in clear.xyxy]
    return right, wrong


def _looked_at(detector: Detector, picture: np.ndarray, truth: Boxes) -> Pair:
    candidates = detector.find(picture)[0]
    doubtful = candidates[candidates.needs_look]
    return truth, detector.decide(doubtful, detector.look(picture, doubtful.boxes.xyxy), conf=0)[0]
