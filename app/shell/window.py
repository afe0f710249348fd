"""The main window: a rail of pages, drag and drop, and closing down."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget, QToolButton, QWidget

from app.pages.capture.page import CapturePage
from app.pages.label.page import LabelPage
from app.pages.live.page import LivePage
from app.pages.review.page import ReviewPage
from app.pages.teach.page import TeachPage
from app.pages.train.page import TrainPage
from app.shell.labelimg_command import labelimg_command
from app.shell.manual import Manual
from app.shell.menus import Menus, WindowCommands
from app.shell.message_bars import NoticeBar, ProblemBar
from app.state.app_state import AppState
from app.widgets.controls import button, column, frame, label, row
from app.widgets.recent_datasets import recent_datasets_button
from app.widgets.teach_banner import TEACH
from app.widgets.theme import ACCENT, apply_theme, icon
from teachcam.errors import UserError
from teachcam.labelling.importing import holds_labels
from teachcam.system.failures import describe

FIRST_FRAME_PATIENCE = 30  # seconds
FRAME_SIZE = QSize(16, 40)  # borders and title bar, which Qt cannot measure before the window is shown
WELCOME = (
    "The guide leads from a name to live boxes in about five minutes.\n"
    "These pages do each step by hand, on a dataset. Everything stays on this machine."
)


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
        self.resize(QSize(1280, 760).boundedTo(self.screen().availableSize() - FRAME_SIZE))
        self.restoreGeometry(QByteArray.fromBase64(state.settings.geometry.encode()))

        self.live_page = LivePage(state)
        self.capture_page = CapturePage(state)
        self.label_page = LabelPage(state)
        self.train_page = TrainPage(state)
        self.review_page = ReviewPage(state, lambda: self.train_page.models.chosen)
        self.teach_page = TeachPage(state)
        state.live.viewers.append(self.teach_page.clicking)
        self._pages: dict[str, QWidget] = {
            "live": self.live_page,
            "capture": self.capture_page,
            "label": self.label_page,
            "train": self.train_page,
            "review": self.review_page,
            "teach": self.teach_page,
        }
        self.new_dataset = button("New dataset…", self.dataset.ask_new)
        teach = button(TEACH, partial(self.show_page, "teach"), "primary")
        recent = recent_datasets_button(self.dataset)
        choices = row(teach, self.new_dataset, button("Open a dataset…", self.dataset.ask_open), recent, None)
        pitch = column(
            None,
            label("Teach it a new object", "title"),
            label(WELCOME, "muted", wrap=False),
            choices,
            None,
            spacing=14,
        )
        self._welcome = frame("welcome", row(None, pitch, None))
        self._stack = QStackedWidget()
        for page in (*self._pages.values(), self._welcome):
            self._stack.addWidget(page)
        self.tabs = {name: self._tab(name) for name in self._pages}
        self.problems, self.notices = ProblemBar(), NoticeBar()
        rail = frame("rail", column(*self.tabs.values(), None, margin=6, spacing=4))
        self.setCentralWidget(frame("pages", row(rail, column(self.problems, self._stack, spacing=0), spacing=0)))
        self.setStatusBar(self.notices)
        show_page: dict[str, Callable[[], None]] = {name: partial(self.show_page, name) for name in self._pages}
        commands = WindowCommands(
            show_page, self.set_theme, self.toggle_full_screen, self.open_labelimg, self.open_manual
        )
        self._menus = Menus(self, state, self.live_page.panel, commands)

        # Not a QProcess, which would take LabelImg and its unsaved work down with this window.
        self._labelimg: subprocess.Popen[bytes] | None = None
        state.live.ticked.connect(self._check_labelimg)
        state.messages.went_wrong.connect(self.problems.show_problem)
        state.messages.noticed.connect(self.notices.show_notice)
        self.dataset.page_wanted.connect(self.show_page)
        self.dataset.opened.connect(lambda: self.show_page(self.page))
        self.show_page("live")

    def _tab(self, name: str) -> QToolButton:
        tab = QToolButton(autoRaise=True)
        tab.setText(name.title())
        tab.setIcon(icon(name))
        tab.setIconSize(QSize(24, 24))
        tab.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        tab.setCheckable(True)
        tab.setAutoExclusive(True)
        tab.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        tab.clicked.connect(partial(self.show_page, name))
        return tab

    def show_page(self, name: str) -> None:
        self.page, workspace = name, self.dataset.workspace
        page = self._pages[name] if workspace or name in ("live", "teach") else self._welcome
        self._stack.setCurrentWidget(page)
        self.tabs[name].setChecked(True)
        self._menus.offer(name, getattr(page, "commands", []))
        self.live.pipeline.shows_boxes = page is self.live_page
        self.setWindowTitle(f"{workspace.root.name} – teachcam" if workspace else "teachcam")
        if page is self.live_page:
            self.live_page.view.canvas.setFocus()
        elif page is self._welcome:
            self.dataset.open_last()

    def set_theme(self, name: str) -> None:
        self.state.settings.theme = name
        apply_theme(name)

    def _follow_system_theme(self) -> None:
        apply_theme(self.state.settings.theme)

    def toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def open_manual(self) -> None:
        Manual(self, "live.md" if self.page == "live" else "teaching.md").show()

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
        elif self.page != "live" and self.dataset.workspace and not holds_labels(paths[0]):
            self.capture_page.import_paths(paths)
        elif self.page != "live" and paths[0].is_dir():
            self.dataset.open(paths[0])
        else:
            self.show_page("live")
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
