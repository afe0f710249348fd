"""Suggested boxes as a grid of crops, to accept in bulk. Beside each is its whole picture, which can show a miss."""

from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QApplication, QDialog, QListWidget, QListWidgetItem, QWidget

from app.widgets.controls import action, button, column, label, plain_tip, row, to_image
from teachcam.boxes import Box
from teachcam.colours import object_colour
from teachcam.dataset.editing.bulk import Verdict
from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.pictures import read_picture
from teachcam.system.progress import ShowProgress

SIDE = 112
MARGIN = 1.4  # a box that cuts the object off looks right without one
TILE = QSize(SIDE + 200, SIDE)  # the crop and the whole picture; both are drawn at twice this
MOST_PICTURES = 200  # at one time


class Crop(NamedTuple):
    entry: Entry
    box: Box
    picture: np.ndarray


def worth_a_glance(entry: Entry) -> bool:
    """A frame that was sent as wrong needs the editor, as crops cannot show what the model missed."""
    return bool(entry.suggestions) and not entry.note.sent_as_wrong


def make_crops(workspace: Workspace, progress: ShowProgress) -> list[Crop]:
    entries = list(filter(worth_a_glance, workspace.entries))[:MOST_PICTURES]
    crops = []
    for entry in progress(entries, len(entries), "Cutting out the suggestions"):
        try:
            picture = read_picture(entry.picture)
        except UserError:  # the editor shows the cause
            continue
        everything, boxes = np.array([(0, 0), picture.shape[1::-1]]), [*(entry.boxes or []), *entry.suggestions]
        whole = _drawn(picture, everything, TILE.width() - SIDE, boxes, workspace.classes)
        for box in entry.suggestions:
            corners = np.reshape(box.xyxy, (2, 2))
            around = corners.mean(axis=0) + MARGIN * (corners - corners.mean(axis=0))
            crop = _drawn(picture, around, SIDE, [box], workspace.classes)
            crops.append(Crop(entry, box, np.hstack([crop, whole])))
    return crops


def _drawn(picture: np.ndarray, region: np.ndarray, width: int, boxes: list[Box], classes: list[str]) -> np.ndarray:
    size = 2 * width, 2 * SIDE
    scale = (size / np.ptp(region, axis=0).clip(1)).min()
    shift = np.divide(size, 2) - region.mean(axis=0) * scale
    part = cv2.warpAffine(picture, np.hstack([np.eye(2) * scale, shift[:, None]]), size)
    for box in boxes:
        start, end = (np.reshape(box.xyxy, (2, 2)) * scale + shift).round().astype(int).tolist()
        cv2.rectangle(part, start, end, object_colour(box.label, classes)[::-1], 3)
    return part


class SuggestionGrid(QDialog):
    def __init__(self, crops: list[Crop], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Suggestions")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(QSize(1060, 620).boundedTo(parent.window().size()))
        self._crops = crops
        self.grid = QListWidget()
        self.grid.setAccessibleName("Suggestions")
        self.grid.setViewMode(QListWidget.ViewMode.IconMode)
        self.grid.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.grid.setMovement(QListWidget.Movement.Static)
        self.grid.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.grid.setIconSize(TILE)
        self.grid.setGridSize(TILE + QSize(16, 30))
        for crop in crops:
            item = QListWidgetItem(QIcon(QPixmap(to_image(crop.picture))), crop.box.label, self.grid)
            item.setToolTip(plain_tip(crop.entry.title))
        self._rejected: frozenset[int] = frozenset()
        self._history: list[frozenset[int]] = []
        self._last_clicked: int | None = None
        self.grid.itemClicked.connect(self._click)
        action(self.grid, "Reject or keep", "Space", lambda: self._click(self.grid.currentItem() or self.grid.item(0)))
        self.undo_button = button("Undo", self._undo)
        action(self, "Undo", "Ctrl+Z", self.undo_button.click)
        self.accept_button = button("", self.accept, "primary")
        self.accept_button.setDefault(True)
        hint = label(
            "Click those that are wrong or loose, or whose picture has an object with no box, or press Space on them. "
            "Shift+click for a range. Their pictures are left for you to finish."
        )
        controls = row(hint, self.undo_button, button("Not now", self.reject), self.accept_button)
        controls.setStretch(0, 1)
        self.setLayout(column(self.grid, controls, margin=12))
        self._show_rejected(self._rejected)

    def verdicts(self) -> dict[Entry, Verdict]:
        verdicts = {crop.entry: Verdict([], []) for crop in self._crops}
        for index, crop in enumerate(self._crops):
            verdict = verdicts[crop.entry]
            (verdict.rejected if index in self._rejected else verdict.accepted).append(crop.box)
        return verdicts

    def _click(self, item: QListWidgetItem) -> None:
        """With Shift, all from the last click to this one become like that one."""
        index, last = self.grid.row(item), self._last_clicked
        self._history.append(self._rejected)
        self._last_clicked = index
        if last is not None and QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier:
            span = set(range(min(index, last), max(index, last) + 1))
            self._show_rejected(self._rejected | span if last in self._rejected else self._rejected - span)
        else:
            self._show_rejected(self._rejected ^ {index})

    def _undo(self) -> None:
        self._last_clicked = None
        self._show_rejected(self._history.pop())

    def _show_rejected(self, rejected: frozenset[int]) -> None:
        for index in rejected ^ self._rejected:
            crop, item = self._crops[index], self.grid.item(index)
            item.setIcon(QPixmap(to_image(crop.picture // 4 if index in rejected else crop.picture)))
            item.setText("✕ rejected" if index in rejected else crop.box.label)
        self._rejected = rejected
        self.undo_button.setEnabled(bool(self._history))
        rest = f", reject {len(rejected)}" if rejected else ""
        self.accept_button.setText(f"Accept {len(self._crops) - len(rejected)}{rest}")
