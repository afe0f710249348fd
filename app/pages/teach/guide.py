"""What the guide's steps share: the takes of this lesson, and the filming of one."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from app.state.app_state import AppState
from teachcam.dataset.editing.entry import Entry
from teachcam.labelling.collect import Take


class Step(QWidget):
    title = ""
    finished = Signal()

    def begin(self) -> None:
        """Called once it is the step on show."""

    def abandon(self) -> None:
        """Called when the guide starts again."""


class Lesson(QObject):
    filmed = Signal()  # the take has ended, and all of its pictures are saved

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.take: Take | None = None  # while it is filmed
        self._state = state
        self._takes: list[Take] = []

    @property
    def frames(self) -> list[Entry]:
        """Those that are still in the dataset."""
        present = set(self._state.dataset.open_workspace.entries)
        return [entry for take in self._takes for entry in take.entries if entry in present]

    def film(self, take: Take) -> None:
        self.take = take
        self._takes.append(take)
        self._state.live.outputs.start(take, lambda: self._ended(take))

    def stop_filming(self) -> None:
        if self.take:
            self._state.live.outputs.stop(self.take)

    def forget(self) -> None:
        self.stop_filming()
        self.take, self._takes = None, []

    def _ended(self, take: Take) -> None:
        if take.error:
            self._state.messages.problem(take.failure_message)
        self._state.dataset.changed.emit()
        if take is self.take:
            self.take = None
            self.filmed.emit()
