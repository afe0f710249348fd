"""Keys that a control uses go to it while it has the focus, and not to a page's shortcut."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QAbstractSlider, QApplication, QComboBox, QWidget

_ARROWS = Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down


def _uses(control: QObject, key: int) -> bool:
    if key == Qt.Key.Key_Space:
        if isinstance(control, QAbstractItemView):
            return control.currentIndex().data(Qt.ItemDataRole.CheckStateRole) is not None
        return isinstance(control, QAbstractButton | QComboBox)
    return key in _ARROWS and isinstance(control, QAbstractItemView | QAbstractSlider | QComboBox)


class FocusedKeys(QObject):
    """It follows the focus, as a filter on the whole application would take every frame's events through Python."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._follow)

    def _follow(self, _: QWidget | None, focused: QWidget | None) -> None:
        if isinstance(focused, QAbstractButton | QAbstractItemView | QAbstractSlider | QComboBox):
            focused.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and _uses(watched, event.key())
        ):
            event.accept()
            return True
        return False
