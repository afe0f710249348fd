"""What holds for the whole window, and so for any page that is added to it."""

import re

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QHeaderView,
    QLabel,
    QLineEdit,
    QMenuBar,
    QPlainTextEdit,
    QProgressBar,
    QSlider,
    QTextEdit,
    QWidget,
)

from app.pages.label.filmstrip import Filmstrip
from app.pages.label.page import CheckDialog
from app.pages.label.take_list import TakeList
from app.pages.live.record_tab import ClipList
from app.shell.manual import Manual
from app.widgets.controls import Panel
from app.widgets.keyboard_pointer import STEP
from app.widgets.model_usage import ModelUsage
from app.widgets.source_picker import StreamDialog
from teachcam.inference.model_info import BUNDLED_MODEL
from tests.support import CUBE, cube_frames, go_to, idle, put, put_labelled, until

Key, Modifier = Qt.Key, Qt.KeyboardModifier
CONTROLS = (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    QTextEdit,
)
LAPTOP = 1366, 688  # what a task bar and a title bar leave of 768
DOUBLE_SCALE = 960, 480  # and of 1920×1080 at 200%


@pytest.fixture
def busy_window(window, qtbot, tmp_path):
    """With a picture on show and a dataset open."""
    put_labelled(tmp_path / "set" / "a.jpg", [CUBE])
    window.live.open(str(put(tmp_path / "cube.jpg", cube_frames(1)[0])))
    window.dataset.open(tmp_path / "set")
    until(qtbot, lambda: window.live.result)
    idle(qtbot, window)
    return window


def screens(window, qtbot):
    """Shows each in turn."""
    for name in [*window.tabs, "teach"]:
        window.show_page(name)
        for section in window.live_page.panel.headers if name == "live" else [None]:
            if section:
                window.live_page.panel.open(section)
            idle(qtbot, window)
            QApplication.processEvents()
            yield name


def controls_of(window):
    """Without the parts that Qt makes for a control of its own."""

    def is_part(widget):
        parent = widget.parentWidget()
        return parent and (isinstance(parent, (*CONTROLS, QMenuBar)) or is_part(parent))

    return [
        widget
        for widget in window.findChildren(QWidget)
        if isinstance(widget, CONTROLS) and not (isinstance(widget, QHeaderView) or is_part(widget))
    ]


def place_of(widget):
    return f"{place_of(widget.parentWidget())} > {type(widget).__name__}" if widget else ""


def test_every_control_has_a_name_for_a_screen_reader(busy_window):
    window = busy_window
    for dialog in (ClipList, StreamDialog):
        dialog(window)
    CheckDialog(window.state, window), TakeList(window.dataset, window)
    Manual(window, "start.md"), ModelUsage(window, BUNDLED_MODEL)
    pictures = [each for each in window.findChildren(QWidget) if each.focusPolicy() == Qt.FocusPolicy.StrongFocus]
    named = [*controls_of(window), *window.findChildren(QProgressBar)]
    named += [each for each in pictures if type(each).__module__.startswith("app.")]

    def name_of(widget):
        text = QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
        return widget.accessibleName() if isinstance(widget, QComboBox) else text  # on Linux that gives its value

    def is_blank(widget):
        """A button that gets its text as it is shown."""
        return isinstance(widget, QAbstractButton) and not (
            widget.text() or widget.isVisible() or widget.icon().availableSizes()
        )

    nameless = [each for each in named if not (re.search(r"\w", name_of(each)) or is_blank(each))]
    assert len(named) > 100 and not nameless, "\n".join(map(place_of, nameless))


