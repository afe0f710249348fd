"""The Review page: where a model went wrong on pictures that it did not train on."""

from collections.abc import Callable

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QListWidget, QWidget

from app.state.app_state import AppState
from app.widgets.controls import Panel, button, label, row
from app.widgets.picture_view import Mark, PictureView
from teachcam.drawing import FOUND_COLOUR, TRUTH_COLOUR
from teachcam.errors import UserError, describe
from teachcam.pictures import read_picture
from teachcam.runs.folder import Run
from teachcam.runs.results import WrongPicture

ADVICE = "If the label is wrong, fix it. If the model is, capture more pictures like this one. Then train again."


class ReviewPage(QWidget):
    def __init__(self, state: AppState, chosen_run: Callable[[], Run | None]) -> None:
        super().__init__()
        dataset = state.dataset
        self._dataset = state.dataset
        self._chosen_run = chosen_run
        self._mistakes: list[WrongPicture] = []
        self.view, self.summary, self.list = PictureView(), label(), QListWidget()
        self.list.currentRowChanged.connect(self._show_mistake)
        self.list.itemActivated.connect(self._fix)
        self.fix = button("Fix the label in the editor", self._fix)
        again = button("Train again", lambda: dataset.page_wanted.emit("train"), "primary")
        panel = Panel().fill(
            label("Mistakes", "heading"), self.summary, self.list, label(ADVICE, "muted"), self.fix, again
        )
        self.setLayout(row(self.view, panel, spacing=0))

    def showEvent(self, event: QShowEvent) -> None:
        run, shown = self._chosen_run(), self.list.currentRow()
        self._mistakes = []
        self.list.clear()
        self.view.placeholder = "Train a model first."
        if run:
            try:
                self._read(run)
            except (OSError, UserError) as error:
                self.view.placeholder = describe(error)
        self.view.show_picture(None)
        self.list.setCurrentRow(shown if 0 <= shown < self.list.count() else 0)
        self.fix.setEnabled(bool(self._mistakes))

    def _read(self, run: Run) -> None:
        results = run.results()
        mistakes = results.mistakes
        self.summary.setText(f"{run.folder.name} got {len(mistakes)} of {results.pictures} held-out pictures wrong.")
        self.view.placeholder = "It made no mistakes on the held-out pictures."
        self._mistakes = mistakes
        for item in mistakes:
            kinds = ", ".join(
                f"{len(boxes)} {kind}" for kind, boxes in (("missed", item.missed), ("false", item.false)) if boxes
            )
            self.list.addItem(f"{item.picture.name}: {kinds}")

    def _show_mistake(self, index: int) -> None:
        if index < 0:
            return
        item = self._mistakes[index]
        marks = [Mark(box, TRUTH_COLOUR, f"missed: {box.label}") for box in item.missed]
        marks += [Mark(box, FOUND_COLOUR, f"false: {box.label} {box.score:.0%}") for box in item.false]
        try:
            self.view.show_picture(read_picture(item.picture), marks)
        except UserError as error:
            self.view.placeholder = str(error)
            self.view.show_picture(None)

    def _fix(self) -> None:
        if self._mistakes:
            self._dataset.page_wanted.emit("label")
            self._dataset.picture_wanted.emit(self._mistakes[self.list.currentRow()].picture)
