"""From results to what the history keeps: events, time in view, and where each object was last seen."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from teachcam.live.capture import Capture
from teachcam.live.events import KINDS, Event
from teachcam.live.frames import Frame, Result
from teachcam.live.history.file import IN_VIEW, QUARTER_SECONDS, Topic
from teachcam.live.sources.base import Recorded, Source

MAX_GAP_SECONDS = 5.0  # between two frames. Nobody knows what was in view during a longer one.
REPORT_SECONDS = 5.0  # how often the history hears of an object that stays in view
PICTURE_LAG_SECONDS = 0.5  # the last boxes of an object that goes are the tracker's guesses, with nothing in them
SLACK_SECONDS = 0.01  # a frame's time is worked out anew for each event and output
_LEAVING = "exit", "disappear"


class Occurrence(NamedTuple):
    topic: Topic
    time: float  # seconds since 1970: for a video, when it was watched
    position: float | None  # seconds into a video
    track: int | None


class Sighting(NamedTuple):
    time: float
    position: float | None
    zones: tuple[str, ...]
    is_in_view: bool
    shown_in: Result


class Footage(NamedTuple):
    """A clip or snapshot, with the first and last `Event.time` that it shows."""

    source_key: str
    first: float
    last: float
    path: Path


@dataclass
class News:
    """What is not in the file yet."""

    occurrences: list[Occurrence] = field(default_factory=list)
    seconds_in_view: dict[tuple[Topic, int], float] = field(default_factory=lambda: defaultdict(float))  # by quarter
    sightings: dict[Topic, Sighting] = field(default_factory=dict)  # the latest comes last
    footage: list[Footage] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.occurrences or self.sightings or self.footage)  # time in view waits for one of these

    def add_sighting(self, topic: Topic, sighting: Sighting) -> None:
        self.sightings.pop(topic, None)
        self.sightings[topic] = sighting

    def add(self, later: "News") -> None:
        self.occurrences += later.occurrences
        self.footage += later.footage
        for key, seconds in later.seconds_in_view.items():
            self.seconds_in_view[key] += seconds
        for topic, sighting in later.sightings.items():
            self.add_sighting(topic, sighting)

    def since(self, moment: float) -> "News":
        occurrences = [each for each in self.occurrences if each.time >= moment]
        sightings = {topic: each for topic, each in self.sightings.items() if each.time >= moment}
        return News(occurrences, sightings=sightings, footage=self.footage if occurrences else [])


@dataclass
class _Stay:
    """One class, for as long as it is in view."""

    sighting: Sighting
    next_picture: Result
    reported: float = -math.inf


class _Switch(NamedTuple):
    """The moment at which the source was changed, on three clocks."""

    earlier_key: str
    earlier_time: float
    time: float
    captured: float

    @property
    def time_now(self) -> float:
        """On the new source's clock, unless that is a video which was paused or sought in."""
        return self.time + time.perf_counter() - self.captured


