"""How any part of the app tells the user something. The window decides where it is shown."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from teachcam.system.extras import NoTrainerError
from teachcam.system.failures import describe


class Messages(QObject):
    noticed = Signal(str, object)
    went_wrong = Signal(str)
    trainer_needed = Signal(str)  # for this purpose

    def notice(self, text: str, path: Path | None = None) -> None:
        """With `path`, the user is offered its folder."""
        self.noticed.emit(text, path)

    def problem(self, cause: str | Exception) -> None:
        if isinstance(cause, NoTrainerError):
            self.trainer_needed.emit(cause.purpose)
        else:
            self.went_wrong.emit(cause if isinstance(cause, str) else describe(cause))
