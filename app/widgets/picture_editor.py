"""Editing the boxes of one picture at a time, by click, drag and LabelImg's keys. Every change is saved at once."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from app.state.app_state import AppState
from app.widgets.click_to_box import ClickToBox
from app.widgets.controls import action, column, label
from app.widgets.editor_canvas import EditorCanvas
from app.widgets.keyboard_pointer import POINT, KeyboardPointer
from teachcam.boxes import Box
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import Entry
from teachcam.errors import UserError
from teachcam.pictures import read_picture

ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
LONG_NUDGE = 10  # pixels, with Shift


class PictureEditor(QWidget):
    edited = Signal()  # also when another picture is shown
    step_wanted = Signal(int)

    def __init__(
        self,
        state: AppState,
        class_for_new_box: Callable[[], str],
        advice_on: Callable[[Entry], str] = lambda _: "",
    ) -> None:
        super().__init__()
        self._dataset, self._messages = state.dataset, state.messages
        self._class_for_new_box, self._advice_on = class_for_new_box, advice_on
        self._documents: dict[Entry, Document] = {}  # kept, so that undo survives a look at another picture
        self.document: Document | None = None
        self.undo_bulk_change: Callable[[], None] | None = None  # what Undo does, until the next edit
        self.canvas, self.fault = EditorCanvas(), label(role="problem")
        self.fault.hide()
        self.parts = column(self.fault, self.canvas, spacing=0)
        self.setLayout(self.parts)
        self._clicker = ClickToBox(state, self, class_for_new_box)
        self._clicker.found.connect(self._change)
        self._clicker.changed.connect(self._show_clicks)
        self.canvas.clicked.connect(self._clicker.begin)
        self.canvas.refined.connect(self._clicker.refine)
        self.canvas.drawn.connect(self._add)
        self.canvas.moved.connect(self._replace)
        self.commands = [
            action(self, "Draw a box", "W", self.canvas.start_drawing),
            action(self, POINT, "K", KeyboardPointer(self.canvas).toggle),
            action(self, "Previous picture", "A", partial(self.step_wanted.emit, -1)),
            action(self, "Next picture", "D", partial(self.step_wanted.emit, 1)),
            action(self, "Delete the selected box", "Del Backspace", self._delete),
            action(self, "Undo", "Ctrl+Z", self.undo),
            action(self, "Redo", "Ctrl+Shift+Z Ctrl+Y", partial(self.edit, Document.redo)),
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

    def show_entry(self, entry: Entry | None, *, is_passing: bool = False) -> None:
        """`is_passing` spares the segmenter a picture that will not be clicked."""
        self.document = self._document_of(entry) if entry else None
        self._clicker.look_at(entry, is_passing=is_passing)
        try:
            self.canvas.set_picture(read_picture(entry.picture) if entry else None)
        except UserError:  # the document has the cause
            self.canvas.set_picture(None)
        self._show_boxes()

    def edit(self, change: Callable[[Document], None]) -> None:
        if self.document:
            self._clicker.finish_object()
            self._change(self.document.entry, change, self.document)

    def undo(self) -> None:
        undo, self.undo_bulk_change = self.undo_bulk_change, None
        if undo:
            undo()
        else:
            self.edit(Document.undo)

    def relabel_selected(self, name: str) -> None:
        if (index := self.canvas.selected) is not None and self.canvas.boxes[index].label != name:
            self._replace(index, self.canvas.boxes[index]._replace(label=name))

    def showEvent(self, event: QShowEvent) -> None:
        self._clicker.look_at(self.document.entry if self.document else None)

    def _forget_history(self) -> None:
        self._documents.clear()
        self.undo_bulk_change = None

    def _document_of(self, entry: Entry) -> Document:
        if entry not in self._documents or self._documents[entry].changed_outside:
            self._documents[entry] = Document(entry)
        return self._documents[entry]

    def _change(self, entry: Entry, change: Callable[[Document], None], as_shown: Document | None = None) -> None:
        """A click's box may arrive when another picture is on show, or its own has been removed."""
        workspace = self._dataset.open_workspace
        if entry not in workspace.entries:
            return
        self.undo_bulk_change, document = None, as_shown or self._document_of(entry)
        if self.document and self.document.entry is entry:
            self.document = document
        try:
            with workspace.editing():
                change(document)
        except (UserError, OSError) as error:
            self._messages.problem(error)
            self.show_entry(self.document.entry if self.document else None)
        self._show_boxes()

    def _show_boxes(self) -> None:
        document = self.document
        self.fault.setVisible(bool(document and document.entry.fault))
        if document:
            entry, workspace = document.entry, self._dataset.open_workspace
            workspace.add_classes(box.label for box in document.boxes)
            self.canvas.classes = workspace.classes
            self.canvas.set_boxes(document.boxes, entry.suggestions)
            self.fault.setText(f"{entry.xml.name} cannot be edited here, and is left as it is: {entry.fault}")
        else:
            self.canvas.set_boxes([], [])
        self._show_clicks()

    def _show_clicks(self) -> None:
        self.canvas.clicks = self._clicker.clicks
        self.canvas.advice = (self._clicker.advice or self._advice_on(self.document.entry)) if self.document else ""
        self.canvas.update()
        if self.document:
            self.edited.emit()

    def _arrow(self, x: int, y: int) -> None:
        if self.canvas.selected is None:
            self.step_wanted.emit(x)
        else:
            self.canvas.nudge(x, y)

    def _add(self, box: Box) -> None:
        if name := self._class_for_new_box():
            self.edit(lambda document: document.add(box._replace(label=name)))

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
            self.edit(lambda document: document.replace({index: box}))
        elif box:
            self.edit(lambda document: document.add(box, instead_of=old))
            self.canvas.selected = first if self.canvas.first_suggestion > first else None
        else:
            self.edit(lambda document: document.decide([], [old]))
