"""From tracked boxes to events and counts. An object is where the centre of its box is."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from teachcam.boxes import Box, Boxes
from teachcam.live.events import Count, Event, Kind
from teachcam.live.frames import Frame
from teachcam.live.regions import Line, Point, Zone
from teachcam.live.tracker import FORGOTTEN_SECONDS

MIN_CLEARANCE = 0.01  # of the frame's longer side, as a tiny box jitters by more than its own size
MAX_LISTED_UNSEEN = 10  # with more classes, only those that have been seen get a count
_MIRRORED = {"left": "right", "right": "left"}

_Happening = tuple[Kind, str | None, str | None]  # with its zone or line, and its direction


@dataclass
class _Side:
    """Which side of an edge an object is on. Its box must get clear of the edge between two changes, for hovering."""

    is_positive: bool
    is_clear: bool
    came_between_ends: bool = True

    def changes(self, depth: float, clearance: float) -> bool:
        is_far = abs(depth) > clearance
        changes = (depth > 0) != self.is_positive and (self.is_clear or is_far)
        if changes:
            self.is_positive, self.is_clear = depth > 0, False
        self.is_clear |= is_far
        return changes


@dataclass
class _Object:
    label: str
    centre: Point
    seen: float
    sides: dict[Zone | Line, _Side] = field(default_factory=dict)

    @property
    def zones(self) -> list[Zone]:
        return [region for region, side in self.sides.items() if isinstance(region, Zone) and side.is_positive]

    def move(self, box: Box, regions: Sequence[Zone | Line], size: tuple[int, int]) -> Iterator[_Happening]:
        before, self.centre = self.centre, _centre(box)
        box_size = box.xyxy[2] - box.xyxy[0], box.xyxy[3] - box.xyxy[1]
        yield from (("exit", zone.name, None) for zone in self.zones if zone not in regions)
        self.sides = {region: side for region, side in self.sides.items() if region in regions}
        for region in regions:
            depth = region.depth(self.centre, size)
            clearance = max(region.clearance(box_size, size), MIN_CLEARANCE * max(size))
            if isinstance(region, Zone):
                if self.sides.setdefault(region, _Side(is_positive=False, is_clear=True)).changes(depth, clearance):
                    yield "enter" if depth > 0 else "exit", region.name, None
                continue
            side = self.sides.setdefault(region, _Side(is_positive=depth > 0, is_clear=False))
            if (region.depth(before, size) > 0) != (depth > 0):
                side.came_between_ends = region.is_between(before, self.centre, size)
            if side.changes(depth, clearance) and side.came_between_ends:
                yield "cross", region.name, region.directions[depth > 0]

    def leave(self) -> Iterator[_Happening]:
        yield from (("exit", zone.name, None) for zone in self.zones)
        yield "disappear", None, None


class Counting:
    def __init__(self) -> None:
        self.counts: tuple[Count, ...] = ()  # replaced only when something changes
        self._objects: dict[int, _Object] = {}
        self._totals: Counter[tuple[str, str, str]] = Counter()  # by place, class and direction
        self._exits: Counter[tuple[str, str]] = Counter()  # by place and class
        self._regions: tuple[Zone | Line, ...] = ()
        self._names: tuple[str, ...] = ()

    def update(self, boxes: Boxes, known_ids: set[int], frame: Frame, mirror: bool) -> tuple[Event, ...]:
        """The boxes and ids are the tracker's. Left and right are as the user sees them, so `mirror` swaps them."""
        events, time = [], frame.time

        def report(track_id: int, happenings: Iterable[_Happening]) -> None:
            for kind, where, direction in happenings:
                seen_as = _MIRRORED.get(direction, direction) if mirror and direction else direction
                events.append(Event(kind, time, self._objects[track_id].label, track_id, where, seen_as))

        shown = {box.track_id: box for box in boxes if box.track_id is not None}
        for track_id, thing in list(self._objects.items()):
            is_faded = frame.clock - thing.seen > FORGOTTEN_SECONDS  # weak detections can keep a hidden track alive
            if track_id not in shown and (is_faded or track_id not in known_ids):
                report(track_id, thing.leave())
                del self._objects[track_id]
        for track_id, box in shown.items():
            if track_id not in self._objects:
                self._objects[track_id] = _Object(box.label, _centre(box), frame.clock)
                report(track_id, [("appear", None, None)])
            self._objects[track_id].seen = frame.clock
            report(track_id, self._objects[track_id].move(box, self._regions, frame.size))
        for event in events:
            if event.event in ("appear", "enter", "cross"):
                self._totals[event.where or "", event.label, event.direction or ""] += 1
            else:
                self._exits[event.where or "", event.label] += 1
        if events:
            self._recount()
        return tuple(events)

    def look_at(self, regions: tuple[Zone | Line, ...], names: tuple[str, ...]) -> None:
        """The totals of a zone or line that stays are kept."""
        if (regions, names) != (self._regions, self._names):
            kept = {"", *(region.name for region in regions if region in self._regions)}
            self._totals = Counter({key: total for key, total in self._totals.items() if key[0] in kept})
            self._exits = Counter({key: exits for key, exits in self._exits.items() if key[0] in kept})
            self._regions, self._names = regions, names
            self._recount()

    def restart_from(self, counts: Sequence[Count]) -> None:
        """The totals and exits become those given, and the others zero."""
        self._totals = Counter({(each.where, each.label, each.direction): each.total for each in counts if each.total})
        self._exits = Counter({(each.where, each.label): each.exits for each in counts if each.exits})
        self._recount()

    def _recount(self) -> None:
        now = Counter(("", thing.label) for thing in self._objects.values())
        now.update((zone.name, thing.label) for thing in self._objects.values() for zone in thing.zones)
        seen = [*(label for _, label, _ in self._totals), *(label for _, label in [*now, *self._exits])]
        labels = dict.fromkeys([*self._names, *seen] if len(self._names) <= MAX_LISTED_UNSEEN else seen)
        places = [("", "")]
        for region in self._regions:
            places += [(region.name, way) for way in (region.directions if isinstance(region, Line) else [""])]
        self.counts = tuple(
            Count(where, label, way, None, self._totals[where, label, way])
            if way
            else Count(where, label, "", now[where, label], self._totals[where, label, ""], self._exits[where, label])
            for where, way in places
            for label in labels
        )


def _centre(box: Box) -> Point:
    return (box.xyxy[0] + box.xyxy[2]) / 2, (box.xyxy[1] + box.xyxy[3]) / 2
