"""A small line chart of a run in progress."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

GRID_LINES = 4


class Curves(QWidget):
    """x is the share of the run that is done."""

    def __init__(self, colours: dict[str, str], top: float | None = None) -> None:
        super().__init__()
        self._colours, self._top = colours, top
        self.points: dict[str, list[tuple[float, float]]] = {name: [] for name in colours}
        self.setAccessibleName(f"Chart of {' and '.join(colours)}")
        self.setMinimumSize(220, 170)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def add(self, name: str, x: float, y: float) -> None:
        if math.isfinite(y):
            self.points[name].append((x, y))
            self.update()

    def clear(self) -> None:
        for points in self.points.values():
            points.clear()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        values = sorted(y for points in self.points.values() for _, y in points)
        top = (
            self._top or (2 * values[len(values) // 2] if values else 0) or 1
        )  # the first losses would flatten the rest
        area, palette = QRectF(self.rect()).adjusted(48, 36, -16, -16), self.palette()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(palette.mid().color())
            painter.setBrush(palette.base())
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            for line in range(GRID_LINES + 1):
                y = area.bottom() - area.height() * line / GRID_LINES
                painter.setPen(palette.mid().color())
                painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y))
                painter.setPen(palette.placeholderText().color())
                right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                painter.drawText(QRectF(0, y - 10, 42, 20), right, f"{top * line / GRID_LINES:.3g}")
            left = area.left()
            for name, points in self.points.items():
                painter.setPen(QPen(QColor(self._colours[name]), 2))
                legend = f"{name} {points[-1][1]:.3f}" if points else name
                painter.drawText(QPointF(left, 23), legend)
                left += painter.fontMetrics().horizontalAdvance(legend) + 18
                path = [
                    QPointF(area.left() + x * area.width(), area.bottom() - min(y / top, 1) * area.height())
                    for x, y in points
                ]
                painter.drawPolyline(path)
                for point in path[-1:]:
                    painter.drawEllipse(point, 3, 3)
