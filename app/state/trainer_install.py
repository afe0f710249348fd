"""Installing the trainer in the background. There is one such job, however many pages show it."""

import threading

from PySide6.QtCore import QObject, Signal

from app.state.messages import Messages
from teachcam.downloads.trainer import install_trainer
from teachcam.system.failures import describe

GRACE_SECONDS = 5  # on closing. A stalled download is then left to end with the process, which loses nothing.


class _CancelledError(Exception):
    pass


class TrainerInstall(QObject):
    changed = Signal()
    installed = Signal()
    _reported = Signal(str, object)
    _ended = Signal(object)  # the exception that ended it, if one did

    def __init__(self, messages: Messages) -> None:
        super().__init__()
        self.step, self.failure = "", ""
        self.fraction: float | None = None
        self._messages = messages
        self._thread: threading.Thread | None = None
        self._cancelled = threading.Event()
        self._reported.connect(self._note)
        self._ended.connect(self._end)

    @property
    def is_running(self) -> bool:
        return self._thread is not None

    def start(self) -> None:
        if not self._thread:
            self._cancelled.clear()
            self.failure = ""
            self._thread = threading.Thread(target=self._run, name="install", daemon=True)
            self._note("Starting", None)
            self._thread.start()

    def cancel(self) -> None:
        self._note("Stopping", None)
        self._cancelled.set()

    def close(self) -> None:
        self._cancelled.set()
        if self._thread:
            self._thread.join(GRACE_SECONDS)

    def _run(self) -> None:
        def report(step: str, fraction: float | None) -> None:
            if self._cancelled.is_set():
                raise _CancelledError
            self._reported.emit(step, fraction)

        try:
            install_trainer(report)
        except Exception as error:  # or the button would wait for ever
            self._ended.emit(error)
        else:
            self._ended.emit(None)

    def _note(self, step: str, fraction: float | None) -> None:
        if not self._cancelled.is_set():
            self.step, self.fraction = step, fraction
            self.changed.emit()

    def _end(self, error: Exception | None) -> None:
        self._thread = None
        if error is None:
            self._messages.notice("The trainer is installed.")
            self.installed.emit()
        elif not isinstance(error, _CancelledError):
            self.failure = describe(error)
            self._messages.notice(f"The trainer was not installed. {self.failure}")
        self.changed.emit()
