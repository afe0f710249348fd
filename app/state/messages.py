"""How any part of the app tells the user something. The window decides where it is shown."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from teachcam.system.failures import describe


class Messages(QObject):
    noticed = Signal(str, object)
    went_wrong = Signal(str)

    def notice(self, text: str, path: Path | None = None) -> None:
        """With `path`, the user is offered its folder."""
        self.noticed.emit(text, path)

    def problem(self, cause: str | Exception) -> None:
        self.went_wrong.emit(cause if isinstance(cause, str) else describe(cause))
