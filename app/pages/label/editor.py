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
from teachcam.labelling.workspace import Entry
from teachcam.pictures import read_picture


class Editor(QWidget):
    edited = Signal()

    def __init__(self, state: AppState, class_for_new_box: Callable[[], str]) -> None:
        super().__init__()
        dataset = state.dataset
        self._dataset, self._messages = state.dataset, state.messages
        self._class_for_new_box = class_for_new_box
        self._documents: dict[Entry, Document] = {}  # kept, so that undo survives a look at another picture
        self.document: Document | None = None
        self.canvas, self.filmstrip, self.fault = EditorCanvas(), Filmstrip(), label(role="problem")
        self.fault.hide()
        self.setLayout(column(self.fault, self.canvas, self.filmstrip, spacing=0))
        self.canvas.drawn.connect(self._add)
        self.canvas.moved.connect(self._replace)
        self.filmstrip.selectionModel().currentChanged.connect(self._show_row)
        self.commands = [
            action(self, "Draw a box", "W", self.canvas.start_drawing),
            action(self, "Previous picture", "A Left", partial(self.step, -1)),
            action(self, "Next picture", "D Right", partial(self.step, 1)),
            action(self, "Delete the box", "Del Backspace", self._delete),
            action(self, "Accept the suggestions, or mark as empty", "Space", self.confirm),
            action(self, "Undo", "Ctrl+Z", partial(self._edit, Document.undo)),
            action(self, "Redo", "Ctrl+Shift+Z Ctrl+Y", partial(self._edit, Document.redo)),
            action(self, "Save", "Ctrl+S", lambda: self._messages.notice("Every change is saved as you make it.")),
            action(self, "Zoom in", "Ctrl++ Ctrl+=", partial(self.canvas.zoom, 1.3)),
            action(self, "Zoom out", "Ctrl+-", partial(self.canvas.zoom, 1 / 1.3)),
            action(self, "Fit the picture", "Ctrl+F", self.canvas.fit),
        ]
        action(self, "Cancel", "Esc", self.canvas.cancel)
        dataset.opened.connect(self._documents.clear)
        dataset.changed.connect(self.reload)
        dataset.picture_wanted.connect(self._show_wanted)

    def reload(self) -> None:
        if workspace := self._dataset.workspace:
            shown = self.document.entry.picture if self.document else None
            self.filmstrip.set_entries(workspace.entries)
            self.document = None
            self.canvas.set_picture(None)
            self.canvas.set_boxes([], [])
            self.show_picture(shown)

    def show_picture(self, picture: Path | None) -> None:
        self.filmstrip.go_to(
            next((row for row, entry in enumerate(self.filmstrip.entries) if entry.picture == picture), 0)
        )

    def _show_wanted(self, picture: Path) -> None:
        if any(entry.picture == picture for entry in self.filmstrip.entries):
            self.show_picture(picture)
        else:
            self._messages.problem(f"{picture} is no longer in this dataset.")

    def step(self, pictures: int) -> None:
        self.filmstrip.go_to(self.filmstrip.currentIndex().row() + pictures)

    def confirm(self) -> None:
        if self.document and (self.document.entry.suggestions or self.document.entry.boxes is None):
            self._edit(lambda document: document.accept(document.entry.suggestions))

    def relabel_selected(self, name: str) -> None:
        if (index := self.canvas.selected) is not None and self.canvas.boxes[index].label != name:
            self._replace(index, self.canvas.boxes[index]._replace(label=name))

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
        if (document := self.document) and (workspace := self._dataset.workspace):
            entry = document.entry
            workspace.add_classes(box.label for box in document.boxes)
            self.canvas.classes = workspace.classes
            self.canvas.set_boxes(document.boxes, entry.suggestions)
            self.fault.setText(f"{entry.xml.name} cannot be edited here, and is left as it is: {entry.fault}")
            self.fault.setVisible(bool(entry.fault))
            self.filmstrip.viewport().update()
            self.edited.emit()

    def _edit(self, change: Callable[[Document], None]) -> None:
        if not (self.document and self._dataset.workspace):
            return
        suggestions = self.document.entry.suggestions
        try:
            change(self.document)
            if suggestions != self.document.entry.suggestions:
                self._dataset.workspace.save_notes()
        except (UserError, OSError) as error:
            self._messages.problem(error)
            self._show_row(self.filmstrip.currentIndex())
        self._show_boxes()

    def _add(self, box: Box) -> None:
        if name := self._class_for_new_box():
            self._edit(lambda document: document.add(box._replace(label=name)))

    def _delete(self) -> None:
        index = 0 if len(self.canvas.boxes) == 1 else self.canvas.selected
        if index is not None:
            self._replace(index, None)
            self.canvas.cancel()

    def _replace(self, index: int, box: Box | None) -> None:
        """Changing a suggestion accepts it."""
        first = self.canvas.first_suggestion
        others = [other for place, other in enumerate(self.canvas.boxes) if first <= place != index]
        if index < first:
            self._edit(lambda document: document.replace({index: box}))
        elif box:
            self._edit(lambda document: document.accept([box], others))
            self.canvas.selected = first
        else:
            self._edit(lambda document: document.resuggest(others))
