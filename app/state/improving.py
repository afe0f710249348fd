"""Longer training of an object, in the background. Its model is taken up when it ends, or at the next start."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.state.messages import Messages
from app.state.own_objects import OwnObjects
from app.state.training import Training
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.runs.events import Event, Progress, Validated
from teachcam.runs.folder import Run
from teachcam.teaching import improvement
from teachcam.teaching.cards import Card
from teachcam.teaching.fitting import Fitter


class Improving(QObject):
    changed = Signal()

    def __init__(self, objects: OwnObjects, trainer: Training, messages: Messages) -> None:
        super().__init__()
        self.fitter: Fitter = improvement.USUAL_FITTER
        self.dataset = ""  # of the objects that are being improved
        self.progress: Progress | None = None
        self.score: Validated | None = None
        self._objects, self._trainer, self._messages = objects, trainer, messages
        trainer.reported.connect(self._note)
        trainer.ended.connect(self._end)
        for run in {Run(Path(card.improving)) for card in objects.cards if card.improving}:
            if objects.are_live and run.metrics_file.exists():
                self._take_up(run)

    def start(self, card: Card, workspace: Workspace) -> None:
        if self._trainer.is_running:
            raise UserError("Another training is under way. Wait for it, or stop it.")
        self._trainer.follow(fitting := self.fitter(workspace))
        self.dataset, self.progress, self.score = card.dataset, None, None
        names = [each.name for each in self._objects.cards if each.dataset == card.dataset]
        self._objects.change(lambda _: self._objects.collection.note(names, improving=str(fitting.run.folder)))
        self.changed.emit()

    def _note(self, event: Event) -> None:
        if self.dataset and isinstance(event, Progress | Validated):
            setattr(self, "progress" if isinstance(event, Progress) else "score", event)
            self.changed.emit()

    def _end(self, failure: str) -> None:
        if not (self.dataset and self._trainer.run):
            return
        self.dataset = ""
        self.changed.emit()
        if failure:
            self._messages.problem(f"The training did not finish, and your objects are as before. {failure}")
        else:
            self._take_up(self._trainer.run)

    def _take_up(self, run: Run) -> None:
        self._objects.change(lambda _: improvement.take_up(self._objects.collection, run), "Trying the trained model…")
