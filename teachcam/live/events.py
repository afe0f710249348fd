"""What happens in front of the camera, and how often it has."""

import csv
import io
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, get_args

from teachcam.live.actions import Action

Kind = Literal["appear", "disappear", "enter", "exit", "cross", "rule"]
KINDS: tuple[Kind, ...] = get_args(Kind)
OBJECT_KINDS = tuple(kind for kind in KINDS if kind != "rule")
NEEDED_REGIONS = {"enter": "zone", "exit": "zone", "cross": "line"}
MAX_WAITING_EVENTS = 1000  # for a reader that is slow or away


class Event(NamedTuple):
    """A rule's has the label, id, place and direction of what set it off. The first two are "" and 0 if nothing did."""

    event: Kind
    time: float  # seconds since 1970, or into a video
    label: str
    id: int
    where: str | None = None  # the zone or line
    direction: str | None = None  # of a crossing: left, right, up or down
    name: str | None = None  # of the rule
    actions: tuple[Action, ...] = ()  # what the rule asks of the outputs

    def record(self) -> dict[str, Any]:
        """As it stands in JSON."""
        if self.event == "rule":
            return {"event": self.event, "name": self.name, "time": self.time}
        return {name: value for name, value in self._asdict().items() if value not in (None, ())}


class Count(NamedTuple):
    where: str  # a zone or line, or empty for the whole picture
    label: str
    direction: str  # empty, except for a line
    now: int | None  # None for a line
    total: int  # appearances, entries or crossings
    exits: int | None = None  # disappearances, or exits from a zone. None for a line.


def counts_as_csv(counts: Iterable[Count]) -> str:
    """The byte order mark is how Excel knows UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(Count._fields)
    writer.writerows(count._replace(where=as_text(count.where), label=as_text(count.label)) for count in counts)
    return "\ufeff" + text.getvalue()


def as_text(name: str) -> str:
    """A spreadsheet would run =1+1 or @SUM as a formula, and make a number or a date of 007 or 1-2."""
    return f"'{name}" if name and not name[0].isalpha() else name
