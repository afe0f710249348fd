"""Taking hold of a box by an edge, a corner or its inside, and where a drag takes it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt

from teachcam.boxes import Box

GRIP = 7  # screen pixels
ALL_EDGES = (True, True, True, True)
Edges = tuple[bool, bool, bool, bool]  # which of left, top, right and bottom a drag moves


@dataclass
class Drag:
    index: int | None  # None while a new box is drawn
    edges: Edges
    start: QPointF
    original: Box
    current: Box

    def box_at(self, to: QPointF, picture: QSize) -> Box:
        edges, limits = np.array(self.original.xyxy, float), np.array([picture.width(), picture.height()])
        shift = np.array([to.x() - self.start.x(), to.y() - self.start.y()])
        if self.edges == ALL_EDGES:
            shift = shift.clip(np.minimum(-edges[:2], 0), np.maximum(limits - edges[2:], 0))
        corners = (edges + np.tile(shift, 2) * self.edges).reshape(2, 2).clip(0, limits)
        return self.original._replace(xyxy=tuple(np.sort(corners, axis=0).ravel().tolist()))


def grab_at(point: QPointF, rects: Sequence[QRectF], selected: int | None) -> tuple[int, Edges] | None:
    """Edges come before insides, and small boxes before the large ones around them."""
    grabs = []
    for index, rect in enumerate(rects):
        if rect.adjusted(-GRIP, -GRIP, GRIP, GRIP).contains(point):
            across, down = min(GRIP, rect.width() / 4), min(GRIP, rect.height() / 4)
            x, y = point.x(), point.y()
            edges = x < rect.left() + across, y < rect.top() + down, x > rect.right() - across, y > rect.bottom() - down
            rank = (not any(edges), any(edges) and index != selected, rect.width() * rect.height())
            grabs.append((rank, index, edges if any(edges) else ALL_EDGES))
    return min(grabs)[1:] if grabs else None


def cursor_for(edges: Edges) -> Qt.CursorShape:
    left, top, right, bottom = edges
    if edges == ALL_EDGES:
        return Qt.CursorShape.SizeAllCursor
    if (left or right) and (top or bottom):
        return Qt.CursorShape.SizeFDiagCursor if left == top else Qt.CursorShape.SizeBDiagCursor
    return Qt.CursorShape.SizeHorCursor if left or right else Qt.CursorShape.SizeVerCursor
