"""Reading a history: its timeline, counts, time in view and last sightings."""

import json
import math
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

from teachcam.dataset.class_match import class_key
from teachcam.live.history.file import IN_VIEW, Topic, reading
from teachcam.live.history.observer import MAX_GAP_SECONDS, REPORT_SECONDS, SLACK_SECONDS
from teachcam.live.history.periods import Days

FOOTAGE_SUFFIXES = ".mp4", ".jpg"  # someone else's history must not get the desktop to open a program
_CHUNK = 20_000  # events that are read in one transaction
_EVENTS, _SECONDS = "count(*) FROM occurrences", "total(seconds) FROM time_in_view"


class Selection(NamedTuple):
    """None stands for all."""

    days: Days | None = None
    label: str | None = None
    place: str | None = None  # a zone or line
    source_key: str | None = None
    event: str | None = None  # with IN_VIEW, the bars are seconds in view
    hour: tuple[float, float] | None = None  # the start and end of one bar, to which only the timeline is narrowed


class Entry(NamedTuple):
    id: int
    topic: Topic
    time: float
    position: float | None  # seconds into a video
    track: int | None
    footage: tuple[Path, ...] = ()  # its clips and snapshots, which may have been deleted since


class Bar(NamedTuple):
    start: float
    end: float
    value: float


@dataclass
class Total:
    """Of one class in one place."""

    source_key: str
    label: str
    place: str
    events: Counter[tuple[str, str]] = field(default_factory=Counter)  # by kind and direction
    seconds_in_view: float = 0.0


class LastSeen(NamedTuple):
    label: str
    source: str
    time: float
    position: float | None
    zones: tuple[str, ...]
    was_in_view: bool  # when it was saved
    picture: bytes | None  # a JPEG

    @property
    def is_in_view(self) -> bool:
        """A run that was killed never says that the object has gone."""
        return self.was_in_view and abs(time.time() - self.time) < REPORT_SECONDS + MAX_GAP_SECONDS


class Sightings(NamedTuple):
    by_class: dict[str, LastSeen]  # by `class_key`
    picture_limit: int  # zero until the user has allowed pictures
    picture_bytes: int


class Overview(NamedTuple):
    selection: Selection
    days: Days  # those selected, or all that have anything
    bars: list[Bar]
    totals: list[Total]
    entries: list[Entry]  # the newest first
    entry_count: int  # with those beyond the most that were asked for
    events: Counter[str]  # by kind, of all kinds
    topics: list[Topic]  # of the whole file, from which the filters' choices come


def read_overview(path: Path, selection: Selection, most_entries: int) -> Overview:
    with reading(path) as database:
        topics = _topics(database)
        chosen = _chosen(topics, selection)
        days = selection.days or _days_of(database, chosen)
        counts, seconds = (dict(_by_topic(database, chosen, days, each)) for each in (_EVENTS, _SECONDS))
        is_timed = selection.event == IN_VIEW
        if is_timed:  # a zone's time is part of the whole picture's
            charted = [number for number in seconds if topics[number].place == (selection.place or "")]
        else:
            charted = [number for number in counts if selection.event in (None, topics[number].event)]
        listed = list(counts) if is_timed else charted
        bars = [Bar(*span, _sum(database, _SECONDS if is_timed else _EVENTS, charted, span)) for span in days.bars()]
        span = selection.hour or (days.start, days.end)
        entry_count = (
            int(_sum(database, _EVENTS, listed, span)) if selection.hour else sum(map(counts.__getitem__, listed))
        )
        entries = _entries(database, topics, listed, span, (math.inf, 0), most_entries, newest_first=True)
        entries = _with_footage(database, entries, path.parent)
    events: Counter[str] = Counter()
    for number, count in counts.items():
        events[topics[number].event] += count
    totals = _totals(topics, counts, seconds)
    return Overview(selection, days, bars, totals, entries, entry_count, events, [*topics.values()])


def read_entries(path: Path, selection: Selection) -> Iterator[Entry]:
    """All that the selection's timeline has, the oldest first. Writers get their turn in between."""
    after = -math.inf, 0
    while True:
        with reading(path) as database:
            topics = _topics(database)
            chosen = _chosen(topics, selection)
            listed = [number for number in chosen if selection.event in (None, IN_VIEW, topics[number].event)]
            days = selection.days or _days_of(database, listed)
            span = selection.hour or (days.start, days.end)
            entries = _entries(database, topics, listed, span, after, _CHUNK, newest_first=False)
        yield from entries
        if len(entries) < _CHUNK:
            return
        after = entries[-1].time, entries[-1].id


