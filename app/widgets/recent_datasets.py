"""The datasets that were opened last, as a menu."""

from functools import partial

from PySide6.QtWidgets import QMenu, QPushButton

from app.state.current_dataset import CurrentDataset


def fill_with_recent_datasets(menu: QMenu, dataset: CurrentDataset) -> None:
    menu.clear()
    for folder in dataset.recent:
        menu.addAction(f"{folder.name}  ({folder.parent})".replace("&", "&&"), partial(dataset.open, folder))
    if menu.isEmpty():
        menu.addAction("None yet").setEnabled(False)


def recent_datasets_button(dataset: CurrentDataset) -> QPushButton:
    button = QPushButton("Recent")
    button.setMenu(menu := QMenu(button))
    menu.aboutToShow.connect(partial(fill_with_recent_datasets, menu, dataset))
    return button
