"""A cross that the arrow keys move over a picture, so that all that the mouse does there works without one."""

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QApplication, QWidget

from app.widgets.controls import column
from app.widgets.overlay import paint_advice

POINT = "Point with the keyboard"
ADVICE = "Arrows move, finely with Shift. Enter clicks. Space starts and ends a drag. Esc leaves."
STEP, FINE_STEP, ARM = 16, 2, 12  # screen pixels

_Key, _Button, _Modifier = Qt.Key, Qt.MouseButton, Qt.KeyboardModifier
_WAYS: dict[int, tuple[int, int]] = {
    _Key.Key_Left: (-1, 0),
    _Key.Key_Right: (1, 0),
    _Key.Key_Up: (0, -1),
    _Key.Key_Down: (0, 1),
}
_KEYS = {*_WAYS, _Key.Key_Return, _Key.Key_Enter, _Key.Key_Space, _Key.Key_Escape}


class KeyboardPointer(QWidget):
    """It lies over `canvas`, and sends it the events of a mouse. Ctrl+Enter is the right button."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._canvas, self._place, self._held = canvas, QPoint(), _Button.NoButton
        self.setAccessibleName(POINT)
        self.setAccessibleDescription(ADVICE)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        canvas.setLayout(column(self))
        self.hide()

    def toggle(self) -> None:
        if self.isVisible():
            self._canvas.setFocus()
        else:
            self._place = self._place if not self._place.isNull() else self._canvas.rect().center()
            self.show()
            self.setFocus()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if self._held != _Button.NoButton:
            self._press_or_release(self._held)
        self.hide()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride and event.key() in _KEYS:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, shift = event.key(), event.modifiers() & _Modifier.ShiftModifier
        if key in _WAYS:
            place = self._place + QPoint(*_WAYS[key]) * (FINE_STEP if shift else STEP)
            self._place = QPoint(min(max(place.x(), 1), self.width() - 1), min(max(place.y(), 1), self.height() - 1))
            self._send(QEvent.Type.MouseMove, _Button.NoButton)
        elif key == _Key.Key_Escape:
            self._canvas.setFocus()
        elif key not in _KEYS:
            event.ignore()
        elif key == _Key.Key_Space or self._held != _Button.NoButton:
            self._press_or_release(_Button.LeftButton)
        else:
            button = _Button.RightButton if event.modifiers() & _Modifier.ControlModifier else _Button.LeftButton
            self._press_or_release(button, shift)
            self._press_or_release(button, shift)
        self.update()

    def _press_or_release(self, button: Qt.MouseButton, modifiers: Qt.KeyboardModifier = _Modifier.NoModifier) -> None:
        is_press = self._held == _Button.NoButton
        self._held = button if is_press else _Button.NoButton
        self._send(QEvent.Type.MouseButtonPress if is_press else QEvent.Type.MouseButtonRelease, button, modifiers)

    def _send(
        self, kind: QEvent.Type, button: Qt.MouseButton, modifiers: Qt.KeyboardModifier = _Modifier.NoModifier
    ) -> None:
        place = QPointF(self._place)
        event = QMouseEvent(kind, place, self.mapToGlobal(place), button, self._held, modifiers)
        QApplication.sendEvent(self._canvas, event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for colour, width in (("black", 4), ("white", 2)):  # so that it shows on any background
                painter.setPen(QPen(QColor(colour), width))
                for arm in (QPoint(ARM, 0), QPoint(0, ARM)):
                    painter.drawLine(self._place - arm, self._place + arm)
            paint_advice(painter, QRectF(0, 0, self.width(), painter.fontMetrics().height() + 10), ADVICE)
