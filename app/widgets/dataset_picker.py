"""Choosing the dataset to work on."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from app.state.current_dataset import CurrentDataset
from app.widgets.controls import button, choice_box, plain_tip, row

NONE_OPEN = "No dataset is open"


class DatasetPicker(QWidget):
    def __init__(self, dataset: CurrentDataset) -> None:
        super().__init__()
        self._dataset = dataset
        self.datasets = choice_box("Dataset", self._refill)
        self.datasets.setMinimumContentsLength(16)
        self.new, self.open = button("New…", dataset.ask_new), button("Open…", dataset.ask_open)
        self.new.setAccessibleName("New dataset")
        self.open.setAccessibleName("Open a dataset")
        self.setLayout(row(self.datasets, self.new, self.open, spacing=6))
        dataset.opened.connect(self._show_current)
        self._show_current()

    def _show_current(self) -> None:
        workspace = self._dataset.workspace
        self.datasets.clear()
        self.datasets.addItem(workspace.root.name if workspace else NONE_OPEN)
        self.datasets.setToolTip(plain_tip(str(workspace.root)) if workspace else "")

    def _refill(self) -> None:
        self._show_current()
        workspace, box = self._dataset.workspace, self.datasets
        box.insertSeparator(1)
        for folder in self._dataset.recent:
            if not (workspace and workspace.root == folder):
                box.addItem(f"{folder.name}  ({folder.parent})", partial(self._dataset.open, folder))
        box.view().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        box.view().setMinimumWidth(min(box.view().sizeHintForColumn(0) + 24, self.window().width() // 2))
