"""Zones, lines and their counts."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QApplication, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from app.state.app_state import AppState
from app.state.watch_command import caveats, watch_command
from app.widgets.controls import ask_save_path, button, column, plain_tip, row, set_quietly
from app.widgets.region_editor import RegionEditor
from teachcam.live.events import Count, counts_as_csv
from teachcam.live.regions import Line, Zone
from teachcam.system.files import write_atomically
from teachcam.system.quoting import shell_line

COLUMN_TIPS = ("How many are there", "Appearances, entries or crossings", "Disappearances, or exits from the zone")


class CountTab(QWidget):
    def __init__(self, state: AppState, editor: RegionEditor) -> None:
        super().__init__()
        self._live, self._regions, self._messages, self._editor = state.live, state.live.regions, state.messages, editor
        self._shown: tuple[Count, ...] = ()
        self.draw_zone = button("Draw a zone", lambda: self._toggle(Zone), tip="Counts what is in it, and what enters")
        self.draw_line = button("Draw a line", lambda: self._toggle(Line), tip="Counts what crosses it, each way")
        for each in (self.draw_zone, self.draw_line):
            each.setCheckable(True)
        self.table = QTreeWidget()
        self.table.setHeaderLabels(["", "Now", "Total", "Exits"])
        for number, meaning in enumerate(COLUMN_TIPS, 1):
            self.table.headerItem().setToolTip(number, meaning)
        self.table.setRootIsDecorated(False)
        self.table.setItemsExpandable(False)
        self.table.setIndentation(12)
        self.table.setAccessibleName("Counts")
        self.table.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.itemDoubleClicked.connect(self._start_renaming)
        self.table.itemChanged.connect(self._rename, Qt.ConnectionType.QueuedConnection)  # as it rebuilds the table
        self.table.currentItemChanged.connect(self._enable)
        self.rename = button("Rename", self._start_renaming)
        self.remove = button("Remove", self._remove)
        self.copy = button("Copy", self._copy, tip="Copy a teachcam watch command that counts as this window does")
        self.reset = button("Reset totals", self._regions.reset_totals)
        self.save = button("Save as CSV…", self._ask_save)
        rows = row(self.rename, self.remove, self.copy), row(self.reset, self.save)
        self.setLayout(column(row(self.draw_zone, self.draw_line), self.table, *rows))
        editor.drawing_changed.connect(self._enable)
        self._regions.changed.connect(self._rebuild)
        self._live.ticked.connect(self._tick)
        self._rebuild()

    @property
    def _counts(self) -> tuple[Count, ...]:
        return self._live.result.counts if self._live.result else ()

    @property
    def _chosen(self) -> QTreeWidgetItem | None:
        """The row of a zone or line, also if one of its classes is selected."""
        item = self.table.currentItem()
        place = item and (item.parent() or item)
        return place if place and self.table.indexOfTopLevelItem(place) > 0 else None

    def _region_of(self, place: QTreeWidgetItem) -> Zone | Line:
        return self._regions.all[self.table.indexOfTopLevelItem(place) - 1]

    def _toggle(self, kind: type[Zone | Line]) -> None:
        self._editor.draw(None if self._editor.drawing is kind else kind)

    def _enable(self) -> None:
        set_quietly(self.draw_zone, self._editor.drawing is Zone)
        set_quietly(self.draw_line, self._editor.drawing is Line)
        for each in (self.rename, self.remove):
            each.setEnabled(self._chosen is not None)

    def _rebuild(self) -> None:
        with QSignalBlocker(self.table):
            self.table.clear()
            for name in ("Whole picture", *(region.name for region in self._regions.all)):
                place = QTreeWidgetItem(self.table, [name])
                place.setFlags(place.flags() | Qt.ItemFlag.ItemIsEditable)
                place.setExpanded(True)
                place.setFirstColumnSpanned(True)
                font = place.font(0)
                font.setBold(True)
                place.setFont(0, font)
        self._show_counts()
        self._enable()

    def _tick(self) -> None:
        if self.isVisible() and self._counts != self._shown:
            self._show_counts()

    def _show_counts(self) -> None:
        """Rows are changed in place, which keeps the selection and a name that is being typed."""
        self._shown = self._counts
        with QSignalBlocker(self.table):
            for index, where in enumerate(("", *(region.name for region in self._regions.all))):
                place, counts = self.table.topLevelItem(index), [each for each in self._shown if each.where == where]
                assert place is not None
                while place.childCount() > len(counts):
                    place.takeChild(len(counts))
                for number, count in enumerate(counts):
                    item = place.child(number) or QTreeWidgetItem(place)
                    title = f"{count.label}, {count.direction}" if count.direction else count.label
                    for column_number, text in enumerate((title, count.now, count.total, count.exits)):
                        item.setText(column_number, "" if text is None else str(text))
                    item.setToolTip(0, plain_tip(title))

    def _start_renaming(self) -> None:
        if place := self._chosen:
            self.table.editItem(place)

    def _rename(self) -> None:
        for index, region in enumerate(self._regions.all, 1):
            if (place := self.table.topLevelItem(index)) and place.text(0) != region.name:
                self._regions.change(region, place.text(0).strip(), region.points)
                return

    def _remove(self) -> None:
        if place := self._chosen:
            self._regions.remove(self._region_of(place))

    def _copy(self) -> None:
        QApplication.clipboard().setText(shell_line(*watch_command(self._live)))
        self._messages.notice(" ".join(["The command is on the clipboard.", *caveats(self._live)]))

    def _ask_save(self) -> None:
        counts = self._counts
        if path := ask_save_path(self, "Save the counts", "counts.csv"):
            self.save_counts(path, counts)

    def save_counts(self, path: Path, counts: tuple[Count, ...]) -> None:
        try:
            write_atomically(path, counts_as_csv(counts))
            self._messages.notice(f"Saved {path}", path)
        except OSError as error:
            self._messages.problem(error)
