"""The one fitting that may be under way, whose events become signals."""

import threading

from PySide6.QtCore import QObject, Signal

from teachcam.runs.events import Event
from teachcam.runs.folder import Run
from teachcam.system.failures import describe
from teachcam.teaching.fitting import Fitting

GRACE_SECONDS = 60  # to export the best model, when the window closes


class Training(QObject):
    started = Signal()
    reported = Signal(object)
    ended = Signal(str)  # why it failed, or empty
    _heard = Signal(object)
    _over = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.run: Run | None = None  # the latest
        self.fitting: Fitting | None = None
        self._listener: threading.Thread | None = None
        self._heard.connect(self._report)
        self._over.connect(self._end)

    @property
    def is_running(self) -> bool:
        return self.fitting is not None

    def follow(self, fitting: Fitting) -> None:
        self.fitting, self.run = fitting, fitting.run
        self._listener = threading.Thread(target=self._listen, args=[fitting], name="fitting")
        self._listener.start()
        self.started.emit()

    def stop(self) -> None:
        if self.fitting:
            self.fitting.stop()

    def close(self) -> None:
        """Waits for the model. No signal follows."""
        fitting, self.fitting = self.fitting, None
        if fitting and self._listener:
            fitting.stop()
            self._listener.join(GRACE_SECONDS)
            fitting.kill()
            self._listener.join()

    def _listen(self, fitting: Fitting) -> None:
        try:
            for event in fitting.events():
                self._heard.emit(event)
        except Exception as error:  # or the pages would wait for ever
            self._over.emit(describe(error))
        else:
            self._over.emit("")

    def _report(self, event: Event) -> None:
        if self.fitting:
            self.reported.emit(event)

    def _end(self, failure: str) -> None:
        if self.fitting and self._listener:
            self._listener.join()
            self.fitting = None
            self.ended.emit(failure)
