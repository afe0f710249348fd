"""Which of a video's candidates get a second look, and when. Between looks, each keeps its last description.

What is chosen depends on the frames and their clock alone, so a file that waits for its looks always gives one result.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from teachcam.boxes import Boxes, areas, pairwise_iou
from teachcam.inference.decode import logit, sigmoid
from teachcam.inference.detector import Detector
from teachcam.inference.judging import CLEARLY_BETTER, NESTED, SAME_BOX, TOUCHING, Candidates, shared
from teachcam.inference.shipped import DESCRIPTION_LENGTH, NO_BOXES, crop_for_look
from teachcam.live.frames import Frame
from teachcam.live.glances import changes, glances_at, known_again
from teachcam.live.looker import Look, Looker
from teachcam.live.tracks import cut_edges
from teachcam.live.unjudged import Verdict

PROMISING = 0.0  # the finder's margin, above which a new box gets its look at once
SPARE_LOOKS_A_SECOND, MOST_SPARE_LOOKS = 2.0, 14.0  # for the other new boxes, and for looking again
RESERVED_LOOKS = 10.0  # of those, for new boxes and for verdicts in real doubt
AGEING = 0.03  # as a change of glance, each second
SWAY = 8.0  # how far a change of 1 may move a margin
DUE, REAL, VOID = 0.3, 0.8, 3.0  # doubts of a verdict: worth a spare look, worth a reserved one, and too great to wait
JOLT, LEAST_JOLT = 5.0, 0.03  # times a box's usual change in one frame, and at least: its thing may have been swapped
GROWTH = 1.3  # of a box's area, from which it may show more of its thing
NEW = 100  # what a look that cannot wait has over any other, in priority
REMEMBERED_SECONDS, MOST_REMEMBERED = 3.0, 200
MOST_WAITING, PATIENCE_SECONDS = 48, 5.0
_UNKNOWN = np.full(DESCRIPTION_LENGTH, np.nan, np.float32)


@dataclass(frozen=True)
class Finds:
    """One model's candidates in one frame, with the look that stands for each."""

    detector: Detector
    conf: float
    lowest: float  # the score down to which boxes are wanted
    candidates: Candidates
    looks: Sequence[Look | None] = ()

    @property
    def descriptions(self) -> np.ndarray:
        rows = [_UNKNOWN if look is None or look.description is None else look.description for look in self.looks]
        return np.array(rows, np.float32).reshape(-1, DESCRIPTION_LENGTH)

    def margins(self, scores: np.ndarray) -> np.ndarray:
        return logit(scores) - logit(self.conf)

    def decided(self) -> tuple[Boxes, np.ndarray]:
        """By the looks that have ended so far. Also gives the candidate that each box comes from."""
        return self.detector.decide(self.candidates, self.descriptions, self.lowest)


class Pending(NamedTuple):
    """The candidates that lie on one thing, and wait for their first looks."""

    xyxy: np.ndarray
    parts: list[tuple[Finds, np.ndarray]]  # with which of the candidates they are
    awaited: list[Look]  # also those of the neighbours, of which it may be a piece

    @property
    def is_waiting(self) -> bool:
        return not all(look.is_over for look in self.awaited)

    def verdict(self) -> Verdict | None:
        boxes = []
        for finds, is_own in self.parts:
            decided, rows = finds.decided()
            boxes += [(box, finds.conf) for box in decided[is_own[rows]]]
        box, conf = max(boxes, key=lambda each: each[0].score - each[1], default=(None, 0))
        return box and Verdict(box, box.score > conf)


@dataclass
class _Thing:
    """What a box shows, for as long as it is known again."""

    xyxy: np.ndarray
    glance: np.ndarray
    cut_area: float
    last_seen: float
    sightings: int = 1
    unrest: float = math.inf  # its usual change in one frame
    was_jolted: bool = False  # since its last look was asked for
    look: Look | None = None  # with its description
    next_look: Look | None = None

    @property
    def has_come_in(self) -> bool:
        """Whether its look was at a piece on the picture's border, and there is now more of it to see."""
        then = self.look.cut_area if self.look else math.nan
        return not (math.isnan(then) or self.cut_area < GROWTH * then)

    def take_over(self, before: "_Thing", change: float) -> None:
        self.was_jolted = before.was_jolted or change > LEAST_JOLT + JOLT * before.unrest
        self.unrest = max(change, 0.9 * before.unrest) if before.sightings > 1 else change
        self.sightings, self.look, self.next_look = before.sightings + 1, before.look, before.next_look
        if (look := self.next_look) and look.is_over:
            self.look, self.next_look = self.look if look.description is None else look, None


