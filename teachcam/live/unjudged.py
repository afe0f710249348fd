"""Tracks that wait for their second look. Where each has been is kept, so that it can be counted afterwards."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from teachcam.boxes import Box

ENOUGH_PASSES = 4  # later sightings that pass, after which a track no longer waits for the look at its first


class Verdict(NamedTuple):
    box: Box
    is_strong: bool  # it passes the threshold, and so may start a track


class Unjudged(Protocol):
    """Something in one frame that may be an object."""

    @property
    def xyxy(self) -> np.ndarray: ...

    @property
    def is_waiting(self) -> bool: ...

    def verdict(self) -> Verdict | None: ...


@dataclass
class Sighting:
    time: float
    xyxy: tuple[float, float, float, float]
    glance: np.ndarray
    what: Unjudged | Verdict | None  # None once it is rejected
    is_confirmed: bool  # whether the track would have had its id by then

    def is_judged(self) -> bool:
        if self.what is not None and not isinstance(self.what, Verdict):
            if self.what.is_waiting:
                return False
            self.what = self.what.verdict()
        return True


class Accepted(NamedTuple):
    """A track that has turned out to be an object."""

    first: Box
    way: list[tuple[float, Box]]  # with their times, from when it was confirmed
    ended: float | None  # the time at which the tracker lost it

    @property
    def origin(self) -> list[float]:
        left, top, right, bottom = self.first.xyxy
        return [(left + right) / 2, (top + bottom) / 2]


@dataclass
class _Held:
    sightings: list[Sighting] = field(default_factory=list)
    ended: float | None = None


class HeldTracks:
    def __init__(self) -> None:
        self._held: dict[int, _Held] = {}  # by ticket

    def __len__(self) -> int:
        return len(self._held)

    @property
    def has_first_frame(self) -> bool:
        """Whether one of them was there from the start, as only those are confirmed at their first sighting."""
        return any(held.sightings[0].is_confirmed for held in self._held.values())

    def last_glance(self, ticket: int) -> np.ndarray:
        return self._held[ticket].sightings[-1].glance

    def note(self, ticket: int, sighting: Sighting) -> None:
        self._held.setdefault(ticket, _Held()).sightings.append(sighting)

    def judged(
        self, tracked: Collection[int], time: float, spelled: Callable[[str], str | None]
    ) -> Iterator[tuple[int, Accepted | None]]:
        """Gives up those that are judged, with None for the rejected. `spelled` gives the class of a wanted label."""
        for ticket, held in list(self._held.items()):
            if ticket not in tracked and held.ended is None:
                held.ended = time
            accepted = _accepted(held, spelled)
            if accepted or not held.sightings:
                del self._held[ticket]
                yield ticket, accepted


def _accepted(held: _Held, spelled: Callable[[str], str | None]) -> Accepted | None:
    """As any track, it starts at a sighting that passes, and needs another. What came before that is dropped."""

    def passed(sighting: Sighting) -> Box | None:
        if isinstance(what := sighting.what, Verdict) and what.is_strong and (label := spelled(what.box.label)):
            return Box(label, sighting.xyxy, what.box.score)
        return None

    sightings = held.sightings
    while sightings and sightings[0].is_judged() and not passed(sightings[0]):
        del sightings[0]
        for sighting in sightings[:1]:
            sighting.is_confirmed = False
    boxes = [box for each in sightings if each.is_judged() and (box := passed(each))]
    if not (boxes and (passed(sightings[0]) or len(boxes) >= ENOUGH_PASSES)):
        return None
    way = [each for each in sightings if each.is_confirmed and not (each.is_judged() and each.what is None)]
    if way and not any(isinstance(each.what, Verdict) for each in way):
        return None
    first = boxes[-1]._replace(xyxy=sightings[0].xyxy)  # by the latest look, as the first may have seen only a piece
    return Accepted(first, [(each.time, first._replace(xyxy=each.xyxy)) for each in way], held.ended)
