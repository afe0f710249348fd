"""A CSV file that holds the latest counts, and from which a later run carries on."""

import csv
import io
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from teachcam.dataset.class_match import class_key
from teachcam.errors import UserError
from teachcam.live.events import Count, counts_as_csv
from teachcam.live.frames import Result
from teachcam.live.outputs.base import Output, Tap
from teachcam.system.failures import describe
from teachcam.system.files import write_atomically
from teachcam.system.text import read_text

_FIRST_COLUMNS = Count._fields[:5]  # `exits` came later
COUNTS_MARK = ",".join(_FIRST_COLUMNS).encode()
MAX_COUNTS_BYTES = 10_000_000
PAUSE_SECONDS = 0.2  # between two savings


def read_counts(path: Path, names: Sequence[str]) -> tuple[Count, ...]:
    """An earlier run's counts, with nothing in view any more. Classes are spelt as in `names`."""
    if not (path.is_file() and path.stat().st_size):
        return ()
    text = read_text(path).lstrip() if path.stat().st_size <= MAX_COUNTS_BYTES else ""
    delimiter = max(",;\t", key=text[: len(COUNTS_MARK)].count)  # a spreadsheet saves with its country's
    columns = tuple(name.lower() for name in re.findall(r"\w+", "".join(text[:200].splitlines()[:1])))
    if columns not in (Count._fields, _FIRST_COLUMNS):
        header = ",".join(Count._fields)
        raise UserError(f"{path}: does not start with the line {header}, and is never overwritten; choose another name")
    counts: dict[tuple[str, ...], Count] = {}
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        next(rows)
        for cells in filter(_has_text, rows):
            count = _count_of(cells, len(columns))
            if counts.setdefault(count[:3], count) is not count:
                raise ValueError("it repeats an earlier line's place and class")
    except (ValueError, csv.Error) as error:
        advice = "Mend it, or move the file away to count from zero."
        raise UserError(f"{path}: cannot carry on from line {rows.line_num}, as {error}. {advice}") from None
    return _respelled(counts.values(), names)


def _respelled(counts: Iterable[Count], names: Sequence[str]) -> tuple[Count, ...]:
    """Rows that thereby become one class are added up."""
    spellings = {class_key(name): name for name in names}
    joined: dict[tuple[str, ...], Count] = {}
    for count in counts:
        row = (
            count if count.label in names else count._replace(label=spellings.get(class_key(count.label), count.label))
        )
        if earlier := joined.get(row[:3]):
            exits = None if row.exits is None else row.exits + (earlier.exits or 0)
            row = row._replace(total=row.total + earlier.total, exits=exits)
        joined[row[:3]] = row
    return tuple(joined.values())


def _has_text(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _count_of(cells: list[str], columns: int) -> Count:
    if len(cells) < len(_FIRST_COLUMNS) or _has_text(cells[columns:]):
        raise ValueError(f"it does not have {columns} columns")
    where, label = cells[0].strip().removeprefix("'"), cells[1].removeprefix("'")
    direction, now, total, exits = [*map(str.strip, cells), ""][2:6]
    if not label or direction not in ("", "left", "right", "up", "down"):
        raise ValueError("it names no class, or an unknown direction")
    if direction:
        return Count(where, label, direction, None, _number(total))
    # Where exits were not yet counted, all that had come and was no longer there had left.
    left = _number(exits) if exits else max(0, _number(total) - _number(now or "0"))
    return Count(where, label, "", 0, _number(total), left)


def _number(text: str) -> int:
    if not (digits := text.removesuffix(".0")).isdecimal():  # as pandas saves a column with empty cells
        raise ValueError(f'"{text[:20]}" is no plain whole number')
    return int(digits)


class CountsFile(Output):
    def __init__(self, path: Path, earlier: tuple[Count, ...] = ()) -> None:
        """Those of the `earlier` rows that this run does not count are kept as they are."""
        super().__init__("--counts output", Tap.RESULTS, 1)
        self._path, self._earlier, self._due = path, earlier, 0.0
        self._counts: tuple[Count, ...] = ()
        self._saved: tuple[Count, ...] | None = None

    def offer(self, result: Result) -> None:
        """Only the latest counts matter. A change wakes the thread at once, as a kill loses what is not saved."""
        is_changed, self._counts = result.counts != self._counts, result.counts
        if is_changed and self._queue.empty():
            super().offer(result)

    def handle(self, result: Result) -> None:
        self._stopping.wait(self._due - time.perf_counter())
        self.idle()

    def idle(self) -> None:
        try:
            self.finish()
            self.fault = ""
        except PermissionError:  # a spreadsheet on Windows locks what it shows
            self.fault = f"{self._path} cannot be updated. It may be open in another program."
        except OSError as error:
            self.fault = f"The {self.name} cannot write, and keeps trying. {describe(error)}."

    def finish(self) -> None:
        if (counts := self._counts) != self._saved:
            counted = {count[:3] for count in counts}
            others = [count for count in self._earlier if count[:3] not in counted]
            write_atomically(self._path, counts_as_csv([*counts, *others]))
            self._saved, self._due = counts, time.perf_counter() + PAUSE_SECONDS
