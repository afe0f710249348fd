"""Suggested boxes as a grid of crops, to accept in bulk."""

from typing import NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QApplication, QDialog, QListWidget, QListWidgetItem, QWidget

from app.widgets.controls import action, button, column, label, plain_tip, row, to_image
from teachcam.boxes import Box
from teachcam.drawing import class_colour
from teachcam.errors import UserError
from teachcam.labelling.bulk import Verdict
from teachcam.labelling.entry import Entry
from teachcam.labelling.workspace import Workspace
from teachcam.pictures import read_picture
from teachcam.system.progress import ShowProgress

SIDE = 112
MOST_PICTURES = 400  # at one time


class Crop(NamedTuple):
    entry: Entry
    box: Box
    picture: np.ndarray


def worth_a_glance(entry: Entry) -> bool:
    """A frame that was sent as wrong needs the editor, as crops cannot show what the model missed."""
    return bool(entry.note.suggestions) and not entry.note.sent_as_wrong


def make_crops(workspace: Workspace, progress: ShowProgress) -> list[Crop]:
    """With a margin, as a box that cuts the object off looks right without one."""
    entries = list(filter(worth_a_glance, workspace.entries))[:MOST_PICTURES]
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
        self.resize(980, 620)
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
            item.setToolTip(plain_tip(crop.entry.title))
        self._rejected: frozenset[int] = frozenset()
        self._history: list[frozenset[int]] = []
        self._last_clicked: int | None = None
        self.grid.itemClicked.connect(self._click)
        self.undo_button = button("Undo", self._undo)
        action(self, "Undo", "Ctrl+Z", self.undo_button.click)
        self.accept_button = button("", self.accept, "primary")
        self.accept_button.setDefault(True)
        hint = label(
            "Click the wrong or loose ones, and Shift+click for a range. Their pictures are left for you to finish."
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
