"""The main window: a rail of views, drag and drop, and closing down."""

import subprocess
import sys
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QMainWindow,
    QSizePolicy,
    QStackedWidget,
    QToolButton,
    QWidget,
)

from app.pages.history.page import HistoryPage
from app.pages.live.page import LivePage
from app.pages.rules.page import RulesPage
from app.pages.teach.page import TeachPage
from app.shell import dataset_area
from app.shell.dataset_area import DatasetArea
from app.shell.focused_keys import FocusedKeys
from app.shell.labelimg_command import labelimg_command
from app.shell.manual import Manual
from app.shell.menus import Menus, WindowCommands
from app.shell.message_bars import NoticeBar, ProblemBar
from app.state.app_state import AppState
from app.widgets.controls import column, frame, row, tab_in_order
from app.widgets.install_offer import InstallDialog
from app.widgets.theme import ACCENT, apply_theme, icon
from teachcam.errors import UserError
from teachcam.labelling.importing import holds_labels
from teachcam.system.failures import describe

FIRST_FRAME_PATIENCE = 30  # seconds
FRAME_SIZE = QSize(16, 40)  # borders and title bar, which Qt cannot measure before the window is shown
NUMBERED = ("live", "capture", "label", "train", "review", "teach")  # Ctrl+1 to 6. Other views follow, as added.
RAIL_LETTERS = 9  # in a line


class View(NamedTuple):
    title: str
    widget: QWidget
    manual: str  # the page, or page#heading, that F1 opens


