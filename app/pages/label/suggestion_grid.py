"""Suggested boxes as a grid of crops, to accept in bulk."""

from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QWidget

from app.widgets.controls import button, column, label, plain_tip, row, to_image
from teachcam.boxes import Box
from teachcam.drawing import class_colour
from teachcam.errors import UserError
from teachcam.labelling.workspace import Entry, Workspace
from teachcam.pictures import read_picture
from teachcam.system.progress import ShowProgress

SIDE = 112
MOST_PICTURES = 400  # at one time


class Crop(NamedTuple):
    entry: Entry
    box: Box
    picture: np.ndarray


def make_crops(workspace: Workspace, progress: ShowProgress) -> list[Crop]:
    """With a margin, as a box that cuts the object off looks right without one."""
    entries = [entry for entry in workspace.entries if entry.suggestions][:MOST_PICTURES]
    crops = []
    for entry in progress(entries, len(entries), "Cutting out the suggestions"):
        try:
            picture = read_picture(entry.picture)
        except UserError:  # the editor shows the cause
            continue
        for box in entry.suggestions:
            corners = np.array(box.xyxy).reshape(2, 2)
            scale = 2 * SIDE / (1.4 * max(1, np.ptp(corners, axis=0).max()))
            shift = SIDE - corners.mean(axis=0) * scale
            crop = cv2.warpAffine(picture, np.hstack([np.eye(2) * scale, shift[:, None]]), (2 * SIDE, 2 * SIDE))
            start, end = (corners * scale + shift).round().astype(int).tolist()
            cv2.rectangle(crop, start, end, class_colour([*workspace.classes, box.label].index(box.label))[::-1], 3)
            crops.append(Crop(entry, box, crop))
    return crops


class SuggestionGrid(QDialog):
    def __init__(self, crops: list[Crop], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Suggestions")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(980, 660)
        self._crops = crops
        self.grid = QListWidget()
        self.grid.setViewMode(QListWidget.ViewMode.IconMode)
        self.grid.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.grid.setMovement(QListWidget.Movement.Static)
        self.grid.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.grid.setIconSize(QSize(SIDE, SIDE))
        self.grid.setGridSize(QSize(SIDE + 16, SIDE + 30))
        for crop in crops:
            item = QListWidgetItem(QIcon(QPixmap(to_image(crop.picture))), crop.box.label, self.grid)
            item.setToolTip(plain_tip(crop.entry.picture.name))
        self._rejected: set[int] = set()
        self.grid.itemClicked.connect(self._toggle)
        self.accept_button = button("", self.accept, "primary")
        self.accept_button.setDefault(True)
        hint = label("Click the ones that are wrong or loose. Their pictures are left for you to label.", wrap=False)
        self.setLayout(
            column(self.grid, row(hint, None, button("Not now", self.reject), self.accept_button), margin=12)
        )
        self._count()

    def choices(self) -> dict[Entry, list[Box]]:
        """For every picture on show, the boxes to accept.

        None where one was rejected: it may be a loose box on a real object, which must not become background.
        """
        spoiled = {self._crops[index].entry for index in self._rejected}
        accepted: dict[Entry, list[Box]] = {crop.entry: [] for crop in self._crops}
        for crop in self._crops:
            if crop.entry not in spoiled:
                accepted[crop.entry].append(crop.box)
        return accepted

    def _toggle(self, item: QListWidgetItem) -> None:
        index = self.grid.row(item)
        self._rejected ^= {index}
        crop, is_rejected = self._crops[index], index in self._rejected
        item.setIcon(QPixmap(to_image(crop.picture // 4 if is_rejected else crop.picture)))
        item.setText("✕ rejected" if is_rejected else crop.box.label)
        self._count()

    def _count(self) -> None:
        accepted = sum(map(len, self.choices().values()))
        dropped = f", drop {len(self._crops) - accepted}" if self._rejected else ""
        self.accept_button.setText(f"Accept {accepted}{dropped}")
