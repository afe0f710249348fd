"""A dataset's classes with their counts of boxes, and adding, renaming and deleting them."""

from collections import Counter
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QInputDialog, QListWidget, QListWidgetItem, QWidget

from app.state.app_state import AppState
from app.widgets.controls import button, column, confirm, row, swatch
from teachcam.colours import pass_colour_on
from teachcam.dataset.editing import bulk
from teachcam.dataset.formats.record import LabelError, class_name
from teachcam.errors import UserError


class ClassList(QWidget):
    clicked = Signal()
    chosen = Signal(str)

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._dataset, self._messages = state.dataset, state.messages
        self._names: list[str] = []
        self.list = QListWidget()
        self.list.setFixedHeight(86)
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.list.setAccessibleName("Classes")
        self.list.currentRowChanged.connect(self._follow_keys)
        self.list.itemClicked.connect(self._click)
        self.rename = button("Rename…", self._ask_rename, tip="Another class's name merges the two")
        self.delete = button("Delete…", self._ask_delete)
        self.setLayout(column(self.list, row(button("Add…", self.ask_new), self.rename, self.delete, spacing=6)))

    @property
    def current(self) -> str:
        return self._names[self.list.currentRow()] if self._names else ""

    def refresh(self, current: str = "") -> None:
        workspace, current = self._dataset.open_workspace, current or self.current
        counts = Counter(box.label for entry in workspace.entries for box in entry.boxes or [])
        self._names = workspace.classes
        with QSignalBlocker(self.list):
            self.list.clear()
            for number, name in enumerate(self._names, 1):
                QListWidgetItem(swatch(name, self._names), f"{number}   {name}  ({counts[name]})", self.list)
            self.list.setCurrentRow(self._names.index(current) if current in self._names else 0)
        for control in (self.rename, self.delete):
            control.setEnabled(bool(self._names))

    def choose(self, index: int) -> None:
        if index < len(self._names):
            self.list.setCurrentRow(index)
            self.chosen.emit(self.current)

    def ask_new(self) -> str:
        workspace = self._dataset.open_workspace
        if name := self._ask_name("What is the object called?"):
            name = workspace.class_spelled_like(name) or name
            workspace.add_classes([name])
            try:
                workspace.save_notes()
            except (UserError, OSError) as error:
                self._messages.problem(error)
            self.refresh(name)
        return name

    def _click(self, item: QListWidgetItem) -> None:
        self.choose(self.list.row(item))
        self.clicked.emit()

    def _follow_keys(self, index: int) -> None:
        if self.list.hasFocus() and index >= 0:
            self.chosen.emit(self.current)

    def _ask_name(self, prompt: str, text: str = "") -> str:
        name, confirmed = QInputDialog.getText(self, "Class", prompt, text=text)
        try:
            return class_name(name) if confirmed and name.strip() else ""
        except LabelError as error:
            self._messages.problem(error)
            return ""

    def _ask_rename(self) -> None:
        old = self.current
        new = self._ask_name("New name, in every label file. Another class's name merges the two.", old)
        if new and new != old:
            if not self._dataset.open_workspace.class_spelled_like(new):
                pass_colour_on(old, new)
            self._dataset.change_in_bulk(partial(bulk.rename_class, self._dataset.open_workspace, old, new))

    def _ask_delete(self) -> None:
        name, workspace = self.current, self._dataset.open_workspace
        question = (
            f'Delete the class "{name}" and all its boxes? Pictures with no other box become unlabelled. '
            f"Copies of the changed label files go to {workspace.removed_folder}."
        )
        if confirm(self, "Delete a class", question):
            self._dataset.change_in_bulk(partial(bulk.delete_class, workspace, name))
