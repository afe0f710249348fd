"""Checking an export for another runtime against the boxes that teachcam itself finds."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from teachcam.errors import UserError
from teachcam.inference.decode import decode
from teachcam.inference.detector import DEFAULT_IOU, Network
from teachcam.inference.letterbox import Letterbox

Run = Callable[[np.ndarray], np.ndarray]  # from an input of one picture to its output
BEST_BOXES = 10  # of each picture, however weak, as the model may know nothing that is in it
MAX_PIXELS = 1.0
MAX_SCORE_SHARE = 0.02


class Gap(NamedTuple):
    boxes: int
    pixels: float
    score: float


def compare(ours: Network, theirs: Run, size: tuple[int, int], pictures: Iterable[np.ndarray]) -> Gap:
    """The largest differences, in the input's pixels. Raises a UserError if one of our boxes has no twin."""
    names, as_rows, gaps = ours.info.names, ours.info.output_as_rows, []
    for picture in pictures:
        blob = Letterbox.fit((picture.shape[1], picture.shape[0]), size, stride=None).blob(picture)
        expected, actual = ours(blob), theirs(blob)
        if actual.ndim != 2 or (not as_rows and actual.shape != expected.shape):
            raise UserError(f"its output has the shape {list(actual.shape)}, and teachcam's {list(expected.shape)}")
        best = decode(expected, names, as_rows=as_rows, conf=0, iou=DEFAULT_IOU)[:BEST_BOXES]
        found = decode(actual, names, as_rows=as_rows, conf=0, iou=1)  # a near tie may suppress either box
        for xyxy, score, class_id in zip(best.xyxy, best.scores, best.class_ids, strict=True):
            pixels, scores = np.abs(found.xyxy - xyxy).max(axis=1), np.abs(found.scores - score)
            is_twin = (
                (found.class_ids == class_id) & (pixels <= MAX_PIXELS) & (scores <= MAX_SCORE_SHARE * score + 1e-6)
            )
            if not is_twin.any():
                raise UserError("it finds other boxes than teachcam does, so it was not kept")
            gaps.append(min(zip(pixels[is_twin], scores[is_twin], strict=True)))
    if not gaps:
        raise UserError("the model gives no box to compare; add --check with a picture of what it finds")
    return Gap(len(gaps), *np.max(gaps, axis=0).tolist())
