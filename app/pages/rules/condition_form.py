"""The first half of a rule's sentence, as a row of choices."""

from collections.abc import Iterable

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QSpinBox, QWidget

from app.pages.rules.wording import COUNT_VERBS, EVENT_VERBS, UNITS, WAYS, all_objects, count_verb, in_units
from app.state.live_feed import LiveFeed
from app.widgets.controls import column, combo_box, label, row
from teachcam.live.events import NEEDED_REGIONS
from teachcam.live.regions import Line
from teachcam.live.rules.rule import MAX_COUNT, MAX_SECONDS, CameraLost, Condition, Happens, Numbers

CAMERA = "\0"  # in place of a label, as no class is called that
_EVENTS = {words: kind for kind, words in EVENT_VERBS.items()}


def word_box(name: str, letters: int) -> QComboBox:
    box = combo_box(name)
    box.setMinimumContentsLength(letters)
    return box


def _offer(box: QComboBox, choices: Iterable[tuple[str, str]], chosen: str) -> None:
    """Each is a value and its words. What is chosen stays on offer, so that no rule changes behind the user's back."""
    words = dict(choices)
    with QSignalBlocker(box):
        box.clear()
        for value, text in (words | {chosen: words.get(chosen, chosen)}).items():
            box.addItem(text, value)
        box.setCurrentIndex(box.findData(chosen))


class _NumberBox(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return super().textFromValue(value).removesuffix(f"{self.locale().decimalPoint()}0")


class Duration(QWidget):
    changed = Signal()

    def __init__(self, name: str, seconds: float) -> None:
        super().__init__()
        self.number, self.unit = _NumberBox(decimals=1, maximum=MAX_SECONDS // 3600), word_box(f"{name}: unit", 6)
        self.number.setAccessibleName(name)
        self.unit.addItems(list(UNITS))
        number, unit = in_units(seconds)
        self.number.setValue(number)
        self.unit.setCurrentText(unit)
        self.number.valueChanged.connect(self.changed)
        self.unit.currentIndexChanged.connect(self.changed)
        self.setLayout(row(self.number, self.unit))

    @property
    def seconds(self) -> float:
        return round(self.number.value() * UNITS[self.unit.currentText()], 1)


class ConditionForm(QWidget):
    changed = Signal()

    def __init__(self, live: LiveFeed, when: Condition) -> None:
        super().__init__()
        self._live = live
        self.subject, self.verb = word_box("Object", 14), word_box("What it does", 14)
        self.number = QSpinBox(maximum=MAX_COUNT, value=1)
        self.number.setAccessibleName("How many")
        self.place, self.direction = word_box("Zone or line", 14), word_box("Direction", 10)
        self.lasting = Duration("For how long", 0 if isinstance(when, Happens) else when.seconds)
        self._is_lost, self._for = label("is lost", wrap=False), label("for", wrap=False)
        self._at = label(wrap=False)
        self.verb.addItems([*COUNT_VERBS, *_EVENTS])
        self.verb.setMaxVisibleItems(self.verb.count())
        if isinstance(when, Numbers):
            verb, number = count_verb(when)
            self.verb.setCurrentText(verb)
            self.number.setValue(number)
        elif isinstance(when, Happens):
            self.verb.setCurrentText(EVENT_VERBS[when.event])
        first = row(self.subject, self._is_lost, self.verb, self.number, None)
        self.setLayout(column(first, row(self._at, self.place, self.direction, self._for, self.lasting, None)))
        self._show(when)
        for box in (self.subject, self.verb, self.place, self.direction):
            box.currentIndexChanged.connect(self._follow_choice)
        self.number.valueChanged.connect(self.changed)
        self.lasting.changed.connect(self.changed)
        for change in (live.regions.changed, live.model_changed):
            change.connect(self._refresh)

    @property
    def condition(self) -> Condition:
        subject, words, where = self.subject.currentData(), self.verb.currentText(), self.place.currentData() or ""
        if subject == CAMERA:
            return CameraLost(self.lasting.seconds)
        if kind := _EVENTS.get(words):
            direction = self.direction.currentData() if kind == "cross" else ""
            return Happens(kind, subject, where if kind in NEEDED_REGIONS else "", direction)
        verb = COUNT_VERBS[words]
        number = self.number.value() if verb.number is None else verb.number
        least, most = number if verb.is_least else 0, number if verb.is_most else None
        return Numbers(least, most, subject, where, self.lasting.seconds)

    @property
    def _region_kind(self) -> str:
        return "line" if _EVENTS.get(self.verb.currentText()) == "cross" else "zone"

    def _follow_choice(self) -> None:
        if self._region_kind != self._offered_kind:
            _offer(self.place, [], "")
        self._refresh()

    def _refresh(self) -> None:
        self._show(self.condition)
        self.changed.emit()

    def _show(self, when: Condition) -> None:
        tuning, kind = self._live.pipeline.tuning, self._region_kind
        subjects = [*((name, name) for name in tuning.names), ("", all_objects(when)), (CAMERA, "the camera")]
        _offer(self.subject, subjects, CAMERA if isinstance(when, CameraLost) else when.label)
        where = "" if isinstance(when, CameraLost) else when.where
        regions = [region for region in tuning.regions if region.kind == kind]
        anywhere = f"any {kind}" if isinstance(when, Happens) else "the whole picture"
        _offer(self.place, [("", anywhere), *((region.name, region.name) for region in regions)], where)
        self._offered_kind = kind
        lines = [line for line in regions if isinstance(line, Line) and where in ("", line.name)]
        ways = ["", *(way for line in lines for way in line.directions)]
        direction = when.direction if isinstance(when, Happens) else ""
        _offer(self.direction, ((way, WAYS[way]) for way in ways), direction)

        is_count, is_event = isinstance(when, Numbers), isinstance(when, Happens)
        has_place = is_count or (isinstance(when, Happens) and when.event in NEEDED_REGIONS)
        self._at.setText("namely" if is_event else "from" if self.verb.currentText() == "is missing" else "in")
        for widget, is_shown in (
            (self._is_lost, not (is_count or is_event)),
            (self.verb, is_count or is_event),
            (self.number, is_count and COUNT_VERBS[self.verb.currentText()].number is None),
            (self._at, has_place),
            (self.place, has_place),
            (self.direction, is_event and kind == "line"),
            (self._for, not is_event),
            (self.lasting, not is_event),
        ):
            widget.setVisible(is_shown)
