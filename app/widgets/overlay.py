"""Boxes painted at the screen's resolution, so that they stay sharp at any zoom."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QTransform

from teachcam.boxes import Box
from teachcam.colours import Colour


def fitting(width: int, height: int, area: QRectF) -> QTransform:
    """From a picture's pixels to the largest centred place for it in `area`."""
    scale = min(area.width() / width, area.height() / height)
    corner = area.center() - QPointF(width, height) * scale / 2
    return QTransform(scale, 0, 0, scale, round(corner.x()), round(corner.y()))


def rect_of(box: Box) -> QRectF:
    return QRectF(QPointF(*box.xyxy[:2]), QPointF(*box.xyxy[2:]))


def paint_advice(painter: QPainter, area: QRectF, text: str) -> None:
    """Over the picture and not above it, so that the picture does not move while it is edited."""
    metrics = painter.fontMetrics()
    tag = QRectF(0, 0, metrics.horizontalAdvance(text) + 24, metrics.height() + 10)
    tag.moveCenter(QPointF(area.center().x(), area.bottom() - tag.height() / 2))
    painter.fillRect(tag, QColor(0, 0, 0, 190))
    painter.setPen(QColor("white"))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def paint_box(painter: QPainter, rect: QRectF, rgb: Colour, text: str, dashed: bool = False) -> None:
    colour = QColor(*rgb)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(colour, 2.5, Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine))
    painter.drawRoundedRect(rect, 3, 3)
    paint_tag(painter, rect.topLeft(), colour, text, on_dark=dashed)


def paint_tag(painter: QPainter, corner: QPointF, colour: QColor, text: str, on_dark: bool) -> None:
    """Above the corner, if there is room."""
    metrics = painter.fontMetrics()
    tag = QRectF(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)
    left = max(0.0, min(corner.x() - 1, painter.window().width() - tag.width()))
    tag.moveTo(left, corner.y() - tag.height() if corner.y() >= tag.height() else max(0.0, corner.y()))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(0, 0, 0, 170) if on_dark else colour)
    painter.drawRoundedRect(tag, 3, 3)
    painter.setPen(colour if on_dark else QColor("#10131a"))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
