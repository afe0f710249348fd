"""Finding one of several objects that look alike.

The video model runs twins together once they touch, or follows the same one twice. But labels need not say which twin
is which. So where its answer is in doubt, whatever else looks like the object is tried as if it were clicked.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from teachcam.boxes import areas, intersections, pairwise_iou
from teachcam.labelling.sam.memory import Found, Memory, merit
from teachcam.labelling.sam.network import View

SAME_BOX = 0.5  # IoU
NESTED = 0.85  # of the smaller box
ODD_SIZE = 1.25  # times larger or smaller than usual, from which a box may hold two objects, or half of one
SURE_QUALITY = 0.75
CLICKS = 3
CLICKED_LIKENESS, CLICKED_QUALITY = 0.85, 0.6  # a click always finds something, so its presence says nothing
GROWING, SHRINKING = 0.6, 0.4  # the merit lost for each factor of e; a box does shrink when it is half hidden


class Wanted(NamedTuple):
    expected: np.ndarray | None
    size: np.ndarray  # that its box usually has
    taken: np.ndarray  # the other twins' boxes

    def growth(self, xyxy: np.ndarray) -> float:
        """The logarithm of its growth in area. A long object that only turns keeps its diagonal, and is excused."""
        size = xyxy[2:] - xyxy[:2]
        by_diagonal = 3 * math.log(math.hypot(*size) / math.hypot(*self.size))
        return min(math.log(size.prod() / self.size.prod()), by_diagonal, key=abs)

    def is_free(self, found: Found) -> bool:
        """It is not a twin that has its box, nor a part of one, nor that one and another."""
        if found.shape is None:
            return False
        box = found.shape.xyxy[None]
        is_nested = intersections(box, self.taken)[0] >= NESTED * np.minimum(areas(box), areas(self.taken))
        return not (is_nested | (pairwise_iou(box, self.taken)[0] >= SAME_BOX)).any()

    def fit(self, found: Found) -> float:
        assert found.shape
        growth = self.growth(found.shape.xyxy)
        return merit(found.shape, self.expected) - max(GROWING * growth, -SHRINKING * growth)


def find_twin(memory: Memory, view: View, wanted: Wanted) -> Found:
    recognised = memory.recognised(view)
    options = [found for found in recognised if found.presence > 0 and wanted.is_free(found)]
    if not (options and _is_sure(max(options, key=wanted.fit), wanted)):
        options += filter(wanted.is_free, _look_alikes(memory, view, wanted))
    return max(options, key=wanted.fit, default=recognised[0]._replace(shape=None))


def _is_sure(found: Found, wanted: Wanted) -> bool:
    assert found.shape
    return found.shape.quality >= SURE_QUALITY and abs(wanted.growth(found.shape.xyxy)) < math.log(ODD_SIZE)


def _look_alikes(memory: Memory, view: View, wanted: Wanted) -> Iterator[Found]:
    """Clicks on the cells that are most like the object, outside the boxes that are taken or already tried."""
    likeness = memory.likeness_by_cell(view)
    shares = (np.indices(likeness.shape)[::-1].reshape(2, -1).T + 0.5) / len(likeness)
    points = (view.window[:2] + shares * (view.window[2:] - view.window[:2]))[np.argsort(-likeness.ravel())]
    for box in wanted.taken:
        points = _outside(box, points)
    for _ in range(CLICKS):
        if not len(points):
            return
        readings, points = memory.at_point(view, points[0]), points[1:]
        alike = [
            found
            for found in readings
            if found.shape and found.shape.quality >= CLICKED_QUALITY and found.likeness >= CLICKED_LIKENESS
        ]
        if alike and (shape := max(alike, key=wanted.fit).shape):
            points = _outside(shape.xyxy, points)
        yield from alike


def _outside(box: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points[((points < box[:2]) | (points > box[2:])).any(axis=1)]