def test_every_screen_fits_a_small_laptop_and_tab_reaches_each_of_its_controls(busy_window, qtbot):
    window = busy_window
    window.resize(*LAPTOP)
    for name in screens(window, qtbot):
        assert window.size().toTuple() == LAPTOP, name
        for panel in (panel for panel in window.findChildren(Panel) if panel.isVisible()):
            assert panel.widget().minimumSizeHint().width() <= panel.viewport().width(), name
            until(qtbot, lambda panel=panel: panel.verticalScrollBar().maximum() == 0, seconds=5)
        wanted = {each for each in controls_of(window) if each.isVisible() and each.isEnabled()}
        wanted = {each for each in wanted if not isinstance(each, Filmstrip)}  # it has keys of its own
        for _ in range(len(wanted) + 9):
            qtbot.keyClick(window.focusWidget(), Key.Key_Tab)
            wanted -= {window.focusWidget()}
        assert not wanted, "\n".join(map(place_of, wanted))
    window.resize(*DOUBLE_SCALE)
    for name in screens(window, qtbot):
        assert window.size().toTuple() == DOUBLE_SCALE, name
        for text in (each for each in window.findChildren(QLabel) if each.isVisible() and each.wordWrap()):
            until(qtbot, lambda text=text: text.height() >= text.heightForWidth(text.width()), seconds=5)


def test_the_main_view_opens_on_my_objects_and_has_no_jargon(busy_window):
    page = busy_window.live_page
    shown = [each for each in page.findChildren(QWidget) if each.isVisible()]
    words = " ".join(each.text() + each.toolTip() for each in shown if isinstance(each, QLabel | QAbstractButton))
    assert page.panel.objects.isVisible() and "My objects" in words
    assert not re.search("mAP|IoU|NMS|[Ee]poch|[Tt]hreshold|[Cc]onfidence|inference", words)


def test_the_numbered_keys_lead_where_they_always_have(busy_window, qtbot):
    window = busy_window
    pages = "live", "capture", "label", "train", "review", "teach"
    for number, name in reversed(list(enumerate(pages, 1))):
        qtbot.keyClick(window, str(number), Modifier.ControlModifier)
        assert [each for each in pages if getattr(window, f"{each}_page").isVisible()] == [name]


def test_space_and_arrows_go_to_the_focused_control_and_otherwise_to_the_page(busy_window, qtbot):
    window, live, page = busy_window, busy_window.live, busy_window.live_page
    live.open("demo")
    page.panel.open(page.panel.details)
    for control in (page.record, page.panel.details.mirror):
        control.setFocus()
        qtbot.keyClick(control, Key.Key_Space)
        assert control.isChecked() and not live.pipeline.paused
    page.panel.open(page.panel.objects)
    qtbot.keyClick(window.focusWidget() or window, Key.Key_Space)
    assert live.pipeline.paused and page.panel.objects.isVisible()

    window.dataset.workspace.add_classes(["mug"])
    window.dataset.changed.emit()
    go_to(qtbot, window, "label")
    window.label_page.classes.list.setFocus()
    qtbot.keyClick(window.focusWidget(), Key.Key_Down)
    assert window.label_page.editor.canvas.current_class == "mug"


def test_a_zone_and_a_box_are_drawn_by_keys_alone(busy_window, qtbot):
    def press(*keys):
        for key in keys:
            qtbot.keyClick(window.focusWidget(), key)

    window, panel = busy_window, busy_window.live_page.panel
    drag = Key.Key_K, Key.Key_Space, *[Key.Key_Right] * 4, *[Key.Key_Down] * 3, Key.Key_Space, Key.Key_Escape
    panel.open(panel.count)
    panel.count.draw_zone.setFocus()
    press(Key.Key_Space, *drag)
    (zone,) = window.live.regions.all
    assert zone.points[0] == pytest.approx((0.5, 0.5), abs=0.01)

    go_to(qtbot, window, "label")
    canvas = window.label_page.editor.canvas
    press(Key.Key_W, *drag)
    x0, y0, x1, y1 = window.dataset.workspace.entries[0].boxes[-1].xyxy
    scale = canvas.to_screen().m11()
    assert (x1 - x0, y1 - y0) == pytest.approx((4 * STEP / scale, 3 * STEP / scale), abs=1.5) and canvas.hasFocus()
