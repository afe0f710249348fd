"""From events to the table of counts."""

from collections.abc import Iterable, Sequence

from teachcam.live.events import Count, Event
from teachcam.live.regions import Line, Zone

MAX_LISTED_UNSEEN = 10  # with more classes, only those that have been seen get a count

_Key = tuple[str, str, str]  # the place, the class and the direction


class Totals:
    def __init__(self) -> None:
        self.counts: tuple[Count, ...] = ()  # replaced only when something changes
        self._rows: dict[_Key, Count] = {}
        self._regions: tuple[Zone | Line, ...] = ()
        self._names: tuple[str, ...] = ()

    def add(self, events: Sequence[Event]) -> None:
        for event in events:
            key = event.where or "", event.label, event.direction or ""
            if key not in self._rows:
                self._lay_out([*self._rows.values()], event.label)
            _, _, _, now, total, exits = self._rows[key]
            if now is None or exits is None:
                self._rows[key] = Count(*key, None, total + 1)
            elif event.event in ("appear", "enter"):
                self._rows[key] = Count(*key, now + 1, total + 1, exits)
            else:
                self._rows[key] = Count(*key, now - 1, total, exits + 1)
        if events:
            self.counts = tuple(self._rows.values())

    def look_at(self, regions: tuple[Zone | Line, ...], names: tuple[str, ...]) -> None:
        """The totals of a zone or line that stays are kept."""
        if (regions, names) != (self._regions, self._names):
            kept = {"", *(region.name for region in regions if region in self._regions)}
            self._regions, self._names = regions, names
            self._lay_out(count for count in self.counts if count.where in kept)

    def restart_from(self, earlier: Iterable[Count]) -> None:
        """The totals and exits become those given, and the others zero. What is there now stays."""
        rows = {key: _empty(*key)._replace(now=count.now) for key, count in self._rows.items()}
        for count in earlier:
            row = rows.get(count[:3], _empty(*count[:3]))
            rows[count[:3]] = row._replace(total=count.total, exits=None if count.direction else count.exits or 0)
        self._lay_out(rows.values())

    def _lay_out(self, counts: Iterable[Count], *more_labels: str) -> None:
        known = {count[:3]: count for count in counts if count.now or count.total or count.exits}
        listed = self._names if len(self._names) <= MAX_LISTED_UNSEEN else ()
        labels = dict.fromkeys([*listed, *(label for _, label, _ in known), *more_labels])
        places = [("", "")]
        for region in self._regions:
            places += [(region.name, way) for way in (region.directions if isinstance(region, Line) else [""])]
        keys = [(where, label, way) for where, way in places for label in labels]
        self._rows = {key: known.get(key) or _empty(*key) for key in keys}
        self.counts = tuple(self._rows.values())


def _empty(where: str, label: str, direction: str) -> Count:
    return Count(where, label, direction, None, 0) if direction else Count(where, label, "", 0, 0, 0)
