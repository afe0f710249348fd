"""The History view: filters, a chart, totals and the timeline."""

from datetime import date
from functools import partial
from pathlib import Path

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QFileDialog, QWidget

from app.pages.history.chart import BarChart
from app.pages.history.filters import Filters
from app.pages.history.panel import HistoryPanel
from app.pages.history.tables import FOOTAGE_NAMES, Timeline, Totals
from app.pages.history.wording import bar_name, counted, days_name, headline
from app.state.app_state import AppState
from app.state.history import HistoryFile
from app.widgets.controls import ask_save_path, button, column, label, open_in_desktop, row
from teachcam.live.history.export import write_csv
from teachcam.live.history.queries import Bar, Overview, read_entries, read_overview, read_sightings

FIRST_ENTRIES = 200
MAX_ENTRIES = 6400  # all are read again with every change


class HistoryPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._history, self._messages, self._tasks = state.history, state.messages, state.tasks
        self.file = state.history.file
        self.overview: Overview | None = None
        self._most_entries, self._read_on = FIRST_ENTRIES, date.today()
        self._is_reading = self._is_stale = False
        self.filters, self.chart, self.totals, self.timeline = Filters(), BarChart(), Totals(), Timeline()
        self.headline, self.fault, self.extent = label(role="title"), label(role="problem"), label(role="muted")
        self.start_anew = button("Start a new history", state.history.start_anew, tip="The old file is kept")
        self.openers = {
            suffix: button(f"Open the {name}", partial(self._open_footage, suffix))
            for suffix, name in FOOTAGE_NAMES.items()
        }
        self.export = button("Export as CSV…", self._export, tip="All the events that the filters leave")
        self.panel = HistoryPanel(state.history, self._ask_file, lambda: self._show_file(state.history.file.path))
        fault, figures = row(self.fault, self.start_anew), row(self.chart, self.totals)
        below = row(*self.openers.values(), self.extent, self.export)
        main = column(self.filters, fault, self.headline, figures, self.timeline, below, margin=14, spacing=10)
        for layout, stretches in ((fault, [1]), (figures, [1, 1]), (below, [0, 0, 1]), (main, [0, 0, 0, 2, 3])):
            for index, stretch in enumerate(stretches):
                layout.setStretch(index, stretch)
        self.setLayout(row(main, self.panel, spacing=0))

        self.filters.changed.connect(self._read_afresh)
        self.chart.chosen.connect(self._look_into)
        self.timeline.end_reached.connect(self._read_more)
        self.timeline.activated.connect(lambda: self._open_footage(*FOOTAGE_NAMES))
        self.timeline.selectionModel().currentChanged.connect(self._enable)
        self.file.changed.connect(self._read)
        self.file.ticked.connect(self._follow_date)
        self._show(None)

    def open(self, path: Path) -> None:
        """A file that cannot be read leaves the one on show."""
        self._tasks.start(lambda _: read_sightings(path), lambda _: self._show_file(path))

    def showEvent(self, event: QShowEvent) -> None:
        self._history.set_on_show(True)
        self._read()

    def hideEvent(self, event: QHideEvent) -> None:
        self._history.set_on_show(event.spontaneous())  # as when the window is minimised

    def _ask_file(self) -> None:
        kinds = "Histories (*.sqlite *.sqlite3 *.db);;All files (*)"
        if name := QFileDialog.getOpenFileName(self, "Open a history", "", kinds)[0]:
            self.open(Path(name))

    def _show_file(self, path: Path) -> None:
        self.file.changed.disconnect(self._read)
        self.file, self._is_reading = self._history.follow(path), False
        self.file.changed.connect(self._read)
        self.filters.reset("Today" if self.file is self._history.file else "All time")

    def _look_into(self, bar: Bar) -> None:
        self.filters.look_into(bar, bool(self.overview and self.overview.days.step == "hour"))

    def _follow_date(self) -> None:
        if self._read_on != date.today():
            self._read()

    def _read_afresh(self) -> None:
        self._most_entries = FIRST_ENTRIES
        self.timeline.scrollToTop()
        self._read()

    def _read_more(self) -> None:
        if len(self.timeline.rows) == self._most_entries < MAX_ENTRIES:
            self._most_entries *= 2
            self._read()

    def _read(self) -> None:
        """One at a time, and only while it is on show."""
        self._is_stale = True
        if self._is_reading or not self.isVisible():
            return
        self._is_reading, self._is_stale, self._read_on = True, False, date.today()
        query = partial(read_overview, self.file.path, self.filters.selection, self._most_entries)
        self.file.read(query, partial(self._take, self.file))

    def _take(self, file: HistoryFile, overview: Overview | None) -> None:
        if file is self.file:
            self._is_reading = False
            self._show(overview)
            if self._is_stale:
                self._read()

    def _show(self, overview: Overview | None) -> None:
        self.overview, is_own = overview, self.file is self._history.file
        for view in (self.chart, self.totals, self.timeline):
            view.show_overview(overview)
        self.panel.show_file(self.file, self.filters.selection.label)
        failure = self._history.failure if is_own else ""
        self.fault.setText(self.file.fault or failure)
        self.fault.setVisible(bool(self.fault.text()))
        self.start_anew.setVisible(is_own and (self.file.is_refused or bool(failure)))
        self.headline.setText(f"{days_name(overview.days)}: {headline(overview)}" if overview else "")
        self.extent.setText(_extent(overview) if overview else "")
        if overview:
            self.filters.offer(overview.topics)
        self._enable()

    def _footage(self, *suffixes: str) -> list[Path]:
        entry = self.timeline.chosen
        return [path for suffix in suffixes for path in (entry.footage if entry else ()) if path.suffix == suffix]

    def _enable(self) -> None:
        self.export.setEnabled(bool(self.timeline.rows))
        for suffix, opener in self.openers.items():
            opener.setEnabled(bool(self._footage(suffix)))

    def _open_footage(self, *suffixes: str) -> None:
        paths = self._footage(*suffixes)
        if found := next(filter(Path.is_file, paths), None):
            open_in_desktop(found)
        elif paths:
            self._messages.problem(f"{paths[0]} has been moved or deleted.")

    def _export(self) -> None:
        if (overview := self.overview) and (path := ask_save_path(self, "Export the events", "history.csv")):
            entries = read_entries(self.file.path, overview.selection)
            self._tasks.start(
                lambda progress: write_csv(path, progress(entries, overview.entry_count, "Exporting")),
                lambda _: self._messages.notice(f"Saved {path}", path),
                blocking=True,
            )


def _extent(overview: Overview) -> str:
    text, shown = counted(overview.entry_count, None), len(overview.entries)
    if hour := overview.selection.hour:
        text += f" from {bar_name(Bar(*hour, 0), 'hour')}. Click that bar again for the whole day"
    return f"The latest {shown:,} of {text}." if shown < overview.entry_count else f"{text}."
