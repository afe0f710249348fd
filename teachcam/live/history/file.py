"""The history's SQLite file: its format, and opening it for one transaction.

It keeps SQLite's rollback journal, so it is one file that can be copied, also on a network drive. A reader holds up
a writer there, so no transaction is long.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from teachcam.errors import UserError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"TCam")
LOCK_SECONDS = 4.0
QUARTER_SECONDS = 900  # every time zone's hours and days start on a quarter of an hour
IN_VIEW = ""  # the `event` of the topics under which time in view and sightings are kept

# Names stand only in `topics`, so a filter is a list of ids, and counting never reads more than the index.
_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE topics (
    id INTEGER PRIMARY KEY, source TEXT NOT NULL, source_key TEXT NOT NULL, event TEXT NOT NULL,
    label TEXT NOT NULL, place TEXT NOT NULL, direction TEXT NOT NULL, rule TEXT NOT NULL);
CREATE INDEX topics_by_name ON topics (label, place, source_key);
CREATE TABLE occurrences (
    id INTEGER PRIMARY KEY, topic INTEGER NOT NULL, time REAL NOT NULL, position REAL, track INTEGER);
CREATE INDEX occurrences_by_topic ON occurrences (topic, time);
CREATE TABLE time_in_view (
    topic INTEGER, time INTEGER, seconds REAL NOT NULL, PRIMARY KEY (topic, time)) WITHOUT ROWID;
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY, topic INTEGER NOT NULL UNIQUE, time REAL NOT NULL, position REAL, zones TEXT NOT NULL,
    is_in_view INTEGER NOT NULL, picture BLOB);
CREATE TABLE footage (source_key TEXT NOT NULL, first REAL NOT NULL, last REAL NOT NULL, path BLOB NOT NULL);
CREATE INDEX footage_by_time ON footage (source_key, first, last);
CREATE TABLE settings (picture_limit INTEGER NOT NULL, cleared REAL NOT NULL);
INSERT INTO settings VALUES (0, 0);
CREATE VIEW events AS
    SELECT time, source, event, label, place, direction, track, rule, position
    FROM occurrences JOIN topics ON topics.id = topic
"""
_DAMAGE = sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk is full, or has failed",
    sqlite3.SQLITE_BUSY: "another program has locked it",
    sqlite3.SQLITE_READONLY: "not permitted to write to it, or to its folder",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened: its folder is gone, or you are not permitted to",
}


class RefusedError(UserError):
    """The file is no history that this release can use. Any other failure may pass."""


class Topic(NamedTuple):
    """All that events have in common, if they differ only in their time and their track."""

    source: str
    source_key: str
    event: str
    label: str
    place: str = ""
    direction: str = ""
    rule: str = ""


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """A history that has not been written yet reads as an empty one."""
    with _explained(path), closing(_connect(path, "rw") if path.exists() else _empty_history()) as database:
        database.execute("BEGIN")
        if path.exists() and _is_blank(database, path):
            with closing(_empty_history()) as empty:
                yield empty
        else:
            _require_ours(database, path)
            try:
                yield database
            except (TypeError, ValueError, OverflowError):  # SQLite lets any value stand in any column
                raise _damaged(path) from None


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """All of the block's changes are saved, or none. The file is created if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _explained(path), closing(_connect(path, "rwc")) as database:
        database.execute("PRAGMA secure_delete = ON")
        database.execute("BEGIN IMMEDIATE")
        if _is_blank(database, path):
            _create(database)
        _require_ours(database, path)
        yield database
        database.execute("COMMIT")


def require_sound(path: Path) -> None:
    """Reads the whole file, as writing to a damaged one could lose what may still be rescued."""
    with reading(path) as database:
        if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise _damaged(path)


def compact(path: Path) -> None:
    with _explained(path), closing(_connect(path, "rw")) as database:
        database.execute("VACUUM")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    if path.is_dir():
        raise RefusedError(f"{path}: a folder, where a file name is needed")
    if Path(f"{path.resolve()}-wal").exists():  # another program's log, which closing would merge into its file
        with closing(_open(path, "ro")) as database:
            _require_ours(database, path)
    return _open(path, mode)


def _open(path: Path, mode: str) -> sqlite3.Connection:
    location = path.absolute().as_uri().removeprefix("file://")
    network = "" if location.startswith("/") else "//"  # SQLite takes no host, so \\server\share goes in the path
    return sqlite3.connect(f"file://{network}{location}?mode={mode}", LOCK_SECONDS, isolation_level=None, uri=True)


def _empty_history() -> sqlite3.Connection:
    _create(database := sqlite3.connect(":memory:", isolation_level=None))
    return database


def _create(database: sqlite3.Connection) -> None:
    for statement in _SCHEMA.split(";"):  # executescript would end the transaction
        database.execute(statement)


def _is_blank(database: sqlite3.Connection, path: Path) -> bool:
    """Reading first takes the lock, and undoes what a killed writer had begun."""
    return database.execute("PRAGMA application_id").fetchone() == (0,) and not path.stat().st_size


def _require_ours(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise RefusedError(f"{path}: another program's database, and no history of teachcam's. It is left as it is.")
    if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
        raise RefusedError(f"{path}: written by a newer teachcam, so upgrade this one. It is left as it is.")


def _damaged(path: Path) -> RefusedError:
    return RefusedError(f"{path}: damaged, or no history of teachcam's. It is left as it is.")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF  # text that is not UTF-8 has none
        raise _damaged(path) if code in _DAMAGE else UserError(f"{path}: {_CAUSES.get(code, error)}") from None
