"""A history's events as CSV."""

import csv
import time
from collections.abc import Iterable
from pathlib import Path

from teachcam.live.events import as_text
from teachcam.live.history.queries import Entry
from teachcam.system.files import replacing

COLUMNS = "local_time", "time", "source", "event", "label", "where", "direction", "id", "name", "position"


def write_csv(path: Path, entries: Iterable[Entry]) -> None:
    """The byte order mark is how Excel knows UTF-8."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for entry in entries:
            topic, local_time = entry.topic, time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.time))
            names = map(as_text, (topic.source, topic.event, topic.label, topic.place, topic.direction))
            writer.writerow(
                [local_time, round(entry.time, 4), *names, entry.track, as_text(topic.rule), entry.position]
            )
