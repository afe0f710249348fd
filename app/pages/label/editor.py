"""The box editor: a canvas and a filmstrip over the documents of a dataset, with LabelImg's keys."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtWidgets import QWidget

from app.pages.label.canvas import EditorCanvas
from app.pages.label.filmstrip import Filmstrip
from app.state.app_state import AppState
from app.widgets.controls import action, column, label
from teachcam.boxes import Box
from teachcam.errors import UserError
from teachcam.labelling.document import Document
from teachcam.labelling.entry import Entry
from teachcam.labelling.hints import what_is_left
from teachcam.pictures import read_picture

ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
LONG_NUDGE = 10  # pixels, with Shift


class Editor(QWidget):
    edited = Signal()

    def __init__(self, state: AppState, class_for_new_box: Callable[[], str]) -> None:
        super().__init__()
        self._dataset, self._messages, self._class_for_new_box = state.dataset, state.messages, class_for_new_box
        self._documents: dict[Entry, Document] = {}  # kept, so that undo survives a look at another picture
        self.document: Document | None = None
        self.undo_bulk_change: Callable[[], None] | None = None  # what Undo does, until the next edit
        self.canvas, self.filmstrip, self.fault = EditorCanvas(), Filmstrip(), label(role="problem")
        self.fault.hide()
        self.setLayout(column(self.fault, self.canvas, self.filmstrip, spacing=0))
        self.canvas.drawn.connect(self._add)
        self.canvas.moved.connect(self._replace)
        self.filmstrip.selectionModel().currentChanged.connect(self._show_row)
        self.commands = [
            action(self, "Draw a box", "W", self.canvas.start_drawing),
            action(self, "Previous picture", "A", partial(self.step, -1)),
            action(self, "Next picture", "D", partial(self.step, 1)),
            action(self, "Delete the selected box", "Del Backspace", self._delete),
            action(self, "This picture is complete", "Space", partial(self._edit, Document.confirm)),
            action(self, "Undo", "Ctrl+Z", self._undo),
            action(self, "Redo", "Ctrl+Shift+Z Ctrl+Y", partial(self._edit, Document.redo)),
            action(self, "Save", "Ctrl+S", lambda: self._messages.notice("Every change is saved as you make it.")),
            action(self, "Zoom in", "Ctrl++ Ctrl+=", partial(self.canvas.zoom, 1.3)),
            action(self, "Zoom out", "Ctrl+-", partial(self.canvas.zoom, 1 / 1.3)),
            action(self, "Fit the picture", "Ctrl+F", self.canvas.fit),
        ]
        action(self, "Cancel", "Esc", self.canvas.cancel)
        for key, (x, y) in ARROWS.items():
            action(self, key, key, partial(self._arrow, x, y))
            action(self, f"Far {key}", f"Shift+{key}", partial(self.canvas.nudge, LONG_NUDGE * x, LONG_NUDGE * y))
        self._dataset.opened.connect(self._forget_history)
        self._dataset.changed.connect(self.reload)
        self._dataset.picture_wanted.connect(self._show_wanted)

    def reload(self) -> None:
        """Stays on its picture, or on the place where that was."""
        earlier, place = self.filmstrip.entries, self.filmstrip.currentIndex().row()
        entries = self._dataset.open_workspace.entries
        self.filmstrip.set_entries(entries)
        self.document = None
        self.canvas.set_picture(None)
        self.canvas.set_boxes([], [])
        self.canvas.advice = ""
        self.fault.hide()
        rows = {entry.picture: row for row, entry in enumerate(entries)}
        nearest = (*earlier[place:], *reversed(earlier[:place]))
        if (row := next((rows[entry.picture] for entry in nearest if entry.picture in rows), None)) is not None:
            self.filmstrip.go_to(row)
        elif not self.go_to_wrong_frame():
            self.filmstrip.go_to(0)

    def show_picture(self, picture: Path | None) -> None:
        if not self.go_to_next(lambda entry: entry.picture == picture):
            self.filmstrip.go_to(0)

    def go_to_wrong_frame(self) -> bool:
        is_on_one = self.document is not None and self.document.entry.note.sent_as_wrong
        return is_on_one or self.go_to_next(lambda entry: entry.note.sent_as_wrong)

    def go_to_next(self, is_wanted: Callable[[Entry], bool]) -> bool:
        """Goes round past the end. Returns whether there is such a picture."""
        entries, start = self.filmstrip.entries, self.filmstrip.currentIndex().row() + 1
        for row in (*range(start, len(entries)), *range(start)):
            if is_wanted(entries[row]):
                self.filmstrip.go_to(row)
                return True
        return False

    def step(self, pictures: int) -> None:
        self.filmstrip.go_to(self.filmstrip.currentIndex().row() + pictures)

    def relabel_selected(self, name: str) -> None:
        if (index := self.canvas.selected) is not None and self.canvas.boxes[index].label != name:
            self._replace(index, self.canvas.boxes[index]._replace(label=name))

    def _forget_history(self) -> None:
        self._documents.clear()
        self.undo_bulk_change = None

    def _show_wanted(self, picture: Path) -> None:
        if not self.go_to_next(lambda entry: entry.picture == picture):
            self._messages.problem(f"{picture} is no longer in this dataset.")

    def _show_row(self, index: QModelIndex) -> None:
        if not index.isValid():
            return
        entry = self.filmstrip.entries[index.row()]
        if entry not in self._documents or self._documents[entry].changed_outside:
            self._documents[entry] = Document(entry)
        self.document = self._documents[entry]
        try:
            self.canvas.set_picture(read_picture(entry.picture))
        except UserError:  # the document has the cause
            self.canvas.set_picture(None)
        self._show_boxes()

    def _show_boxes(self) -> None:
        if document := self.document:
            entry, workspace = document.entry, self._dataset.open_workspace
            workspace.add_classes(box.label for box in document.boxes)
            self.canvas.classes, self.canvas.advice = workspace.classes, what_is_left(entry)
            self.canvas.set_boxes(document.boxes, entry.suggestions)
            self.fault.setText(f"{entry.xml.name} cannot be edited here, and is left as it is: {entry.fault}")
            self.fault.setVisible(bool(entry.fault))
            self.filmstrip.viewport().update()
            self.edited.emit()

    def _edit(self, change: Callable[[Document], None]) -> None:
        if not self.document:
            return
        self.undo_bulk_change = None
        try:
            with self._dataset.open_workspace.editing():
                change(self.document)
        except (UserError, OSError) as error:
            self._messages.problem(error)
            self._show_row(self.filmstrip.currentIndex())
        self._show_boxes()

    def _undo(self) -> None:
        undo, self.undo_bulk_change = self.undo_bulk_change, None
        if undo:
            undo()
        else:
            self._edit(Document.undo)

    def _arrow(self, x: int, y: int) -> None:
        if self.canvas.selected is None:
            self.step(x)
        else:
            self.canvas.nudge(x, y)

    def _add(self, box: Box) -> None:
        if name := self._class_for_new_box():
            self._edit(lambda document: document.add(box._replace(label=name)))

    def _delete(self) -> None:
        if self.canvas.selected is None:
            self._messages.notice("Click a box first, to delete it.")
        else:
            self._replace(self.canvas.selected, None)
            self.canvas.cancel()

    def _replace(self, index: int, box: Box | None) -> None:
        """None deletes it. Changing a suggestion accepts it."""
        first, old = self.canvas.first_suggestion, self.canvas.boxes[index]
        if index < first:
            self._edit(lambda document: document.replace({index: box}))
        elif box:
            self._edit(lambda document: document.add(box, instead_of=old))
            self.canvas.selected = first if self.canvas.first_suggestion > first else None
        else:
            self._edit(lambda document: document.decide([], [old]))
