"""Small pieces that the pages are built from."""

import html
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import platformdirs
from PySide6.QtCore import QSignalBlocker, Qt, QUrl
from PySide6.QtGui import (
    QAction,
    QColor,
    QDesktopServices,
    QIcon,
    QImage,
    QKeyEvent,
    QKeySequence,
    QPixmap,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from teachcam.colours import object_colour

PANEL_WIDTH = 300
Part = QWidget | QBoxLayout | None  # None is stretch


def label(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    """Always plain text: Qt would otherwise render a file or class name that looks like HTML."""
    widget = QLabel(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    widget.setProperty("role", role)
    return widget


def plain_tip(text: str) -> str:
    return f"<span>{html.escape(text)}</span>"


def button(text: str, on_click: Callable[[], object], role: str = "", tip: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setToolTip(tip)
    if not text:
        widget.setAccessibleName(tip)
    widget.setProperty("role", role)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that a click leaves the keys with the picture
    widget.clicked.connect(lambda: on_click())
    return widget


def check_box(text: str, checked: bool, on_click: Callable[[bool], object]) -> QCheckBox:
    widget = QCheckBox(text)
    widget.setChecked(checked)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.toggled.connect(on_click)
    return widget


def progress_bar(name: str, maximum: int = 1000) -> QProgressBar:
    widget = QProgressBar(maximum=maximum, textVisible=False)
    widget.setAccessibleName(name)
    return widget


def combo_box(name: str, widget: QComboBox | None = None) -> QComboBox:
    """A long item does not widen it."""
    widget = QComboBox() if widget is None else widget
    widget.setAccessibleName(name)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return widget


class _ChoiceBox(QComboBox):
    def __init__(self, refill: Callable[[], object]) -> None:
        super().__init__()
        self._refill = refill
        self.activated.connect(self._choose)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """An arrow would otherwise carry out the next item unseen."""
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Space, Qt.Key.Key_F4):
            self.showPopup()
        else:
            event.ignore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def showPopup(self) -> None:
        self._refill()
        super().showPopup()

    def _choose(self, index: int) -> None:
        choice = self.itemData(index)
        self.setCurrentIndex(0)
        if choice:
            choice()


def choice_box(name: str, refill: Callable[[], object]) -> QComboBox:
    """Its first item says what is in use, and the data of each other is a function. It is refilled as it opens."""
    return combo_box(name, _ChoiceBox(refill))


def ask_save_path(parent: QWidget, title: str, name: str) -> Path | None:
    """The dialog adds `name`'s suffix if there is none, and only then asks before a file is replaced."""
    suffix = Path(name).suffix
    dialog = QFileDialog(parent, title, str(platformdirs.user_documents_path()), f"*{suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix[1:])
    dialog.selectFile(name)
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path


def confirm(parent: QWidget, title: str, question: str) -> bool:
    yes, no = QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No
    return QMessageBox.question(parent, title, plain_tip(question), yes | no, no) == yes


def set_quietly(widget: QCheckBox | QPushButton | QAction, checked: bool) -> None:
    with QSignalBlocker(widget):
        widget.setChecked(checked)


def action(owner: QWidget, text: str, keys: str, on_trigger: Callable[[], object]) -> QAction:
    """Its `keys`, separated by spaces, work while `owner` is on show."""
    result = QAction(text, owner)
    result.setShortcuts([QKeySequence(key) for key in keys.split()])
    result.triggered.connect(lambda: on_trigger())
    owner.addAction(result)
    return result


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch()
        elif isinstance(part, QWidget):
            layout.addWidget(part)
        else:
            layout.addLayout(part)
    return layout


def row(*parts: Part, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def clear(layout: QBoxLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def tab_in_order(widget: QWidget) -> None:
    """As its controls are laid out. Qt would put one that is added later after all others in the window."""
    for first, second in itertools.pairwise(_controls_in(widget)):
        QWidget.setTabOrder(first, second)


def _controls_in(part: QWidget | QLayout | None) -> Iterator[QWidget]:
    if isinstance(part, QLayout):
        for item in filter(None, map(part.itemAt, range(part.count()))):
            yield from _controls_in(item.widget() or item.layout())
    elif part and part.focusPolicy().value & Qt.FocusPolicy.TabFocus.value:
        yield part
    elif part:
        yield from _controls_in(part.widget() if isinstance(part, QScrollArea) else part.layout())


def frame(name: str, layout: QBoxLayout) -> QFrame:
    widget = QFrame()
    widget.setObjectName(name)
    widget.setLayout(layout)
    return widget


def scrolling(content: QWidget) -> QScrollArea:
    """For a page that a small screen cannot hold."""
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def scroll_to(widget: QWidget) -> None:
    area = widget.parentWidget()
    while area and not isinstance(area, QScrollArea):
        area = area.parentWidget()
    if isinstance(area, QScrollArea):
        area.ensureWidgetVisible(widget, 0, 8)


class Panel(QScrollArea):
    """The column of controls at a page's right."""

    def fill(self, *parts: Part) -> "Panel":
        content = frame("panel", column(*parts, margin=14, spacing=7))
        content.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)  # never wider than the panel
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFixedWidth(PANEL_WIDTH)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # it scrolls to whichever of its controls has the focus
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        return self


class PercentSlider(QWidget):
    def __init__(self, title: str, on_change: Callable[[float], object]) -> None:
        super().__init__()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(1, 99)
        self.slider.setAccessibleName(title)
        self.slider.valueChanged.connect(lambda percent: on_change(percent / 100))
        self._value = label(role="muted", wrap=False)
        self.slider.valueChanged.connect(lambda percent: self._value.setText(f"{percent}%"))
        heading = row(label(title), self._value)
        heading.setStretch(0, 1)
        self.setLayout(column(heading, self.slider, spacing=2))

    def show_value(self, value: float) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(100 * value))
        self._value.setText(f"{value:.0%}")


def to_image(picture: np.ndarray) -> QImage:
    """A QImage that owns its pixels, in the format that Qt paints fastest."""
    image = QImage(picture.shape[1], picture.shape[0], QImage.Format.Format_RGB32)
    cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA, np.asarray(image.bits()).reshape(*picture.shape[:2], 4))
    return image


def swatch(name: str, among: Sequence[str]) -> QIcon:
    pixmap = QPixmap(12, 12)
    pixmap.fill(QColor(*object_colour(name, among)))
    return QIcon(pixmap)


def open_in_desktop(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path.absolute()))


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02}"
