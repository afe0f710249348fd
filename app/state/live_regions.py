"""The zones and lines of the source on show. Each source's are remembered in a file of their own."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.state.messages import Messages
from app.state.settings import settings_file
from teachcam.errors import UserError, describe
from teachcam.live.pipeline import Pipeline
from teachcam.live.regions import Line, Point, Zone, distinct
from teachcam.live.sources.base import Source
from teachcam.system.files import write_atomically

FORMAT_VERSION = 1
_KINDS: dict[str, type[Zone | Line]] = {"zone": Zone, "line": Line}


def _file_of(source: Source) -> Path:
    digest = hashlib.sha256(source.key.encode(errors="backslashreplace")).hexdigest()
    return settings_file().with_name("zones") / f"{digest[:16]}.json"


class LiveRegions(QObject):
    changed = Signal()

    def __init__(self, pipeline: Pipeline, messages: Messages) -> None:
        super().__init__()
        self._pipeline, self._messages = pipeline, messages
        self._source: Source | None = None

    @property
    def all(self) -> tuple[Zone | Line, ...]:
        return self._pipeline.tuning.regions

    def recall(self, source: Source, instead: tuple[Zone | Line, ...] = ()) -> None:
        """What is given `instead` is not saved, until the user changes it."""
        self._source = source
        try:
            self._use(instead or _read(_file_of(source)))
        except (UserError, OSError) as error:
            self._use(())
            self._messages.problem(f"The zones of {source.name} could not be read. {describe(error)}")

    def add(self, kind: type[Zone | Line], points: Iterable[Point]) -> None:
        names = (f"{kind.__name__} {number}" for number in itertools.count(1))
        name = next(name for name in names if name not in (region.name for region in self.all))
        self._save(lambda: [*self.all, kind(name, tuple(points))])

    def change(self, old: Zone | Line, name: str, points: Iterable[Point]) -> None:
        self._save(lambda: [type(old)(name, tuple(points)) if region == old else region for region in self.all])

    def remove(self, unwanted: Zone | Line) -> None:
        self._save(lambda: [region for region in self.all if region != unwanted])

    def reset_totals(self) -> None:
        self._pipeline.tune(resets=self._pipeline.tuning.resets + 1)

    def _save(self, make: Callable[[], list[Zone | Line]]) -> None:
        try:
            self._use(distinct(make()))
            if self._source:
                _write(_file_of(self._source), self._source.key, self.all)
        except (UserError, OSError) as error:
            self._messages.problem(error)
            self.changed.emit()  # so that the views drop the refused change

    def _use(self, regions: tuple[Zone | Line, ...]) -> None:
        self._pipeline.tune(regions=regions)
        self.changed.emit()


def _write(path: Path, key: str, regions: Iterable[Zone | Line]) -> None:
    entries = [{"kind": region.kind, "name": region.name, "points": region.points} for region in regions]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, "source": key, "regions": entries}))


def _read(path: Path) -> tuple[Zone | Line, ...]:
    if not path.exists():
        return ()
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise ValueError
        return distinct(_KINDS[entry["kind"]](entry["name"], entry["points"]) for entry in content["regions"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UserError(f"{path}: damaged, or from a newer teachcam") from None
