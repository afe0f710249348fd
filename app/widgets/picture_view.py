"""A picture with boxes on it, fitted to the widget."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QTransform
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.widgets.controls import to_image
from app.widgets.overlay import fitting, paint_box, rect_of
from app.widgets.theme import STAGE
from teachcam.boxes import Box
from teachcam.colours import Colour


class Mark(NamedTuple):
    box: Box
    colour: Colour
    text: str


class PictureView(QWidget):
    def __init__(self, placeholder: str = "") -> None:
        super().__init__()
        self.picture: np.ndarray | None = None
        self.marks: Sequence[Mark] = ()
        self.placeholder = placeholder
        self.dimmed = False
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(320, 180)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_picture(self, picture: np.ndarray | None, marks: Sequence[Mark] = ()) -> None:
        self.picture, self.marks = picture, marks
        self.update()

    def to_screen(self) -> QTransform:
        assert self.picture is not None
        return fitting(self.picture.shape[1], self.picture.shape[0], QRectF(self.rect()))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.picture is None:
                painter.fillRect(self.rect(), STAGE)
                painter.setPen(QColor("#9aa4b4"))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.placeholder)
                return
            height, width = self.picture.shape[:2]
            to_screen = self.to_screen()
            target, ratio = to_screen.mapRect(QRectF(0, 0, width, height)), self.devicePixelRatioF()
            painter.fillRect(self.rect(), STAGE)
            # OpenCV scales several times faster than Qt's raster engine.
            size = max(1, round(target.width() * ratio)), max(1, round(target.height() * ratio))
            smooth = cv2.INTER_AREA if size[0] < width / 2 else cv2.INTER_LINEAR
            image = to_image(cv2.resize(self.picture, size, interpolation=smooth))
            image.setDevicePixelRatio(ratio)
            painter.drawImage(target.topLeft(), image)
            for mark in reversed(self.marks):
                paint_box(painter, to_screen.mapRect(rect_of(mark.box)), mark.colour, mark.text)
            if self.dimmed:
                painter.fillRect(self.rect(), QColor(0, 0, 0, 150))
