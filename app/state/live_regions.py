"""The zones and lines of the source on show. Each source's are remembered in a file of their own."""

import itertools
import json
import re
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.state.messages import Messages
from app.state.settings import file_of_source, locked, set_aside, settings_file
from teachcam.errors import UserError
from teachcam.live.pipeline import Pipeline
from teachcam.live.regions import Line, Point, Zone, distinct
from teachcam.live.sources.base import Remote, Source
from teachcam.system.failures import describe
from teachcam.system.files import write_atomically

FORMAT_VERSION = 1
_KINDS: dict[str, type[Zone | Line]] = {"zone": Zone, "line": Line}
Regions = tuple[Zone | Line, ...]


def _file_of(key: str) -> Path:
    return file_of_source(key, "zones", ".json")


class LiveRegions(QObject):
    changed = Signal()
    renamed = Signal(str, str)

    def __init__(self, pipeline: Pipeline, messages: Messages) -> None:
        super().__init__()
        self._pipeline, self._messages = pipeline, messages
        self._file: Path | None = None
        self._unsaved: set[Zone | Line] = set()  # from the command line

    @property
    def all(self) -> Regions:
        return self._pipeline.tuning.regions

    def recall(self, source: Source, instead: Regions = ()) -> None:
        """What is given `instead` hides the saved ones. One that the user changes is saved beside them."""
        self._file, self._unsaved = _file_of(source.key), set(instead)
        try:
            _adopt_earlier_file(source, self._file)
            self._use(instead or _read(self._file))
        except (UserError, OSError) as error:
            self._use(instead)
            self._messages.problem(f"The zones of {source.name} could not be read. {describe(error)}")

    def add(self, kind: type[Zone | Line], points: Iterable[Point]) -> None:
        taken = {region.name for region in self.all}
        with suppress(UserError, OSError):  # saving reports it
            taken |= {region.name for region in (_read(self._file) if self._file else ())}
        name = next(name for number in itertools.count(1) if (name := f"{kind.__name__} {number}") not in taken)
        self._replace(None, lambda: kind(name, tuple(points)))

    def change(self, old: Zone | Line, name: str, points: Iterable[Point]) -> None:
        self._replace(old, lambda: type(old)(name, tuple(points)))

    def remove(self, unwanted: Zone | Line) -> None:
        self._replace(unwanted, lambda: None)

    def reset_totals(self) -> None:
        self._pipeline.tune(resets=self._pipeline.tuning.resets + 1)

    def _replace(self, old: Zone | Line | None, make: Callable[[], Zone | Line | None]) -> None:
        try:
            new = make()
            self._use(_replaced(self.all, old, new))
        except UserError as error:
            self._messages.problem(error)
            self.changed.emit()  # so that the views drop the refused change
            return
        if old and new and old.name != new.name:
            self.renamed.emit(old.name, new.name)
        is_saved = old not in self._unsaved
        try:
            if self._file and (is_saved or new):
                _save_change(self._file, old if is_saved else None, new)
            if old:
                self._unsaved.discard(old)
        except (UserError, OSError) as error:
            self._messages.problem(f"This change is not saved, and the saved zones are kept. {describe(error)}")
            if new and not (old and is_saved):
                self._unsaved.add(new)

    def _use(self, regions: Regions) -> None:
        self._pipeline.tune(regions=regions)
        self.changed.emit()


def _replaced(regions: Regions, old: Zone | Line | None, new: Zone | Line | None) -> Regions:
    changed = [new if region == old else region for region in regions] if old else [*regions, new]
    return distinct(region for region in changed if region)


def _save_change(path: Path, old: Zone | Line | None, new: Zone | Line | None) -> None:
    """Only this one change is made to the file, which may hold more than this window shows."""
    with locked(path):
        try:
            saved = _read(path)
        except UserError:
            set_aside(path)
            saved = ()
        theirs = old and _counterpart(old, saved)
        if old and new and theirs:  # another window may have changed its other half
            name = theirs.name if new.name == old.name else new.name
            new = type(new)(name, theirs.points if new.points == old.points else new.points)
        _write(path, _replaced(saved, theirs, new))


def _counterpart(region: Zone | Line, saved: Regions) -> Zone | Line | None:
    alike = [other for other in saved if other.kind == region.kind]
    by_name = (other for other in alike if other.name == region.name)
    return next(itertools.chain(by_name, (other for other in alike if other.points == region.points)), None)


def _adopt_earlier_file(source: Source, path: Path) -> None:
    """Release 0.1 took what followed the last @ for the host, and named the file after that."""
    if not isinstance(source, Remote) or path.exists():
        return
    scheme, _, rest = source.address.typed.partition("://")
    before, _, after = rest.rpartition("@")
    host = re.match(r"(\[[\w:.]+\]|[\w.-]+)(:\d+(?=[/?#]|$))?", after)
    checksum = zlib.crc32(after.partition("/")[2].encode()) & 0xFFFF
    earlier = _file_of(f"{scheme}://{host[0] if host and not re.search('[?=]', before) else '…'} {checksum:04x}")
    if earlier.exists():
        _write(path, _read(earlier))  # a copy, as that name may stand for other cameras too


def remove_leaked_passwords() -> None:
    """Release 0.1 noted each file's source, with a piece of a password where the path held one. Nothing reads it."""
    for path in settings_file().with_name("zones").glob("*.json"):
        with suppress(UserError, OSError):
            if re.search(rb'"source": "\w+://', path.read_bytes()):
                with locked(path):
                    _write(path, _read(path))


def _write(path: Path, regions: Regions) -> None:
    entries = [{"kind": region.kind, "name": region.name, "points": region.points} for region in regions]
    write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, "regions": entries}))


def _read(path: Path) -> Regions:
    if not path.exists():
        return ()
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise ValueError
        return distinct(_KINDS[entry["kind"]](entry["name"], entry["points"]) for entry in content["regions"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UserError(f"{path}: damaged, or from a newer teachcam") from None
