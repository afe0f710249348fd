"""The timeline of events, and the totals of each object in each place."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QPoint, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeView

from app.pages.history.wording import capitalised, duration, happening, source_names, times
from app.widgets.controls import clock, plain_tip
from app.widgets.last_seen import day_name
from teachcam.live.history.queries import Entry, Overview

FOOTAGE_NAMES = {".mp4": "clip", ".jpg": "snapshot"}
_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_TOP = QModelIndex()


class _Rows(QAbstractTableModel):
    def __init__(self, headers: Sequence[str]) -> None:
        super().__init__()
        self.headers = headers
        self.rows: list[tuple[str, ...]] = []

    def rowCount(self, parent: _Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: _Index = _TOP) -> int:
        return len(self.headers)

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        text = self.rows[index.row()][index.column()]
        return text if role == _Role.DisplayRole else plain_tip(text) if role == _Role.ToolTipRole and text else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        return self.headers[section] if role == _Role.DisplayRole else None


class _Table(QTreeView):
    def __init__(self, name: str, headers: Sequence[str]) -> None:
        super().__init__(rootIsDecorated=False, uniformRowHeights=True, allColumnsShowFocus=True)
        self.setAccessibleName(name)
        self._model = _Rows(headers)
        self._keys: list[object] = []
        self.setModel(self._model)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self.header().setResizeContentsPrecision(0)  # only the rows on show

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return self._model.rows

    def _fill(self, rows: dict[Any, tuple[str, ...]]) -> None:
        """By keys, through which the chosen row stays chosen and the list stays where it was scrolled to."""
        if list(rows.values()) == self.rows and list(rows) == self._keys:
            return
        current, top = self.currentIndex().row(), self.indexAt(QPoint(1, 1)).row()
        current_key, top_key = self._keys[current] if current >= 0 else None, self._keys[top] if top > 0 else None
        self._model.beginResetModel()
        self._keys, self._model.rows = list(rows), list(rows.values())
        self._model.endResetModel()
        if current_key in rows:
            self.setCurrentIndex(self._model.index(self._keys.index(current_key), 0))
        top = self._keys.index(top_key) if top_key in rows else 0
        self.scrollTo(self._model.index(top, 0), QTreeView.ScrollHint.PositionAtTop)
        for number in range(len(self._model.headers) - 1):
            wanted = max(self.sizeHintForColumn(number), self.header().sectionSizeHint(number))
            self.setColumnWidth(number, min(wanted + 14, self.width() * 2 // 5))


class Timeline(_Table):
    end_reached = Signal()

    def __init__(self) -> None:
        super().__init__("Timeline", ("When", "Object", "What happened", "Saved", "Source"))
        self._entries: list[Entry] = []
        self.verticalScrollBar().valueChanged.connect(self._follow_scrolling)

    @property
    def chosen(self) -> Entry | None:
        return self._entries[self.currentIndex().row()] if self.currentIndex().isValid() else None

    def show_overview(self, overview: Overview | None) -> None:
        self._entries = overview.entries if overview else []
        names = source_names(overview.topics) if overview else {}
        self._fill({entry.id: _cells(entry, names[entry.topic.source_key]) for entry in self._entries})

    def _follow_scrolling(self, position: int) -> None:
        if 0 < position == self.verticalScrollBar().maximum():
            self.end_reached.emit()


def _cells(entry: Entry, source: str) -> tuple[str, ...]:
    moment = datetime.fromtimestamp(entry.time)
    saved = ", ".join(sorted({FOOTAGE_NAMES[path.suffix] for path in entry.footage}))
    return (
        f"{capitalised(day_name(moment.date()))}, {moment:%H:%M:%S}",
        entry.topic.label,
        happening(entry.topic),
        capitalised(saved),
        source if entry.position is None else f"{source} at {clock(entry.position)}",
    )


class Totals(_Table):
    def __init__(self) -> None:
        super().__init__("Totals", ("Object", "Where", "Times", "In view", "Source"))

    def show_overview(self, overview: Overview | None) -> None:
        totals, names = (overview.totals, source_names(overview.topics)) if overview else ([], {})
        self.setColumnHidden(4, len({total.source_key for total in totals}) < 2)
        self._fill(
            {
                (total.label, total.place, total.source_key): (
                    total.label,
                    total.place or "Whole picture",
                    times(total),
                    duration(total.seconds_in_view) if total.seconds_in_view else "",
                    names[total.source_key],
                )
                for total in totals
            }
        )
