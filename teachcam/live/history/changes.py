"""Every change that is made to a history."""

import functools
import json
import os
import sqlite3
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from teachcam.dataset.class_match import class_key
from teachcam.drawing import annotated
from teachcam.errors import UserError
from teachcam.live.frames import Result
from teachcam.live.history.file import Topic, compact, require_sound, writing
from teachcam.live.history.observer import News
from teachcam.pictures import encode_jpeg, shrink

PICTURE_LIMIT_BYTES = 20_000_000
PICTURE_SIDE = 640


def add(database: sqlite3.Connection, news: News, folder: Path, new_names: Mapping[str, str]) -> None:
    """`folder` holds the history. `new_names` are by the `class_key` of names that `news` may still use."""

    @functools.cache
    def id_of(topic: Topic) -> int:
        return _topic_id(database, topic._replace(label=new_names.get(class_key(topic.label), topic.label)))

    database.executemany(
        "INSERT INTO occurrences (topic, time, position, track) VALUES (?, ?, ?, ?)",
        [(id_of(topic), *rest) for topic, *rest in news.occurrences],
    )
    database.executemany(
        "INSERT INTO time_in_view VALUES (?, ?, ?) "
        "ON CONFLICT (topic, time) DO UPDATE SET seconds = seconds + excluded.seconds",
        [(id_of(topic), quarter, seconds) for (topic, quarter), seconds in news.seconds_in_view.items()],
    )
    database.executemany(
        "INSERT INTO footage VALUES (?, ?, ?, ?)",
        [(_storable(key), first, last, _stored_path(path, folder)) for key, first, last, path in news.footage],
    )
    # The permission is read in this transaction, so no picture follows a "no" that was given in another window.
    (limit,) = database.execute("SELECT picture_limit FROM settings").fetchone()
    for topic, seen in news.sightings.items():
        picture = _picture(seen.shown_in, topic.label) if limit else None
        database.execute(
            "REPLACE INTO sightings (topic, time, position, zones, is_in_view, picture) VALUES (?, ?, ?, ?, ?, ?)",
            (id_of(topic), seen.time, seen.position, json.dumps(seen.zones), seen.is_in_view, picture),
        )
    if limit and news.sightings:
        _drop_pictures_beyond(database, limit)


def limit_pictures(path: Path, limit: int) -> None:
    """The bytes that all pictures may take. With zero, which is how a history starts, none is kept."""
    require_sound(path)
    with writing(path) as database:
        database.execute("UPDATE settings SET picture_limit = ?", (limit,))
        _drop_pictures_beyond(database, limit)


def rename(path: Path, old: str, new: str) -> None:
    """If `new` has a history already, the two become one."""
    require_sound(path)
    with writing(path) as database:
        labels = [label for (label,) in database.execute("SELECT DISTINCT label FROM topics")]
        changed = [(_storable(new), label) for label in labels if class_key(label) == class_key(old)]
        database.executemany("UPDATE topics SET label = ? WHERE label = ?", changed)


def clear(path: Path) -> None:
    """Clips and snapshots are the user's own files, and stay."""
    require_sound(path)
    with writing(path) as database:
        for table in ("occurrences", "time_in_view", "sightings", "footage", "topics"):
            database.execute(f"DELETE FROM {table}")
        database.execute("UPDATE settings SET cleared = ?", (time.time(),))
    with suppress(UserError):  # all is overwritten with zeros by now, so only room is at stake
        compact(path)


def _topic_id(database: sqlite3.Connection, topic: Topic) -> int:
    values, columns = [*map(_storable, topic)], f"({', '.join(Topic._fields)})"
    row = f"({', '.join('?' * len(values))})"
    found = database.execute(f"SELECT id FROM topics WHERE {columns} = {row}", values).fetchone()
    return found[0] if found else database.execute(f"INSERT INTO topics {columns} VALUES {row}", values).lastrowid or 0


def _storable(name: str) -> str:
    """A file's name need not be valid Unicode."""
    return name.encode(errors="backslashreplace").decode()


def _stored_path(path: Path, folder: Path) -> bytes:
    """Relative where it can be, so that a history can move with its clips."""
    path, folder = path.resolve(), folder.resolve()
    return os.fsencode((path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix())


def _picture(result: Result, label: str) -> bytes:
    picture, boxes = result.as_shown()
    small = shrink(picture, PICTURE_SIDE)
    scale, own = len(small) / len(picture), boxes[boxes.class_ids == boxes.names.index(label)]
    return encode_jpeg(annotated(small, own.scaled(scale, scale), captions=False), 80)


def _drop_pictures_beyond(database: sqlite3.Connection, limit: int) -> None:
    """The oldest go first."""
    database.execute(
        "UPDATE sightings SET picture = NULL WHERE id IN (SELECT id FROM "
        "(SELECT id, sum(length(picture)) OVER (ORDER BY id DESC) AS total FROM sightings WHERE picture NOT NULL) "
        "WHERE total > ?)",
        (limit,),
    )
