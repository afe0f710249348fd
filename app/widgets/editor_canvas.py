"""The box editor's picture: clicking, drawing, moving, resizing, zooming and panning. It only reports what was done."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QTransform, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.widgets.box_drag import ALL_EDGES, Drag, Edges, cursor_for, grab_at
from app.widgets.controls import to_image
from app.widgets.overlay import fitting, paint_advice, paint_box, rect_of
from app.widgets.theme import STAGE
from teachcam.boxes import Box
from teachcam.colours import object_colour
from teachcam.labelling.segmenter import Click

MAX_ZOOM = 30
SLIP = 3  # screen pixels that the hand may move during a click


class EditorCanvas(QWidget):
    """Boxes are numbered with the labels first and the suggestions after them."""

    pressed = Signal()  # first of all, while the picture may still be changed
    clicked = Signal(object)  # a Click on something that has no box
    refined = Signal(object)  # a Click that adds to the last object, or takes away from it
    drawn = Signal(object)
    moved = Signal(int, object)

    def __init__(self) -> None:
        super().__init__()
        self.boxes: list[Box] = []
        self.first_suggestion = 0
        self.classes: list[str] = []
        self.current_class = ""
        self.advice = ""
        self.clicks: list[Click] = []
        self.selected: int | None = None
        self.must_draw = False  # the next drag draws, even inside another box
        self._image = QImage()
        self._view = QTransform()  # zoom and pan, on top of fitting
        self._drag: Drag | None = None
        self._pressed_at = QPointF()
        self._was_selected = False
        self._pan_from: QPointF | None = None
        self._pointer: QPointF | None = None
        self.setAccessibleName("Picture to label")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(320, 180)

    def set_picture(self, picture: np.ndarray | None) -> None:
        image = QImage() if picture is None else to_image(picture)
        if image.size() != self._image.size():
            self.fit()
        self._image, self.selected, self._drag = image, None, None

    def set_boxes(self, labels: list[Box], suggestions: list[Box]) -> None:
        self.boxes, self.first_suggestion = labels + suggestions, len(labels)
        if self._drag and self._drag.index is not None:  # a new box is drawn on, as a click's box may arrive meanwhile
            self._drag = None
        if self.selected is not None and self.selected >= len(self.boxes):
            self.selected = None
        self.update()

    def to_screen(self) -> QTransform:
        area = QRectF(self.rect()).adjusted(12, 12, -12, -12)
        return fitting(max(1, self._image.width()), max(1, self._image.height()), area) * self._view

    def fit(self) -> None:
        self._view = QTransform()
        self.update()

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        about = about or QRectF(self.rect()).center()
        factor = min(factor, MAX_ZOOM / self._view.m11())
        self._view *= QTransform(factor, 0, 0, factor, about.x() * (1 - factor), about.y() * (1 - factor))
        if self._view.m11() <= 1:
            self.fit()
        self.update()

    def start_drawing(self) -> None:
        self.must_draw, self.selected = True, None
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.update()

    def cancel(self) -> None:
        self.must_draw, self.selected, self._drag = False, None, None
        self.update()

    def nudge(self, x: int, y: int) -> None:
        if self.selected is not None:
            box = self.boxes[self.selected]
            nudged = Drag(self.selected, ALL_EDGES, QPointF(), box, box).box_at(QPointF(x, y), self._image.size())
            if nudged != box:
                self.moved.emit(self.selected, nudged)

    def _in_picture(self, point: QPointF) -> QPointF:
        inside = self.to_screen().inverted()[0].map(point)
        return QPointF(min(max(inside.x(), 0), self._image.width()), min(max(inside.y(), 0), self._image.height()))

    def _grab_at(self, point: QPointF) -> tuple[int, Edges] | None:
        rects = [] if self.must_draw else [self.to_screen().mapRect(rect_of(box)) for box in self.boxes]
        return grab_at(point, rects, self.selected)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pressed.emit()
        self._pressed_at, self._was_selected = event.position(), self.selected is not None
        if event.button() != Qt.MouseButton.LeftButton:
            self._pan_from = event.position()
        elif not self._image.isNull():
            start = self._in_picture(event.position())
            self.selected, edges = self._grab_at(event.position()) or (None, (False, False, True, True))
            new = Box(self.current_class, (start.x(), start.y(), start.x(), start.y()))
            box = new if self.selected is None else self.boxes[self.selected]
            self._drag = Drag(self.selected, edges, start, box, box)
            self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        if self._pan_from is not None:
            shift, self._pan_from = event.position() - self._pan_from, event.position()
            self._view *= QTransform.fromTranslate(shift.x(), shift.y())
        elif self._drag:
            self._drag.current = self._drag.box_at(self._in_picture(event.position()), self._image.size())
        else:
            grab = self._grab_at(event.position())
            self.setCursor(cursor_for(grab[1]) if grab else Qt.CursorShape.CrossCursor)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag, self._pan_from = self._drag, None, None
        if (event.position() - self._pressed_at).manhattanLength() < SLIP:
            self._click(event)
        elif drag:
            box = drag.box_at(self._in_picture(event.position()), self._image.size())
            if min(rect_of(box).width(), rect_of(box).height()) >= max(1.5, SLIP / self.to_screen().m11()):
                self.must_draw = False
                self.drawn.emit(box) if drag.index is None else self.moved.emit(drag.index, box)
            elif drag.index is None and (event.position() - self._pressed_at).manhattanLength() < 3 * SLIP:
                self._click(event)
        self.update()

    def _click(self, event: QMouseEvent) -> None:
        """A plain click on a box has only selected it, and one beside a selected box has only let that go."""
        point = self.to_screen().inverted()[0].map(event.position())
        if not QRectF(self._image.rect()).contains(point):
            return
        is_left = event.button() == Qt.MouseButton.LeftButton
        if event.button() == Qt.MouseButton.RightButton or (
            is_left and event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        ):
            self.selected = None
            self.refined.emit(Click(point.x(), point.y(), on_object=is_left))
        elif is_left and self.selected is None and not self._was_selected:
            self.must_draw = False
            self.clicked.emit(Click(point.x(), point.y()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.0015 ** event.angleDelta().y(), event.position())

    def leaveEvent(self, event: object) -> None:
        self._pointer = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        to_screen = self.to_screen()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), STAGE)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, to_screen.m11() < 4)
            painter.setTransform(to_screen)
            painter.drawImage(0, 0, self._image)
            painter.resetTransform()
            if self._pointer is not None and self.cursor().shape() == Qt.CursorShape.CrossCursor:
                painter.setPen(QPen(QColor(255, 255, 255, 110), 1))
                x, y = int(self._pointer.x()), int(self._pointer.y())
                painter.drawLine(x, 0, x, self.height())
                painter.drawLine(0, y, self.width(), y)
            boxes: dict[int | None, Box] = dict(enumerate(self.boxes))
            if self._drag:
                boxes[self._drag.index] = self._drag.current
            for index, box in boxes.items():
                rect = to_screen.mapRect(rect_of(box))
                colour = object_colour(box.label, self.classes)
                is_suggestion = index is not None and index >= self.first_suggestion
                paint_box(painter, rect, colour, f"{box.label}?" if is_suggestion else box.label, is_suggestion)
                if index is not None and index == self.selected:
                    painter.fillRect(rect, QColor(*colour, 40))
                    for corner in (rect.topLeft(), rect.topRight(), rect.bottomLeft(), rect.bottomRight()):
                        painter.fillRect(QRectF(corner.x() - 4, corner.y() - 4, 8, 8), QColor("white"))
            painter.setPen(QPen(QColor("white"), 2))
            for click in self.clicks:
                painter.setBrush(QColor("#059669" if click.on_object else "#dc2626"))
                painter.drawEllipse(to_screen.map(QPointF(click.x, click.y)), 5, 5)
            if self.advice:
                paint_advice(painter, QRectF(self.rect()), self.advice)
