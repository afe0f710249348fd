"""Slow work off the window's thread."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QProgressDialog, QWidget

from app.state.messages import Messages
from teachcam.errors import UserError
from teachcam.system.addresses import redact_text
from teachcam.system.crash_log import record
from teachcam.system.progress import ShowProgress


class _CancelledError(Exception):
    pass


class Tasks(QObject):
    """`work` runs on a thread, and is handed a tracker to loop through. `done` gets its result on the window's."""

    _progressed = Signal(object, str, int, int)
    _ended = Signal(object, object)

    def __init__(self, messages: Messages) -> None:
        super().__init__()
        self.window: QWidget | None = None  # takes no input during a blocking task
        self._messages = messages
        self._running: dict[threading.Thread, QProgressDialog | None] = {}
        self._closing = False
        self._progressed.connect(self._show_progress)
        self._ended.connect(self._end)

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def start(
        self,
        work: Callable[[ShowProgress], Any],
        done: Callable[[Any], object],
        *,
        blocking: bool = False,
        otherwise: Callable[[], object] = lambda: None,
    ) -> None:
        """With `blocking`, the window takes no input meanwhile, and shows progress and a way to cancel."""
        cancelled = threading.Event()

        def progress(items: Iterable[Any], total: int, title: str) -> Iterator[Any]:
            for count, item in enumerate(items):
                if cancelled.is_set() or self._closing:
                    raise _CancelledError
                if count % (total // 100 + 1) == 0:
                    self._progressed.emit(thread, title, count, total)
                yield item

        def run() -> None:
            try:
                result = work(progress)
                self._ended.emit(thread, lambda: done(result))
            except Exception as error:
                if isinstance(error, UserError | OSError):
                    self._messages.problem(error)
                elif not isinstance(error, _CancelledError):
                    self._messages.problem(f"{redact_text(repr(error))} {record(error)}".strip())
                self._ended.emit(thread, otherwise)

        thread = threading.Thread(target=run, name="task")
        self._running[thread] = dialog = QProgressDialog("Working…", "Cancel", 0, 0, self.window) if blocking else None
        if dialog:
            dialog.setWindowTitle("teachcam")
            dialog.setWindowModality(Qt.WindowModality.WindowModal)
            dialog.setAutoClose(False)
            dialog.setAutoReset(False)
            # With the bound method, the task's thread would undo this connection as it ends, which can deadlock Qt.
            dialog.canceled.connect(lambda: cancelled.set())
            dialog.show()
        thread.start()

    def close(self) -> None:
        self._closing = True
        for thread in list(self._running):
            thread.join()

    def _show_progress(self, thread: threading.Thread, title: str, count: int, total: int) -> None:
        if dialog := self._running.get(thread):
            dialog.setLabelText(f"{title}…")
            dialog.setMaximum(total)
            dialog.setValue(count)

    def _end(self, thread: threading.Thread, then: Callable[[], object]) -> None:
        thread.join()
        if dialog := self._running.pop(thread):
            dialog.hide()
            dialog.deleteLater()
        if not self._closing:
            then()
