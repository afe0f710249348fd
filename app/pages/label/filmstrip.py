"""A row of thumbnails with each picture's state. Only those on show are ever read."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from app.widgets.controls import plain_tip, to_image
from app.widgets.theme import ACCENT, STAGE
from teachcam.dataset.editing.entry import Entry, State
from teachcam.errors import UserError
from teachcam.pictures import read_shrunk

CELL = QSize(124, 92)
STATE_COLOURS = {
    State.UNLABELLED: "#5d6675",
    State.SUGGESTED: "#b45309",
    State.PARTLY_LABELLED: "#7e22ce",
    State.LABELLED: "#047857",
    State.EMPTY: "#1d4ed8",
    State.DAMAGED: "#b42318",
}
Index = QModelIndex | QPersistentModelIndex


@lru_cache(maxsize=200)
def _thumbnail(path: Path) -> QImage:
    try:
        return to_image(read_shrunk(path, 2 * CELL.width()))
    except UserError:
        return QImage()


class _Entries(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.entries)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        name = self.entries[index.row()].title
        return {Qt.ItemDataRole.DisplayRole: name, Qt.ItemDataRole.ToolTipRole: plain_tip(name)}.get(role)  # type: ignore[call-overload]


class _Cell(QStyledItemDelegate):
    def __init__(self, model: _Entries) -> None:
        super().__init__(model)
        self._model = model

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return CELL

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, cell = self._model.entries[index.row()], option.rect.adjusted(4, 4, -4, -4)
        image, picture_area = _thumbnail(entry.picture), cell.adjusted(0, 0, 0, -18)
        target = QRect(
            picture_area.topLeft(), image.size().scaled(picture_area.size(), Qt.AspectRatioMode.KeepAspectRatio)
        )
        target.moveCenter(picture_area.center())
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.fillRect(picture_area, STAGE)
        painter.drawImage(target, image)
        tag = cell.adjusted(0, cell.height() - 18, 0, 0)
        painter.fillRect(tag, QColor(STATE_COLOURS[entry.state]))
        painter.setPen(QColor("white"))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, entry.state.value)
        if entry.note.sent_as_wrong:
            badge = QRect(cell.left(), cell.top(), cell.width(), 18)
            painter.fillRect(badge, QColor(STATE_COLOURS[State.DAMAGED]))
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, "sent as wrong")
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(QColor(ACCENT), 4))
            painter.drawRect(cell.adjusted(-1, -1, 1, 1))
        painter.restore()


class Filmstrip(QListView):
    def __init__(self) -> None:
        super().__init__()
        self._model = _Entries()
        self.setModel(self._model)
        self.setItemDelegate(_Cell(self._model))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setUniformItemSizes(True)
        self.setAccessibleName("Pictures")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(CELL.height() + 20)

    @property
    def entries(self) -> list[Entry]:
        return self._model.entries

    def set_entries(self, entries: list[Entry]) -> None:
        self._model.beginResetModel()
        self._model.entries = list(entries)
        self._model.endResetModel()

    def go_to(self, row: int) -> None:
        if 0 <= row < len(self.entries):
            self.setCurrentIndex(self._model.index(row))
            self.scrollTo(self.currentIndex(), QListView.ScrollHint.PositionAtCenter)