class Window(QMainWindow):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.state, self.live, self.dataset, self._messages = state, state.live, state.dataset, state.messages
        state.tasks.window = state.dataset.window = self
        self.page = "live"
        self._is_shut_down = False
        self.set_theme(state.settings.theme)
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system_theme)
        self.setWindowIcon(icon("cube", ACCENT))
        self.setAcceptDrops(True)
        FocusedKeys(self)
        self.resize(QSize(1280, 760).boundedTo(self.screen().availableSize() - FRAME_SIZE))
        self.restoreGeometry(QByteArray.fromBase64(state.settings.geometry.encode()))

        self.live_page, self.teach_page, self.dataset_area = LivePage(state), TeachPage(state), DatasetArea(state)
        area = self.dataset_area
        self.capture_page, self.label_page = area.capture, area.label
        self.train_page, self.review_page = area.train, area.review
        state.live.viewers.append(self.teach_page.clicking)
        self._stack, self._rail = QStackedWidget(), column(margin=6, spacing=4)
        self._stack.addWidget(self.teach_page)
        self._views: dict[str, View] = {}
        self.tabs: dict[str, QAbstractButton] = dict(area.tabs)

        # The rail, from the top. A further view takes one line here, and an icon of its name in the theme.
        self._add_view("live", View("Live", self.live_page, "start.md"))
        self.rules_page = RulesPage(state)
        self._add_view("rules", View("Rules", self.rules_page, "rules.md"))
        self.history_page = HistoryPage(state)
        self._add_view("history", View("History", self.history_page, "counting.md#history"))
        self._add_view("dataset", View(dataset_area.TITLE, area, "datasets.md"))

        self.problems, self.notices = ProblemBar(), NoticeBar()
        rail = frame("rail", column(self._rail, None))
        pages = frame("pages", row(rail, column(self.problems, self._stack, spacing=0), spacing=0))
        self.setCentralWidget(pages)
        tab_in_order(pages)
        self.setStatusBar(self.notices)
        names = dict.fromkeys([*NUMBERED, *(name for name in self._views if name != "dataset")])
        show_page: dict[str, Callable[[], None]] = {name: partial(self.show_page, name) for name in names}
        commands = WindowCommands(
            show_page, self.set_theme, self.toggle_full_screen, self.open_labelimg, self.open_manual
        )
        self._menus = Menus(self, state, self.live_page, commands)

        # Not a QProcess, which would take LabelImg and its unsaved work down with this window.
        self._labelimg: subprocess.Popen[bytes] | None = None
        state.live.ticked.connect(self._check_labelimg)
        state.messages.went_wrong.connect(self.problems.show_problem)
        state.messages.trainer_needed.connect(self._offer_trainer)
        state.messages.noticed.connect(self.notices.show_notice)
        area.step_chosen.connect(self.show_page)
        self.dataset.page_wanted.connect(self._lead_to)
        self.dataset.opened.connect(lambda: self.show_page(self.page))
        self.show_page("live")

    def _add_view(self, name: str, view: View) -> None:
        self._views[name] = view
        self.tabs[name] = tab = QToolButton(autoRaise=True)
        tab.setText(textwrap.fill(view.title, RAIL_LETTERS))
        tab.setAccessibleName(view.title)
        tab.setIcon(icon(name))
        tab.setIconSize(QSize(24, 24))
        tab.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        tab.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        tab.setCheckable(True)
        tab.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        tab.clicked.connect(partial(self.show_page, name))
        self._rail.addWidget(tab)
        self._stack.addWidget(view.widget)

    @property
    def _view(self) -> str:
        """The one that the page on show belongs to."""
        return "dataset" if self.page in self.dataset_area.steps else "live" if self.page == "teach" else self.page

    def show_page(self, name: str) -> None:
        """A view, a step of the dataset's area, or the guide."""
        before, self.page = self.page, self.dataset_area.step if name == "dataset" else name
        if self.page != before:
            self.problems.hide()
            self._stack.setFocus()  # or Qt would hand it to a button, which the next Space would press
        view = self.teach_page if name == "teach" else self._views[self._view].widget
        page = self.dataset_area.show_step(self.page) if view is self.dataset_area else view
        self._stack.setCurrentWidget(view)
        for each, tab in self.tabs.items():  # by hand, as Tab would skip all but one of an exclusive group
            tab.setChecked(each in (self.page, self._view))
        self._menus.offer(self.page, getattr(page, "commands", []))
        is_learning = page is self.teach_page and self.teach_page.shows_boxes
        self.live.pipeline.shows_boxes = is_learning or page in (self.live_page, self.rules_page)
        workspace = self.dataset.workspace if view is self.dataset_area else None
        self.setWindowTitle(f"{workspace.root.name} – teachcam" if workspace else "teachcam")
        if page is self.live_page:
            self.live_page.view.canvas.setFocus()

    def _lead_to(self, name: str) -> None:
        """What went wrong in the very step that leads there has yet to be read."""
        is_unread = self.problems.is_unread
        self.show_page(name)
        if is_unread:
            self.problems.show()

    def set_theme(self, name: str) -> None:
        self.state.settings.theme = name
        apply_theme(name)

    def _follow_system_theme(self) -> None:
        apply_theme(self.state.settings.theme)

    def toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def open_manual(self) -> None:
        Manual(self, "start.md#teach-an-object" if self.page == "teach" else self._views[self._view].manual).show()

    def _offer_trainer(self, purpose: str) -> None:
        InstallDialog(self.state.install, self, purpose).show()

    def open_labelimg(self) -> None:
        workspace, document = self.dataset.workspace, self.label_page.editor.document
        try:
            if workspace is None:
                raise UserError("Open a dataset first.")
            command = labelimg_command(workspace, document.entry.picture.parent if document else None)
            self._labelimg = self._labelimg or subprocess.Popen(command)
        except (UserError, OSError) as error:
            self._messages.problem(error)

    def _check_labelimg(self) -> None:
        if self._labelimg and (status := self._labelimg.poll()) is not None:
            self._labelimg = None
            if status:
                self._messages.problem(f"LabelImg ended with status {status}.")
            self.dataset.reload()

    def changeEvent(self, event: QEvent) -> None:
        # The user is back from another window, LabelImg or a terminal. Work that is under way looks for itself.
        is_back = event.type() == QEvent.Type.ActivationChange and self.isActiveWindow()
        if is_back and not (self._is_shut_down or self.state.tasks.is_busy):
            self.dataset.refresh()
        super().changeEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths[0].suffix.lower() in (".onnx", ".pt"):
            self.live.load_model(paths[0])
        elif self._view == "dataset" and self.dataset.workspace and not holds_labels(paths[0]):
            self.capture_page.import_paths(paths)
        elif self._view == "dataset" and paths[0].is_dir():
            self.dataset.open(paths[0])
        else:
            self.show_page("teach" if self.page == "teach" else "live")
            self.live.open(str(paths[0]))

    def close_after(self, seconds: float) -> None:
        """Counted from the first frame shown. If none comes, it closes too, so that no script waits for ever."""
        timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(self.request_quit)
        timer.start(1000 * FIRST_FRAME_PATIENCE)
        self.live.first_painted.connect(lambda: timer.start(min(round(1000 * seconds), 2**31 - 1)))

    def request_quit(self) -> None:
        """Safe in a signal handler, and with a dialog open."""
        QTimer.singleShot(0, QApplication.exit)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.shut_down()

    def shut_down(self) -> None:
        """Finish every file and join every thread."""
        if self._is_shut_down:
            return
        self._is_shut_down = True
        self.state.settings.geometry = bytes(self.saveGeometry().toBase64().data()).decode()
        self.state.close()
        if self.state.trainer.is_running:
            self.notices.show_notice("Saving the model trained so far…", None)
            self.notices.repaint()
        self.state.trainer.close()
        try:
            self.state.settings.save()
        except OSError as error:
            print(f"teachcam: the settings were not saved. {describe(error)}", file=sys.stderr)
