"""The Label page: the editor, its classes, and the ways to label many pictures at once."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QInputDialog, QListWidget, QListWidgetItem, QMessageBox, QWidget

from app.pages.label.editor import Editor
from app.pages.label.suggestion_grid import Crop, SuggestionGrid, make_crops
from app.state.app_state import AppState
from app.widgets.controls import Panel, action, button, label, row, swatch
from teachcam import Detector
from teachcam.boxes import Box
from teachcam.labelling import bulk
from teachcam.labelling.hints import count_states
from teachcam.labelling.workspace import Entry, State, Workspace
from teachcam.labels.record import LabelError, class_name
from teachcam.system.progress import ShowProgress

KEYS = """Drag to draw a box. A, D: previous, next.
Space: accept, or mark as empty.
Del: delete. 1 to 9: class.
Wheel: zoom. Right button: pan."""


class LabelPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        dataset = state.dataset
        self._live, self._dataset = state.live, state.dataset
        self._messages, self._tasks = state.messages, state.tasks
        self.editor = Editor(state, self._class_for_new_box)
        self.classes = QListWidget()
        self.classes.setFixedHeight(110)
        self.classes.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.classes.itemClicked.connect(lambda item: self._choose_class(self.classes.row(item)))
        self.position, self.counts = label(), label(role="muted")
        self.carry = button("Carry boxes through the take (P)", self._carry)
        self.suggest = button("Suggest with the live model", self._suggest)
        self.review = button("", self._review)
        self.next_unlabelled = button("Next unlabelled picture (N)", self._next_unlabelled)
        self.next = button("Next: train", lambda: dataset.page_wanted.emit("train"), "primary")
        panel = Panel().fill(
            self.position,
            self.counts,
            label("Classes", "heading"),
            self.classes,
            row(button("Add…", self._ask_class), button("Rename or merge…", self._ask_rename)),
            label("Draw once", "heading"),
            self.carry,
            self.suggest,
            self.review,
            self.next_unlabelled,
            label("Keys", "heading"),
            label(KEYS, "muted"),
            None,
            self.next,
        )
        self.setLayout(row(self.editor, panel, spacing=0))
        self.commands = [
            *self.editor.commands,
            action(self, "Carry boxes through the take", "P", self._carry),
            action(self, "Check the suggestions…", "G", self.review.click),
            action(self, "Next unlabelled picture", "N", self._next_unlabelled),
            action(self, "Remove this picture", "Shift+Del", self._remove_picture),
            action(self, "Remove this take…", "", self._remove_take),
        ]
        for number in range(1, 10):
            action(self, f"Class {number}", str(number), partial(self._choose_class, number - 1))
        self.editor.edited.connect(self._refresh)
        dataset.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        if len(self.editor.filmstrip.entries) != len(self._workspace.entries):  # frames are still being collected
            self._dataset.changed.emit()
        self.editor.canvas.setFocus()

    @property
    def _workspace(self) -> Workspace:
        assert self._dataset.workspace, "the page is only on show with a dataset open"
        return self._dataset.workspace

    def _refresh(self) -> None:
        workspace, chosen = self._workspace, max(0, self.classes.currentRow())
        self.classes.clear()
        for class_id, name in enumerate(workspace.classes):
            QListWidgetItem(swatch(class_id), f"{class_id + 1}   {name}", self.classes)
        self.classes.setCurrentRow(min(chosen, len(workspace.classes) - 1))
        self.editor.canvas.current_class = workspace.classes[self.classes.currentRow()] if workspace.classes else ""
        states, document = count_states(workspace), self.editor.document
        place = f"{self.editor.filmstrip.currentIndex().row() + 1} of {len(workspace.entries)}"
        self.position.setText(f"{place}: {document.entry.picture.name}" if document else "No pictures yet.")
        self.counts.setText(", ".join(f"{states[state]} {state.value}" for state in State if states[state]))
        self.review.setText(f"Check {states[State.SUGGESTED]} suggested pictures (G)")
        self.review.setEnabled(states[State.SUGGESTED] > 0)
        self.next.setEnabled(any(entry.boxes for entry in workspace.entries))

    def _choose_class(self, index: int) -> None:
        if index < len(self._workspace.classes):
            self.classes.setCurrentRow(index)
            self.editor.relabel_selected(self._workspace.classes[index])
            self._refresh()

    def _ask_name(self, prompt: str, text: str = "") -> str:
        name, confirmed = QInputDialog.getText(self, "Class", prompt, text=text)
        try:
            return class_name(name) if confirmed and name.strip() else ""
        except LabelError as error:
            self._messages.problem(str(error))
            return ""

    def _ask_class(self) -> str:
        if name := self._ask_name("What is the object called?"):
            classes = self._workspace.classes
            classes += [name] * (name not in classes)
            self._save_notes()
            self._refresh()
            self.classes.setCurrentRow(classes.index(name))
            self.editor.canvas.current_class = name
        return name

    def _class_for_new_box(self) -> str:
        return self.editor.canvas.current_class or self._ask_class()

    def _ask_rename(self) -> None:
        old = self.editor.canvas.current_class
        new = old and self._ask_name("New name, in every label file. Another class's name merges the two.", old)
        if new and new != old:
            self._in_bulk(partial(bulk.rename_class, self._workspace, old, new))

    def _next_unlabelled(self) -> None:
        strip = self.editor.filmstrip
        start, count = strip.currentIndex().row(), len(strip.entries)
        rows = (row % count for row in range(start + 1, start + count + 1))
        found = next((row for row in rows if strip.entries[row].state is State.UNLABELLED), None)
        if found is None:
            self._messages.notice("No picture is left unlabelled.")
        else:
            strip.go_to(found)

    def _save_notes(self) -> None:
        try:
            self._workspace.save_notes()
        except OSError as error:
            self._messages.problem(error)

    def _in_bulk(self, work: Callable[[ShowProgress], list[str]]) -> None:
        def done(skipped: list[str]) -> None:
            if skipped:
                self._messages.problem(f"{len(skipped)} pictures were left as they are. {skipped[0]}")
            self._dataset.changed.emit()

        self._tasks.start(work, done, blocking=True, otherwise=self._dataset.changed.emit)

    def _current_take(self) -> list[Entry]:
        document = self.editor.document
        return next((take for take in self._workspace.takes() if document and document.entry in take), [])

    def _remove_picture(self) -> None:
        if document := self.editor.document:
            self._remove([document.entry])

    def _remove_take(self) -> None:
        take = self._current_take()
        question = f"Move this take's {len(take)} pictures out of the dataset? Undo does not bring them back."
        if take and QMessageBox.question(self, "Remove this take", question) == QMessageBox.StandardButton.Yes:
            self._remove(take)

    def _remove(self, entries: list[Entry]) -> None:
        if self._dataset.is_training:
            self._messages.problem("Pictures cannot be removed during training, which reads them again to score.")
            return
        place = self.editor.filmstrip.currentIndex().row()
        try:
            folder = self._workspace.remove(entries)
            self._messages.notice(f"Moved {len(entries)} pictures and their XML files to {folder}", folder)
        except OSError as error:
            self._messages.problem(error)
        self._dataset.changed.emit()
        self.editor.filmstrip.go_to(min(place, len(self._workspace.entries) - 1))

    def _carry(self) -> None:
        def done(found: dict[Entry, list[Box]]) -> None:
            for entry, boxes in found.items():
                entry.suggest(boxes)
            self._save_notes()
            lost = sum(entry.state is State.UNLABELLED for entry in take)
            advice = (
                f"{lost} were not reached: press N, draw another box and carry again." if lost else "G checks them."
            )
            self._messages.notice(f"Boxes suggested for {len(found)} pictures. {advice}")
            self._dataset.changed.emit()

        take = self._current_take()
        if any(entry.boxes for entry in take):
            self._tasks.start(partial(bulk.carry_through, self._workspace, take), done, blocking=True)
        else:
            self._messages.notice("Draw a box on one picture of this take first.")

    def _suggest(self) -> None:
        workspace, model, conf = self._workspace, self._live.model, self._live.pipeline.tuning.conf
        self._in_bulk(lambda progress: bulk.suggest_with(Detector(model, conf), workspace, progress))

    def _review(self) -> None:
        def show(crops: list[Crop]) -> None:
            grid = SuggestionGrid(crops, self)
            grid.accepted.connect(
                lambda: self._in_bulk(partial(bulk.accept_suggestions, self._workspace, grid.choices()))
            )
            grid.open()

        self._tasks.start(partial(make_crops, self._workspace), show, blocking=True)