def read_sightings(path: Path, source_key: str | None = None) -> Sightings:
    """The last is the one that was saved last, whatever the clock said. A video counts only where no camera does."""
    with reading(path) as database:
        (limit,) = database.execute("SELECT picture_limit FROM settings").fetchone()
        (used,) = database.execute("SELECT total(length(picture)) FROM sightings").fetchone()
        rows = database.execute(
            "SELECT label, source, time, position, zones, is_in_view, picture "
            "FROM sightings JOIN topics ON topics.id = topic WHERE source_key = ifnull(?, source_key) "
            "ORDER BY sightings.id",
            (source_key,),
        )
        seen = [
            LastSeen(label, source, moment, position, tuple(json.loads(zones)), bool(is_in_view), picture)
            for label, source, moment, position, zones, is_in_view, picture in rows
        ]
    seen.sort(key=lambda each: (each.position is None, each.is_in_view))
    return Sightings({class_key(each.label): each for each in seen}, limit, round(used))


def _topics(database: sqlite3.Connection) -> dict[int, Topic]:
    rows = database.execute(f"SELECT id, {', '.join(Topic._fields)} FROM topics")
    return {number: Topic(*names) for number, *names in rows}


def _chosen(topics: dict[int, Topic], selection: Selection) -> list[int]:
    """Whatever their kind of event."""
    wanted = None if selection.label is None else class_key(selection.label)
    return [
        number
        for number, topic in topics.items()
        if wanted in (None, class_key(topic.label))
        and selection.place in (None, topic.place)
        and selection.source_key in (None, topic.source_key)
    ]


def _among(topics: Iterable[int]) -> str:
    return f"topic IN ({', '.join(str(int(number)) for number in topics)})"


def _days_of(database: sqlite3.Connection, topics: list[int]) -> Days:
    ends = [
        database.execute(f"SELECT {end}(time) FROM {table} WHERE topic = ?", (number,)).fetchone()[0]
        for number in topics
        for table in ("occurrences", "time_in_view")
        for end in ("min", "max")
    ]
    times = [end for end in ends if end is not None] or [time.time()]
    return Days(date.fromtimestamp(min(times)), date.fromtimestamp(max(times)))


def _sum(database: sqlite3.Connection, measure: str, topics: list[int], span: tuple[float, float]) -> float:
    return database.execute(f"SELECT {measure} WHERE {_among(topics)} AND time >= ? AND time < ?", span).fetchone()[0]


def _by_topic(database: sqlite3.Connection, topics: list[int], days: Days, measure: str) -> sqlite3.Cursor:
    query = f"SELECT topic, {measure} WHERE {_among(topics)} AND time >= ? AND time < ? GROUP BY topic"
    return database.execute(query, (days.start, days.end))


def _totals(topics: dict[int, Topic], counts: dict[int, int], seconds: dict[int, float]) -> list[Total]:
    totals: dict[tuple[str, str, str], Total] = {}
    for number in sorted(counts.keys() | seconds.keys(), reverse=True):  # so a class has its latest spelling
        if (topic := topics[number]).event != "rule":
            key = class_key(topic.label), topic.place, topic.source_key
            total = totals.setdefault(key, Total(topic.source_key, topic.label, topic.place))
            total.events += Counter({(topic.event, topic.direction): counts.get(number, 0)})
            total.seconds_in_view += seconds.get(number, 0)
    return [totals[key] for key in sorted(totals)]


def _entries(
    database: sqlite3.Connection,
    topics: dict[int, Topic],
    listed: list[int],
    span: tuple[float, float],
    beyond: tuple[float, int],
    most: int,
    *,
    newest_first: bool,
) -> list[Entry]:
    """Those that follow the time and id `beyond`."""
    order, sign = ("DESC", "<") if newest_first else ("ASC", ">")
    start = span[0] if newest_first else max(span[0], beyond[0])
    rows = database.execute(
        f"SELECT id, topic, time, position, track FROM occurrences WHERE {_among(listed)} "
        f"AND time >= ? AND time < ? AND (+time, id) {sign} (?, ?) ORDER BY time {order}, id {order} LIMIT ?",
        (start, span[1], *beyond, most),
    )
    return [Entry(number, topics[topic], *rest) for number, topic, *rest in rows]


def _with_footage(database: sqlite3.Connection, entries: list[Entry], folder: Path) -> list[Entry]:
    """Of several that show an event, the shortest comes first."""
    (longest,) = database.execute("SELECT ifnull(max(last - first), 0) FROM footage").fetchone()

    def footage(entry: Entry) -> tuple[Path, ...]:
        moment = entry.time if entry.position is None else entry.position
        earliest, latest = moment - SLACK_SECONDS, moment + SLACK_SECONDS
        rows = database.execute(
            "SELECT path FROM footage WHERE source_key = ? AND first BETWEEN ? AND ? AND last >= ? "
            "ORDER BY last - first, rowid DESC",
            (entry.topic.source_key, earliest - longest, latest, earliest),
        )
        paths = (folder / os.fsdecode(path) for (path,) in rows)
        return tuple(path for path in paths if path.suffix in FOOTAGE_SUFFIXES)

    return [entry._replace(footage=footage(entry)) for entry in entries]