class Observer:
    def __init__(self, source: Callable[[], Source | None], kinds: Iterable[str] = KINDS) -> None:
        """`source` gives the one in use, for what comes with no pipeline's frame. Only `kinds` of events are kept."""
        self.news = News()
        self.appearances: dict[int, Event] = {}  # of the objects in view, by id
        self._current_source, self._kinds = source, frozenset(kinds)
        self._source = _names_of(None)
        self._switch: _Switch | None = None
        self._last: Frame | None = None
        self._seen_at: dict[tuple[str, str], float] = {}  # on the frames' clock, by class and zone
        self._stays: dict[Topic, _Stay] = {}

    def hear(self, events: Iterable[Event]) -> None:
        """Of events that come with no frame."""
        source = self._current_source()
        self._note(events, _names_of(source), time.time() if isinstance(source, Recorded) else None)

    def look(self, result: Result) -> None:
        frame, events, last = result.frame, result.events, self._last
        if not (last and frame.capture is last.capture):
            if last:
                self._switch = _Switch(
                    self._source[1], last.time + frame.captured - last.captured, frame.time, frame.captured
                )
            self._source = _names_of(
                frame.capture.source if isinstance(frame.capture, Capture) else self._current_source()
            )
            self.appearances.clear()
            events = tuple(event for event in events if event.event not in _LEAVING)  # the last source's did not leave
        if not (last and _follows(frame, last)):
            self._seen_at.clear()
            self.end_stays()
        self._last, now = frame, frame.time if frame.position is None else time.time()
        self._note(events, self._source, None if frame.position is None else now)
        # A count outlasts its object by a second, so time passes only while there is a box too.
        present, boxed = [(count.label, count.where) for count in result.counts if count.now], set(result.boxes.labels)
        self._seen_at = {key: self._seen_at[key] for key in present if key in self._seen_at}
        for label, zone in present:
            if label in boxed:
                self._add_time(label, zone, frame.clock, now)
                if not zone:
                    zones = tuple(where for name, where in present if name == label and where)
                    self._stay(Topic(*self._source, IN_VIEW, label), Sighting(now, frame.position, zones, True, result))
        for topic in [topic for topic in self._stays if (topic.label, "") not in self._seen_at]:
            self._end_stay(topic)

    def add_footage(self, path: Path, first: float, last: float) -> None:
        """A clip runs on when the source is changed, and a file of the earlier source may be finished only later."""
        key = self._source[1]
        if (switch := self._switch) and not switch.time <= first <= last <= switch.time_now + 1:
            if abs(last - switch.time_now) < MAX_GAP_SECONDS and first < switch.time <= last + SLACK_SECONDS:
                start = switch.earlier_time - (switch.time - first)
                self.news.footage.append(Footage(switch.earlier_key, start, switch.earlier_time, path))
            elif switch.time_now - switch.time < MAX_GAP_SECONDS and last <= switch.earlier_time:
                key = switch.earlier_key
        self.news.footage.append(Footage(key, first, last, path))

    def end_stays(self) -> None:
        """For when no more frames come."""
        for topic in list(self._stays):
            self._end_stay(topic)

    def _note(self, events: Iterable[Event], source: tuple[str, str], watched: float | None) -> None:
        for event in events:
            if event.event == "appear":
                self.appearances[event.id] = event
            elif event.event == "disappear":
                self.appearances.pop(event.id, None)
            if event.event in self._kinds:
                names = event.event, event.label, event.where or "", event.direction or "", event.name or ""
                moment, position = (event.time, None) if watched is None else (watched, event.time)
                self.news.occurrences.append(Occurrence(Topic(*source, *names), moment, position, event.id or None))

    def _add_time(self, label: str, zone: str, clock: float, now: float) -> None:
        """Measured on the frames' clock, which nobody can set."""
        quarter = int(now // QUARTER_SECONDS * QUARTER_SECONDS)
        seconds = clock - self._seen_at.get((label, zone), clock)
        self.news.seconds_in_view[Topic(*self._source, IN_VIEW, label, zone), quarter] += seconds
        self._seen_at[label, zone] = clock

    def _stay(self, topic: Topic, sighting: Sighting) -> None:
        result = sighting.shown_in
        stay, clock = self._stays.setdefault(topic, _Stay(sighting, result)), result.frame.clock
        picture = stay.sighting.shown_in
        if clock - stay.next_picture.frame.clock >= PICTURE_LAG_SECONDS:
            picture, stay.next_picture = stay.next_picture, result
        has_moved, stay.sighting = sighting.zones != stay.sighting.zones, sighting._replace(shown_in=picture)
        if has_moved or clock - stay.reported >= REPORT_SECONDS:
            stay.reported = clock
            self.news.add_sighting(topic, stay.sighting)

    def _end_stay(self, topic: Topic) -> None:
        self.news.add_sighting(topic, self._stays.pop(topic).sighting._replace(is_in_view=False))


def _names_of(source: Source | None) -> tuple[str, str]:
    """Neither holds a password."""
    return (source.name, source.key) if source else ("", "")


def _follows(frame: Frame, last: Frame) -> bool:
    """Whether the time between the two was watched. A video may hold one frame for long, which is no seek."""
    seconds, waited = frame.clock - last.clock, frame.captured - last.captured
    is_held = frame.position is not None and frame.number - last.number <= 1 and seconds <= waited + 1
    return frame.capture is last.capture and seconds >= 0 and (seconds <= MAX_GAP_SECONDS or is_held)
