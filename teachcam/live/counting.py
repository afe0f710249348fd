"""From tracked boxes to events. An object is where the centre of its box is."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from teachcam.boxes import Boxes
from teachcam.live.events import Event, Kind
from teachcam.live.frames import Frame
from teachcam.live.regions import Layout, Line, Zone
from teachcam.live.unjudged import Accepted

MIN_CLEARANCE = 0.01  # of the frame's longer side, as a tiny box jitters by more than its own size
_MIRRORED: dict[str | None, str] = {"left": "right", "right": "left"}

# Where an object stands to one zone or line. Its box must get clear of the edge between two changes, for hovering.
_SIDE = np.dtype(
    [
        ("is_positive", bool),  # the side that was last counted
        ("is_clear", bool),
        ("came_between_ends", bool),
        ("depth", float),  # NaN until it is measured
        ("drift", float),  # how far it has moved since then
    ],
    align=True,
)
_UNMEASURED = np.array((False, False, True, np.nan, np.inf), _SIDE)

_Happening = tuple[Kind, str, int, str | None, str | None]  # with its label, id, zone or line, and direction


@dataclass
class _Object:
    """It leaves under the name that it came under, even if the model has changed its mind."""

    label: str
    labels_in_zones: dict[str, str] = field(default_factory=dict)


class Counting:
    def __init__(self) -> None:
        self._layout = Layout((), (1, 1))
        self._objects: dict[int, _Object] = {}  # by id, in the order of the rows below
        self._centres = np.empty((0, 2))
        self._sides = np.empty((0, 0), _SIDE)  # with a column for each zone and line

    def look_at(self, regions: tuple[Zone | Line, ...], frame: Frame) -> tuple[Event, ...]:
        """Returns the exits from the zones that are gone."""
        old = self._layout
        if (regions, frame.size) == (old.regions, old.size):
            return ()
        self._layout, sides = Layout(regions, frame.size), np.full((len(self._objects), len(regions)), _UNMEASURED)
        for column, region in enumerate(regions):
            if region in old.regions:
                sides[:, column] = self._sides[:, old.regions.index(region)]
        sides["drift"] = np.inf
        self._sides, self._centres = sides, self._centres * np.divide(frame.size, old.size)
        gone = [region.name for region in old.regions if region not in regions]
        return tuple(
            Event("exit", frame.time, thing.labels_in_zones.pop(name), track_id, name)
            for track_id, thing in self._objects.items()
            for name in gone
            if name in thing.labels_in_zones
        )

    def update(
        self, seen: Boxes, origins: Mapping[int, Sequence[float]], frame: Frame, mirror: bool
    ) -> tuple[Event, ...]:
        """An object appears when it is first among those `seen`, and disappears when it is no longer in `origins`.

        Left and right are as the user sees them, so `mirror` swaps them.
        """
        return self._step(seen, origins, frame.time, mirror)

    def catch_up(self, late: Mapping[int, Accepted], mirror: bool) -> tuple[Event, ...]:
        """The events of objects that were judged only now, with the times at which they happened."""
        events: list[Event] = []
        for track_id, accepted in late.items():
            others = dict.fromkeys(self._objects, ())
            for time, box in accepted.way:
                seen = Boxes.of([box._replace(track_id=track_id)])
                events += self._step(seen, {**others, track_id: accepted.origin}, time, mirror)
            if accepted.ended is not None:
                events += self._step(Boxes.of([]), others, accepted.ended, mirror)
        return tuple(sorted(events, key=lambda event: event.time))

    def _step(
        self, seen: Boxes, origins: Mapping[int, Sequence[float]], time: float, mirror: bool
    ) -> tuple[Event, ...]:
        ids, labels = [] if seen.track_ids is None else seen.track_ids.tolist(), seen.labels
        happenings = [*self._leave(origins), *self._arrive(ids, labels, origins), *self._move(ids, labels, seen)]
        return tuple(
            Event(kind, time, label, track_id, where, _MIRRORED.get(direction, direction) if mirror else direction)
            for kind, label, track_id, where, direction in happenings
        )

    def _leave(self, known: Mapping[int, object]) -> Iterator[_Happening]:
        if gone := [track_id for track_id in self._objects if track_id not in known]:
            stays = [track_id in known for track_id in self._objects]
            self._centres, self._sides = self._centres[stays], self._sides[stays]
        for track_id in gone:
            thing = self._objects.pop(track_id)
            yield from (("exit", label, track_id, zone, None) for zone, label in thing.labels_in_zones.items())
            yield "disappear", thing.label, track_id, None, None

    def _arrive(self, ids: list[int], labels: list[str], origins: Mapping[int, Sequence[float]]) -> list[_Happening]:
        """Each starts from its origin, as a fast one may have crossed a line before the tracker was sure of it."""
        new = {track_id: _Object(label) for track_id, label in zip(ids, labels, strict=True)}
        new = {track_id: thing for track_id, thing in new.items() if track_id not in self._objects}
        if new:
            self._objects |= new
            self._centres = np.vstack([self._centres, [origins[track_id] for track_id in new]])
            self._sides = np.vstack([self._sides, np.full((len(new), len(self._layout.regions)), _UNMEASURED)])
        return [("appear", thing.label, track_id, None, None) for track_id, thing in new.items()]

    def _move(self, ids: list[int], labels: list[str], seen: Boxes) -> Iterator[_Happening]:
        layout, row_of = self._layout, {track_id: row for row, track_id in enumerate(self._objects)}
        rows = np.array([row_of[track_id] for track_id in ids], int)
        before, centres = self._centres[rows], (seen.xyxy[:, :2] + seen.xyxy[:, 2:]).astype(float) / 2
        self._centres[rows] = centres
        if not (ids and layout.regions):
            return
        sides = self._sides[rows]
        changes = _change_sides(sides, layout, before, centres, seen.sizes)
        self._sides[rows] = sides
        is_positive = sides["is_positive"][changes].tolist()
        for (index, column), positive in zip(np.argwhere(changes).tolist(), is_positive, strict=True):
            region, track_id, label = layout.regions[column], ids[index], labels[index]
            if isinstance(region, Line):
                yield "cross", label, track_id, region.name, region.directions[positive]
            elif positive:
                self._objects[track_id].labels_in_zones[region.name] = label
                yield "enter", label, track_id, region.name, None
            else:
                yield "exit", self._objects[track_id].labels_in_zones.pop(region.name), track_id, region.name, None


def _change_sides(
    sides: np.ndarray, layout: Layout, before: np.ndarray, centres: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Brings `sides` up to date, and returns which of them changed in a way that counts."""
    is_positive, is_clear, depths, drifts = sides["is_positive"], sides["is_clear"], sides["depth"], sides["drift"]
    lines, was_positive = layout.is_line, layout.line_depths(before) > 0
    if (is_new := np.isnan(depths)).any():  # it starts outside a zone, and on its own side of a line
        is_positive[:, lines] |= is_new[:, lines] & was_positive
        is_clear |= is_new & ~lines
    clearances = np.maximum(layout.clearances(sizes), MIN_CLEARANCE * max(layout.size))

    # A zone's depth is dear to measure, and cannot have changed by more than the object has moved.
    drifts += np.linalg.norm(centres - before, axis=1, keepdims=True)
    margins = np.abs(depths) - np.where(is_clear & (is_positive == (depths > 0)), 0, clearances)
    is_due = ~lines & (drifts > 0) & ~(margins > drifts)
    depths[is_due], drifts[is_due] = layout.zone_depths(centres, is_due), 0
    depths[:, lines] = layout.line_depths(centres)

    has_passed = (depths[:, lines] > 0) != was_positive
    if has_passed.any():
        is_between = layout.are_between_ends(before, centres)
        sides["came_between_ends"][:, lines] = np.where(has_passed, is_between, sides["came_between_ends"][:, lines])
    is_far = np.abs(depths) > clearances
    changes = ((depths > 0) != is_positive) & (is_clear | is_far)
    is_positive ^= changes
    is_clear[:] = is_far | (is_clear & ~changes)
    return changes & sides["came_between_ends"]