class SecondLooks:
    def __init__(self, looker: Looker | None) -> None:
        self._looker = looker
        self._under_way: list[Look] = []
        self.reset()

    @property
    def is_settled(self) -> bool:
        """Whether every candidate of the last frame was judged, and no look is yet to be taken into account."""
        return not (self._under_way or self._has_unjudged)

    def reset(self) -> None:
        for look in self._under_way:
            look.crop = None
        self._things: list[_Thing] = []
        self._spare, self._clock = RESERVED_LOOKS, math.inf
        self._has_unjudged = False
        self._last: tuple[Sequence[Finds], Sequence[Boxes]] = (), ()

    def __call__(self, frame: Frame, each: Sequence[Finds]) -> tuple[list[Boxes], list[Pending], float]:
        """Each model's boxes, what waits for a look, and the milliseconds spent since the last call, on any thread."""
        start = time.perf_counter()
        previous, ms = self._clock, self._advance(frame.clock)
        self._has_unjudged = False
        if any(finds.candidates.needs_look.any() for finds in each):
            boxes, pending = self._judge(frame, each, previous)
            ms += 1000 * (time.perf_counter() - start)
        else:
            boxes, pending = [finds.detector.unlooked(finds.candidates) for finds in each], []
        self._last = each, boxes
        return boxes, pending, ms

    def _judge(self, frame: Frame, each: Sequence[Finds], previous: float) -> tuple[list[Boxes], list[Pending]]:
        numbers: dict[tuple[float, ...], int] = {}  # of the distinct boxes, as one may stand for many objects
        places = [np.full(len(finds.candidates), -1) for finds in each]  # each candidate's number, if it needs a look
        for finds, its in zip(each, places, strict=True):
            wanted = finds.candidates.boxes.xyxy[rows := finds.candidates.needs_look]
            its[rows] = [numbers.setdefault(tuple(box), len(numbers)) for box in wanted.tolist()]
        things = self._recognise(frame, np.array(list(numbers), np.float32), previous)

        def with_looks(looks: list[Look | None]) -> list[Finds]:
            looks = [*looks, None]
            return [replace(f, looks=[looks[n] for n in its.tolist()]) for f, its in zip(each, places, strict=True)]

        if chosen := self._choose(things, with_looks([thing.look for thing in things]), places):
            self._look_at(frame, chosen, each[0].detector)
        self._has_unjudged = any(thing.look is None for thing in things)
        boxes = [finds.decided()[0] for finds in with_looks([thing.look for thing in things])]
        is_pending = np.array([*(bool(thing.next_look and not thing.look) for thing in things), False])
        if not is_pending.any():
            return boxes, []
        awaiting = with_looks([thing.look or thing.next_look for thing in things])
        return boxes, _gathered(awaiting, is_pending[np.concatenate(places)], _passing(each, boxes))

    def _advance(self, clock: float) -> float:
        """Returns the milliseconds of the looks that have ended on the looker's thread."""
        if clock < self._clock:
            self.reset()
        self._spare = min(self._spare + max(clock - self._clock, 0) * SPARE_LOOKS_A_SECOND, MOST_SPARE_LOOKS)
        self._clock = clock
        for look in self._under_way:
            if clock - look.clock > PATIENCE_SECONDS:
                look.crop = None
        over = [look for look in self._under_way if look.is_over]
        self._under_way = [look for look in self._under_way if look not in over]
        return sum(look.ms for look in over)

    def _recognise(self, frame: Frame, xyxy: np.ndarray, previous: float) -> list[_Thing]:
        """`previous` is the clock of the frame before."""
        glances = glances_at(frame.picture, xyxy)
        cut_areas = np.where(cut_edges(xyxy, frame.size).any(axis=1), areas(xyxy), np.nan).tolist()
        things = [_Thing(*each, frame.clock) for each in zip(xyxy, glances, cut_areas, strict=True)]
        old = [thing for thing in self._things if frame.clock - thing.last_seen < REMEMBERED_SECONDS]
        taken = set()
        if old:
            old_xyxy, old_glances = np.array([thing.xyxy for thing in old]), np.array([thing.glance for thing in old])
            unseen = previous - np.array([thing.last_seen for thing in old])
            rows, columns = known_again(old_xyxy, old_glances, unseen, xyxy, glances)
            steps = changes(old_glances[rows], glances[columns])
            for row, column, step in zip(rows.tolist(), columns.tolist(), steps.tolist(), strict=True):
                things[column].take_over(old[row], step)
                taken.add(row)
        self._things = [*things, *(thing for row, thing in enumerate(old) if row not in taken)][:MOST_REMEMBERED]
        return things

    def _choose(
        self, things: list[_Thing], each: Sequence[Finds], places: Sequence[np.ndarray]
    ) -> list[tuple[float, _Thing]]:
        """With their priorities: new things by the finder's margin, and then the verdicts most in doubt."""
        promise, margins = np.full((2, len(things) + 1), -np.inf)
        for finds, its in zip(each, places, strict=True):
            np.maximum.at(promise, its, finds.margins(finds.candidates.boxes.scores))
            np.fmax.at(margins, its, finds.margins(finds.detector.rescored(finds.candidates, finds.descriptions)))
        promise, is_found = promise[:-1], margins[:-1] > 0
        changed, doubts = self._doubts(things, margins[:-1])
        is_void = (changed > VOID) | [thing.look is None or thing.has_come_in or thing.was_jolted for thing in things]
        xyxy = np.array([thing.xyxy for thing in things])
        holding = is_found & ~is_void
        is_on_found = shared(xyxy, xyxy[holding]) > NESTED
        is_part = (is_on_found & (promise[:, None] < promise[holding] - CLEARLY_BETTER)).any(axis=1)
        is_urgent = is_void & ~is_part & (promise > PROMISING)
        if (is_weak := is_void & ~is_urgent & ~is_on_found.any(axis=1)).any():
            # An object that its finder begins to doubt must not blink.
            is_urgent |= is_weak & (pairwise_iou(xyxy, _passing(*self._last)) > SAME_BOX).any(axis=1)
        urgent, spare = [], []
        for number, thing in enumerate(things):
            if thing.next_look:
                continue
            if is_urgent[number]:
                thing.look = thing.look if is_found[number] else None  # an object stays on show meanwhile
                urgent.append((NEW + promise[number], thing))
            elif thing.look is None and thing.sightings > 1:  # most weak boxes are gone again by then
                spare.append((DUE + sigmoid(promise[number]), thing))
            elif thing.look and (is_void[number] or doubts[number] > DUE):
                spare.append((doubts[number] + is_void[number], thing))
        chosen = sorted(urgent, key=lambda each: -each[0])
        for doubt, thing in sorted(spare, key=lambda each: -each[0]):
            if self._spare >= 1 + (RESERVED_LOOKS if thing.look and doubt < REAL else 0):
                self._spare -= 1
                chosen.append((doubt, thing))
        return chosen

    def _doubts(self, things: list[_Thing], margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How likely each verdict is to have turned: for the change in its box since the look, and for its age too."""
        looked = np.array([thing.look.glance if thing.look else thing.glance for thing in things])
        ages = np.array([self._clock - thing.look.clock if thing.look else 0 for thing in things])
        changed, sways = changes(looked, np.array([thing.glance for thing in things])), SWAY / (np.abs(margins) + 1)
        return changed * sways, (changed + AGEING * ages) * sways

    def _look_at(self, frame: Frame, chosen: list[tuple[float, _Thing]], detector: Detector) -> None:
        looker = self._looker if frame.position is None else None
        chosen = chosen[: MOST_WAITING - len(self._under_way)] if looker else chosen
        crops = [crop_for_look(frame.picture, thing.xyxy) for _, thing in chosen]
        looks = [
            Look(crop, t.glance, t.cut_area, frame.clock, priority)
            for crop, (priority, t) in zip(crops, chosen, strict=True)
        ]
        for _, thing in chosen:
            thing.was_jolted = False
        if looker:
            for look, (_, thing) in zip(looks, chosen, strict=True):
                thing.next_look = look
            self._under_way += looks
            looker.ask(looks, detector.describe)
        else:
            for look, (_, thing), description in zip(looks, chosen, detector.describe(crops), strict=True):
                thing.look, look.description, look.crop = look, description, None


def _passing(each: Sequence[Finds], decided: Sequence[Boxes]) -> np.ndarray:
    passing = (boxes.xyxy[boxes.scores > finds.conf] for finds, boxes in zip(each, decided, strict=True))
    return np.concatenate([NO_BOXES, *passing])


def _gathered(each: Sequence[Finds], is_pending: np.ndarray, found: np.ndarray) -> list[Pending]:
    """Nested candidates are one thing, at the likeliest one's box. Those on a box that is `found` add no new thing."""
    xyxy = np.concatenate([finds.candidates.boxes.xyxy for finds in each])
    margins = np.concatenate([finds.margins(finds.candidates.boxes.scores) for finds in each])
    looks = [look for finds in each for look in finds.looks]
    is_left = is_pending & ~(shared(xyxy, found) > NESTED).any(axis=1)
    ends, pending = np.cumsum([len(finds.candidates) for finds in each])[:-1], []
    while is_left.any():
        best = np.where(is_left, margins, -np.inf).argmax()
        shares = shared(xyxy[best, None], xyxy)[0]
        is_own = is_left & (shares > NESTED)
        is_own[best] = True
        parts = [(finds, its) for finds, its in zip(each, np.split(is_own, ends), strict=True) if its.any()]
        awaited = [look for row in np.flatnonzero(is_own | is_pending & (shares > TOUCHING)) if (look := looks[row])]
        pending.append(Pending(xyxy[best], parts, awaited))
        is_left &= ~is_own
    return pending
