"""The row of choices above the history: period, object, zone, kind of event and source."""

from collections.abc import Callable, Mapping
from datetime import date

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from app.pages.history.wording import NOUNS, capitalised, days_name, source_names
from app.widgets.controls import button, combo_box, row
from teachcam.dataset.class_match import class_key
from teachcam.live.history.file import IN_VIEW, Topic
from teachcam.live.history.periods import Days
from teachcam.live.history.queries import Bar, Selection

PERIODS: dict[str, Callable[[], Days | None]] = {  # asked each time, so "Today" moves on at midnight
    "Today": lambda: Days.up_to_today(1),
    "Yesterday": lambda: Days.up_to_today(1).shifted(-1),
    "Last 7 days": lambda: Days.up_to_today(7),
    "Last 30 days": lambda: Days.up_to_today(30),
    "All time": lambda: None,
}


class Filters(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._other_days: Days | None = None
        self._hour: tuple[float, float] | None = None
        self.period = combo_box("Period")
        self.period.addItems(list(PERIODS))
        self.earlier, self.later = button("‹", lambda: self._shift(-1)), button("›", lambda: self._shift(1))
        for each, name in ((self.earlier, "Earlier"), (self.later, "Later")):
            each.setAccessibleName(name)
            each.setToolTip(name)
        self.object, self.place = combo_box("Object"), combo_box("Zone or line")
        self.kind, self.source = combo_box("Kind of event"), combo_box("Camera or video")
        firsts = "All objects", "Anywhere", "All events", "All sources"
        self._boxes = self.object, self.place, self.kind, self.source
        for box, first in zip(self._boxes, firsts, strict=True):
            box.addItem(first)
            box.currentIndexChanged.connect(self.changed)
        _refill(self.kind, {kind: capitalised(nouns[1]) for kind, nouns in NOUNS.items()} | {IN_VIEW: "Time in view"})
        self.setLayout(layout := row(self.earlier, self.period, self.later, *self._boxes, spacing=6))
        for box in (self.period, *self._boxes):
            layout.setStretchFactor(box, 3 if box is self.period else 2)
        self.period.currentIndexChanged.connect(self._take_period)

    @property
    def selection(self) -> Selection:
        days = PERIODS.get(self.period.currentText(), lambda: self._other_days)()
        label, place, kind, source = (box.currentData() for box in self._boxes)
        return Selection(days, label, place, source, kind, self._hour)

    def reset(self, period: str) -> None:
        for box in self._boxes:
            box.setCurrentIndex(0)
        self.period.setCurrentText(period)
        self._take_period()

    def offer(self, topics: list[Topic]) -> None:
        labels = {class_key(topic.label): topic.label for topic in topics}
        _refill(self.object, {label: label for _, label in sorted(labels.items()) if label})
        _refill(self.place, {place: place for place in sorted({topic.place for topic in topics}) if place})
        _refill(self.source, source_names(topics))

    def look_into(self, bar: Bar, is_hour: bool) -> None:
        """Choosing an hour again gives the whole day back."""
        if is_hour:
            self._hour = None if self._hour == bar[:2] else bar[:2]
            self.changed.emit()
        else:
            self._show_days(Days(date.fromtimestamp(bar.start), date.fromtimestamp(bar.end - 1)))

    def _shift(self, periods: int) -> None:
        if days := self.selection.days:
            self._show_days(days.shifted(periods))

    def _show_days(self, days: Days) -> None:
        self._other_days = days
        with QSignalBlocker(self.period):
            self.period.removeItem(len(PERIODS))
            name = next((name for name, period in PERIODS.items() if period() == days), days_name(days))
            if name not in PERIODS:
                self.period.addItem(name)
            self.period.setCurrentText(name)
        self._take_period()

    def _take_period(self) -> None:
        self._hour = None
        for each in (self.earlier, self.later):
            each.setEnabled(self.selection.days is not None)
        self.changed.emit()


def _refill(box: QComboBox, titles: Mapping[str, str]) -> None:
    """After its first item. The chosen one stays, also if the history no longer has it."""
    chosen = box.currentData()
    wanted = dict(titles) if chosen is None or chosen in titles else {**titles, chosen: box.currentText()}
    if wanted != {box.itemData(index): box.itemText(index) for index in range(1, box.count())}:
        with QSignalBlocker(box):
            box.model().removeRows(1, box.count() - 1)
            for value, title in wanted.items():
                box.addItem(title, value)
            box.setCurrentIndex(0 if chosen is None else box.findData(chosen))
