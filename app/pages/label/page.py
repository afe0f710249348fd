"""The Label page: the editor, its classes, and the ways to label many pictures at once."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QPushButton, QWidget

from app.pages.label.class_list import ClassList
from app.pages.label.editor import Editor
from app.pages.label.suggestion_grid import Crop, SuggestionGrid, make_crops, worth_a_glance
from app.pages.label.take_list import TakeList, ask_to_remove
from app.state.app_state import AppState
from app.widgets.controls import Panel, action, button, column, label, row
from app.widgets.take_check import TakeCheckView
from teachcam import Detector
from teachcam.dataset.editing import bulk
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import Entry, State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling import audit
from teachcam.labelling.checking import TakeCheck, accept_take, frames_to_check
from teachcam.labelling.footage import Carried
from teachcam.labelling.hints import states_in_words

KEYS = """Click an object, or drag a box.
Space: this picture is complete.
A, D: previous, next. 1 to 9: class.
Del: delete. Arrows: nudge. Wheel: zoom."""


class CheckDialog(QDialog):
    """The check of a take, over the page."""

    def __init__(self, state: AppState, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Check the take")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(parent.size())
        self.check = TakeCheckView(state, "Accept the complete frames")
        self.setLayout(column(self.check))
        for control in self.findChildren(QPushButton):
            control.setAutoDefault(False)
        self.check.accepted.connect(self.accept)
        self.finished.connect(state.carrying.stop)
        self.finished.connect(state.dataset.changed)


class LabelPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._live, self._dataset = state, state.live, state.dataset
        self._messages, self._tasks = state.messages, state.tasks
        self.classes = ClassList(state)
        self.editor = Editor(state, lambda: self.classes.current or self.classes.ask_new())
        self.position, self.counts = label(), label(role="muted")
        self.carry = button("Carry to the other pictures (P)", self._carry, tip="Of this take, or loose photos")
        self.suggest = button("Suggest with the live model", self._suggest)
        self.check = button("Check the take (G)", self._check)
        self.review = button(
            "As crops", self._review, tip="Quick for loose boxes, but a small miss is easily overlooked"
        )
        self.next_unfinished = button("Next unfinished (N)", self._next_unfinished)
        self.takes = button("Takes…", self._list_takes)
        panel = Panel().fill(
            self.position,
            self.counts,
            label("Classes", "heading"),
            self.classes,
            label("Label once", "heading"),
            self.carry,
            self.suggest,
            row(self.check, self.review),
            row(self.next_unfinished, self.takes),
            label("Keys", "heading"),
            label(KEYS, "muted"),
            None,
        )
        self.setLayout(row(self.editor, panel, spacing=0))
        self.commands = [
            *self.editor.commands,
            action(self, "Carry boxes to the other pictures", "P", self._carry),
            action(self, "Check the take…", "G", self.check.click),
            action(self, "Check the suggestions as crops…", "Shift+G", self.review.click),
            action(self, "Next unfinished picture", "N", self._next_unfinished),
            action(self, "Remove this picture", "Shift+Del Shift+Backspace", self._remove_picture),
            action(self, "Remove this take…", "", lambda: ask_to_remove(self, self._dataset, self._current_take())),
            action(self, "List the takes…", "", self._list_takes),
        ]
        for number in range(1, 10):
            action(self, f"Class {number}", str(number), partial(self.classes.choose, number - 1))
        self.classes.chosen.connect(self._choose_class)
        self.classes.clicked.connect(self.editor.canvas.cancel)  # or a Del meant for the class would take a box
        self.editor.edited.connect(self._refresh)
        self._dataset.changed.connect(self._refresh)
        state.carrying.ended.connect(self._report_carried)

    def showEvent(self, event: QShowEvent) -> None:
        if self.editor.filmstrip.entries != self._workspace.entries:  # frames are still being collected
            self._dataset.changed.emit()
        if not event.spontaneous():
            self.editor.go_to_wrong_frame()
        self.editor.canvas.setFocus()

    @property
    def _workspace(self) -> Workspace:
        return self._dataset.open_workspace

    def _refresh(self) -> None:
        entries, document = self._workspace.entries, self.editor.document
        self.classes.refresh()
        self.editor.canvas.current_class = self.classes.current
        place = f"{self.editor.filmstrip.currentIndex().row() + 1} of {len(entries)}"
        self.position.setText(f"{place}: {document.entry.title}" if document else "No pictures yet.")
        self.counts.setText(states_in_words(entries))
        self.check.setEnabled(any(entry.boxes or entry.suggestions for entry in entries))
        self.review.setEnabled(any(map(worth_a_glance, entries)))

    def _choose_class(self, name: str) -> None:
        self.editor.canvas.current_class = name
        self.editor.relabel_selected(name)

    def _next_unfinished(self) -> None:
        """Pictures with only suggestions are left for the check."""
        if not self.editor.go_to_next(lambda entry: entry.is_unfinished and not worth_a_glance(entry)):
            advice = " G checks the suggestions." if self.review.isEnabled() else ""
            self._messages.notice(f"No picture is left to label.{advice}")

    def _current_take(self) -> list[Entry]:
        document = self.editor.document
        return next((take for take in self._workspace.takes() if document and document.entry in take), [])

    def _list_takes(self) -> None:
        takes = TakeList(self._dataset, self)
        takes.take_wanted.connect(self.editor.show_picture)
        takes.open()

    def _remove_picture(self) -> None:
        if document := self.editor.document:
            self._dataset.remove([document.entry])

    def _carry(self, *, is_refreshed: bool = False) -> None:
        """From a photo on its own, any labelled photo serves as the example."""
        current = self._current_take()
        takes = [take for take in self._workspace.takes() if len(take) == 1] if len(current) == 1 else [current]
        if labelled := [take for take in takes if any(entry.boxes for entry in take)]:
            self._state.carrying.start(self._workspace, labelled, blocking=True)
        elif not is_refreshed:
            self._dataset.refresh(partial(self._carry, is_refreshed=True))
        else:
            self._messages.notice("Box the object in one picture of this take first, or in a few of the photos.")

    def _report_carried(self, found: dict[Entry, Carried]) -> None:
        if not (found and self.isVisible()):
            return
        words = [f"Boxes suggested for {sum(bool(entry.suggestions) for entry in found)} pictures. G checks them."]
        if lacking := sum(entry.state is State.UNLABELLED or result.missing > 0 for entry, result in found.items()):
            words.append(f"{lacking} may lack a box.")
        self._messages.notice(" ".join(words))

    def _check(self) -> None:
        def accept(check: TakeCheck) -> None:
            self._change_undoably(partial(accept_take, self._workspace, check.frames))

        dialog = CheckDialog(self._state, self)
        dialog.check.accepted.connect(accept)
        dialog.open()
        dialog.check.show_check(TakeCheck(frames_to_check(self._workspace.takes(), self._current_take())))

    def _suggest(self) -> None:
        workspace, model, conf = self._workspace, self._live.model_file, self._live.pipeline.tuning.conf
        self._dataset.change_in_bulk(lambda progress: audit.suggest_with(Detector(model, conf), workspace, progress))

    def _review(self) -> None:
        def show(crops: list[Crop]) -> None:
            grid = SuggestionGrid(crops, self)
            grid.accepted.connect(
                lambda: self._change_undoably(partial(bulk.decide_suggestions, self._workspace, grid.verdicts()))
            )
            grid.open()

        self._tasks.start(partial(make_crops, self._workspace), show, blocking=True)

    def _change_undoably(self, change: Callable[..., list[str]]) -> None:
        """`change` is handed a function to call with each document that it changes, and then the progress."""
        changed: list[Document] = []
        undo = partial(bulk.undo_each, self._workspace, changed)
        self.editor.undo_bulk_change = partial(self._dataset.change_in_bulk, undo)
        self._dataset.change_in_bulk(partial(change, changed.append))
        self._messages.notice("Undo, in the Label menu, takes all of that back until your next edit.")
