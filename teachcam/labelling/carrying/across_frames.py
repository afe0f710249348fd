"""Carrying labelled frames' boxes through the frames of a take that lack them."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from teachcam.boxes import Box, overlaps
from teachcam.labelling.footage import Carried, Place, Still, Taken
from teachcam.system.progress import ShowProgress

Tracker = Callable[[Sequence[Still], np.ndarray, Taken | None], Iterable[tuple[int, Place]]]
AT_EDGE = 0.02  # of the frame


@dataclass
class _Run:
    """One box's way from its frame, in one direction."""

    box: Box
    indexes: range  # of the stills, from its own
    places: list[Place] = field(default_factory=list)

    def boxes(self, stills: Sequence[Still]) -> Iterator[tuple[int, int, Box]]:
        """With each one's distance from the start, and its still's index."""
        for distance, (index, place) in enumerate(zip(self.indexes, self.places, strict=False)):
            if place.box is not None:
                yield distance, index, stills[index].box_at(place.box, self.box.label)

    def unsure(self) -> Iterator[int]:
        """Where it has no box and may be visible. It is surely gone only if it left, and came back, by an edge."""
        for is_lost, steps in itertools.groupby(range(len(self.places)), lambda step: self.places[step].box is None):
            if is_lost:
                lost = list(steps)
                around = [place.box for place in self.places[lost[0] - 1 : lost[-1] + 2] if place.box is not None]
                has_left = all(box.min() < AT_EDGE or box.max() > 1 - AT_EDGE for box in around)
                yield from (self.indexes[step] for step in lost if not (has_left and self.places[step].seems_absent))


def propagate(stills: Sequence[Still], tracker: Tracker, progress: ShowProgress) -> list[Carried]:
    """A result for each still. Where an object is carried in from two sides, the nearer wins."""
    runs: list[_Run] = []
    wanted = list(_runs_wanted(stills))
    for number, run in enumerate(wanted, 1):
        if not any(_retraces(run, other, stills) for other in runs):
            title = f"Carrying {run.box.label} ({number} of {len(wanted)})"
            _carry(run, stills, _taken(run, wanted), tracker, progress, title)
            runs.append(run)

    found: list[list[Box]] = [[] for _ in stills]
    for _, index, box in sorted((offer for run in runs for offer in run.boxes(stills)), key=lambda offer: offer[0]):
        if not (stills[index].labels == [] or _is_known(box, [*(stills[index].labels or []), *found[index]])):
            found[index].append(box)

    # An object that one run has lost may have been found by another, so what counts is how many boxes are short.
    counts = [
        Counter(box.label for box in [*(still.labels or []), *new]) for still, new in zip(stills, found, strict=True)
    ]
    most: Counter[str] = Counter()
    for count in counts:
        most |= count
    doubts: list[Counter[str]] = [Counter() for _ in stills]
    for run in runs:
        for index in run.unsure():
            doubts[index][run.box.label] += 1
    # Two objects from one picture that overlap have got one box between them.
    offers = Counter((run.indexes, run.box.label, index) for run in runs for _, index, _ in run.boxes(stills))
    for (_, label, index), offered in offers.items():
        doubts[index][label] += max(0, offered - counts[index][label])
    return [
        Carried(new, 0 if still.labels == [] else (doubt & (most - count)).total())
        for still, new, count, doubt in zip(stills, found, counts, doubts, strict=True)
    ]


def _is_known(box: Box, others: Sequence[Box]) -> bool:
    """Different things often overlap, so between classes only much the same box counts."""
    return overlaps(box, [other for other in others if other.label == box.label]) or overlaps(box, others, 0.7)


def _runs_wanted(stills: Sequence[Still]) -> Iterator[_Run]:
    """Each box forwards, and then each backwards, unless the very next picture has it already."""
    pictures = [index for index, still in enumerate(stills) if not still.is_trail]
    for order, step in ((pictures, 1), (pictures[::-1], -1)):
        for index, following in itertools.pairwise(order):
            own, theirs = stills[index].labels or [], stills[following].labels or []
            short = Counter(box.label for box in own) - Counter(box.label for box in theirs)
            for box in own:
                if short[box.label] and not _is_known(box, theirs):
                    yield _Run(box, range(index, order[-1] + step, step))


def _retraces(run: _Run, earlier: _Run, stills: Sequence[Still]) -> bool:
    """Whether `earlier` came the other way to this very box, and never lost it."""
    last = list(earlier.boxes(stills))[-1]
    is_unbroken = all(stills[index].is_trail for index in earlier.unsure())
    return (
        is_unbroken
        and earlier.indexes.step != run.indexes.step
        and last[1] == run.indexes[0]
        and _is_known(last[2], [run.box])
    )


def _taken(run: _Run, runs: Sequence[_Run]) -> Taken | None:
    """None if it has no twin."""
    twins = [
        other for other in runs if other is not run and (other.indexes, other.box.label) == (run.indexes, run.box.label)
    ]
    if not twins:
        return None
    taken: list[list[np.ndarray]] = [[] for _ in run.indexes]
    for twin in twins:
        for boxes, place in zip(taken, twin.places, strict=False):
            if place.box is not None:
                boxes.append(place.box)
    return taken


def _carry(
    run: _Run, stills: Sequence[Still], taken: Taken | None, tracker: Tracker, progress: ShowProgress, title: str
) -> None:
    """It goes on until it meets a label of its own."""
    way = [stills[index] for index in run.indexes]
    start = way[0].fractions_of(run.box)
    run.places = [Place(start), *(Place() for _ in way[1:])]
    ticks, reached = iter(progress(way, len(way), title)), 0
    for step, place in tracker(way, start, taken):
        for _ in range(reached, step):
            next(ticks, None)
        reached, still = max(reached, step), way[step]
        if place.box is not None and still.labels == []:  # so it follows something else
            return
        run.places[step] = place
        if place.box is not None and _is_known(still.box_at(place.box, run.box.label), still.labels or []):
            del run.places[step + 1 :]
            return
