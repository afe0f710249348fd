"""The Label page's editor: the picture editor, with a filmstrip of the whole dataset."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QModelIndex

from app.pages.label.filmstrip import Filmstrip
from app.state.app_state import AppState
from app.widgets.controls import action
from app.widgets.picture_editor import PictureEditor
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import Entry
from teachcam.labelling.hints import what_is_left


class Editor(PictureEditor):
    def __init__(self, state: AppState, class_for_new_box: Callable[[], str]) -> None:
        super().__init__(state, class_for_new_box, what_is_left)
        self.filmstrip = Filmstrip()
        self.parts.addWidget(self.filmstrip)
        self.commands.append(action(self, "This picture is complete", "Space", partial(self.edit, Document.confirm)))
        self.filmstrip.selectionModel().currentChanged.connect(self._show_row)
        self.step_wanted.connect(self._step)
        self.edited.connect(self.filmstrip.viewport().update)
        self._dataset.changed.connect(self.reload)
        self._dataset.picture_wanted.connect(self._show_wanted)

    def reload(self) -> None:
        """Stays on its picture, or on the place where that was."""
        earlier, place = self.filmstrip.entries, self.filmstrip.currentIndex().row()
        entries = self._dataset.open_workspace.entries
        self.filmstrip.set_entries(entries)
        self.show_entry(None)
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

    def _step(self, pictures: int) -> None:
        self.filmstrip.go_to(self.filmstrip.currentIndex().row() + pictures)

    def _show_wanted(self, picture: Path) -> None:
        if not self.go_to_next(lambda entry: entry.picture == picture):
            self._messages.problem(f"{picture} is no longer in this dataset.")

    def _show_row(self, index: QModelIndex) -> None:
        if index.isValid():
            self.show_entry(self.filmstrip.entries[index.row()])
