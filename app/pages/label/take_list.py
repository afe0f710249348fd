"""A dataset's takes, to go to, to mark as background or to remove."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from app.state.current_dataset import CurrentDataset
from app.widgets.controls import button, column, confirm, row
from teachcam.dataset.editing.bulk import mark_as_background
from teachcam.dataset.editing.entry import Entry
from teachcam.labelling.hints import states_in_words


def ask_to_remove(parent: QWidget, dataset: CurrentDataset, pictures: list[Entry]) -> None:
    question = f"Move these {len(pictures)} pictures out of the dataset? Undo does not bring them back."
    if pictures and confirm(parent, "Remove takes", question):
        dataset.remove(pictures)


class TakeList(QDialog):
    take_wanted = Signal(object)  # the Path of its first picture

    def __init__(self, dataset: CurrentDataset, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Takes")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(720, 420)
        self._dataset = dataset
        self._takes: list[list[Entry]] = []
        self.list = QTreeWidget()
        self.list.setAccessibleName("Takes")
        self.list.setRootIsDecorated(False)
        self.list.setHeaderLabels(["First picture", "Pictures", "Of which"])
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.list.itemDoubleClicked.connect(self._go)
        self.remove = button("Remove…", lambda: ask_to_remove(self, dataset, self._selected()))
        self.background = button("Mark as background…", self._ask_background)
        self.go = button("Go to it", self._go, "primary")
        self.go.setDefault(True)
        buttons = row(self.remove, self.background, None, button("Close", self.reject), self.go)
        self.setLayout(column(self.list, buttons, margin=12))
        dataset.changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        self.list.clear()
        self._takes = self._dataset.open_workspace.takes()
        items = [
            QTreeWidgetItem(self.list, [take[0].title, str(len(take)), states_in_words(take)]) for take in self._takes
        ]
        if items:
            self.list.setCurrentItem(items[0])

    def _selected(self) -> list[Entry]:
        return [entry for index in self.list.selectionModel().selectedRows() for entry in self._takes[index.row()]]

    def _ask_background(self) -> None:
        pictures = self._selected()
        if pictures and confirm(self, "Background", f"Is no object visible in any of these {len(pictures)} pictures?"):
            self._dataset.change_in_bulk(partial(mark_as_background, self._dataset.open_workspace, pictures))

    def _go(self) -> None:
        if pictures := self._selected():
            self.take_wanted.emit(pictures[0].picture)
            self.accept()
