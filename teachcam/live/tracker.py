"""Steady boxes with lasting ids.

As in ByteTrack, a weak detection may continue a track but never start one. So may one that waits for its second
look, and else it starts a track that nobody hears of until it is judged.
"""

import itertools
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from teachcam.boxes import Boxes
from teachcam.dataset.class_match import class_key
from teachcam.live.frame_clock import FrameClock, Tick
from teachcam.live.frames import Frame
from teachcam.live.glances import changes, glances_at
from teachcam.live.matching import MAX_DISTANCE, best_step, cheapest_pairs, distances, pair_costs
from teachcam.live.tracks import NO_CLASS, UNNAMED, Tracks, cut_edges
from teachcam.live.unjudged import Accepted, HeldTracks, Sighting, Unjudged, Verdict

WEAK_SHARE = 0.5  # of the threshold: the detector is run down to this
BRIDGED_FRAMES = 5  # a box is drawn on through this many missed frames,
BRIDGED_SECONDS = 0.4  # and for no longer than this
FORGOTTEN_SECONDS = 1.0
WEAK_SECONDS = 0.7  # how long weak detections alone keep a box on show


class Tracked(NamedTuple):
    shown: Boxes  # with those that are carried over a few missed frames
    seen: Boxes  # only those that the model found in this frame
    origins: dict[int, list[float]]  # by id, for all that are still known: the centre where each was first seen
    is_explained: np.ndarray  # for each detection, whether it belongs to a box on show
    late: dict[int, Accepted]  # by id: those that were judged only now, with where they have been


class Tracker:
    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._tickets = itertools.count(1)
        self._wanted: set[str] = set()
        self._classes: dict[str, int] = {}  # its own numbers, as a model's change when another joins it
        self._size = 0, 0
        self.reset()

    @property
    def is_settled(self) -> bool:
        """Whether no track is about to be confirmed, hidden or dropped. Only new detections may decide those."""
        tracks = self._tracks
        is_changing = (tracks.seconds_weak > 0) | (tracks.seconds_as_rival > 0)
        return not (self._held or (is_changing | (tracks.misses > 0) | (tracks.hits == 1) | (tracks.ids == 0)).any())

    @property
    def awaits_first_verdicts(self) -> bool:
        """Whether something that was there from the start is still unjudged."""
        return self._held.has_first_frame

    def reset(self) -> None:
        self._tracks = Tracks.starting_at(np.empty((0, 4), np.float32), np.empty(0, np.float32), np.empty(0, int))
        self._held = HeldTracks()
        self._clock: FrameClock | None = None
        self._paces = deque([1.0], maxlen=3)  # the last steps, over those that the clock expected

    def keep_only(self, labels: set[str]) -> None:
        """The other tracks keep their ids, so that hiding one class counts no other twice."""
        self._wanted = labels
        if unwanted := [number for label, number in self._classes.items() if label not in labels]:
            tracks = self._tracks = self._tracks[~np.isin(self._tracks.classes, unwanted)]
            has_lost_rival = np.isin(tracks.rivals, unwanted)
            tracks.rivals[has_lost_rival], tracks.leads[has_lost_rival] = NO_CLASS, 1
            tracks.seconds_as_rival[has_lost_rival] = 0

    def update(
        self, found: Boxes, conf: float | np.ndarray, frame: Frame, unjudged: Sequence[Unjudged] = ()
    ) -> Tracked:
        """`found` goes down to WEAK_SHARE of `conf`, which may differ for each box."""
        if self._clock and frame.clock < self._clock.now:
            self.reset()
        is_first_frame = self._clock is None or frame.size != self._size  # as for pictures that are no sequence
        numbers = np.array([self._classes.setdefault(name, len(self._classes)) for name in found.names], int)
        edges, scores, classes, is_strong = found.xyxy, found.scores, numbers[found.class_ids], found.scores > conf
        if more := len(unjudged):
            edges, scores = np.vstack([edges, *(each.xyxy for each in unjudged)]), np.pad(scores, (0, more))
            classes, is_strong = np.append(classes, [NO_CLASS] * more), np.append(is_strong, [True] * more)
        late = self._release(frame.time)  # first, so that what is rejected by now takes no other's detection
        glances = glances_at(frame.picture, edges) if len(edges) and (unjudged or self._held) else None
        if self._clock:
            self._advance(self._clock.tick(frame), edges, frame.size)
        else:
            self._clock = FrameClock(frame)
        self._size = frame.size

        rows, columns = self._continue(edges, scores, classes, is_strong, glances)
        is_explained, is_new = np.zeros(len(edges), bool), is_strong.copy()
        is_explained[columns], is_new[columns] = self._tracks.seconds_weak[rows] <= WEAK_SECONDS, False
        tickets = np.zeros(len(edges), int)
        tickets[columns] = self._tracks.tickets[rows]
        self._drop_lost()
        if is_new.any():
            starts = np.flatnonzero(is_new & (classes == NO_CLASS))
            tickets[starts] = list(itertools.islice(self._tickets, len(starts)))
            new = Tracks.starting_at(edges[is_new], scores[is_new], classes[is_new])
            new.tickets = tickets[is_new]
            self._tracks += new
        if is_first_frame:
            self._confirm(np.flatnonzero((self._tracks.ids == 0) & (self._tracks.misses == 0)))
        if glances is not None:
            self._hold(tickets, edges, glances, [*map(Verdict, found, is_strong.tolist()), *unjudged], frame.time)
        late |= self._release(frame.time)
        return self._report(found.names, numbers, (is_explained | is_new)[: len(found)], late)

    def _advance(self, tick: Tick, edges: np.ndarray, size: tuple[int, int]) -> None:
        if size != self._size:
            self._tracks.rescale(np.divide(size, self._size))
        if tick.held:  # what was missing from that frame was missing all that time
            self._tracks.seconds_unseen[self._tracks.misses > 0] += tick.held
            self._drop_lost()
        step = best_step(self._tracks, edges, tick.steps, size)
        self._tracks.age(step, tick.watched)
        self._paces.append(step / tick.steps[0])
        if min(self._paces) > 1.4 or max(self._paces) < 0.6:  # so many drops or repeats in a row are a change of speed
            self._tracks.change_pace(self._paces[-1])
            self._paces.append(1)

    def _continue(
        self,
        edges: np.ndarray,
        scores: np.ndarray,
        classes: np.ndarray,
        is_strong: np.ndarray,
        glances: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the tracks that were seen again, and the detection of each."""
        tracks = self._tracks
        if not (len(tracks) and len(edges)):
            return np.empty(0, int), np.empty(0, int)
        costs = pair_costs(tracks, edges, classes, is_strong, self._size)
        if glances is not None:  # with no class to go by, a track goes by appearance
            for row in np.flatnonzero(tracks.tickets):
                costs[row] += changes(self._held.last_glance(tracks.tickets[row])[None], glances).clip(0, 1)
        rows, columns = cheapest_pairs(costs)
        # A box in one frame alone is flicker. So may two be that lie far apart, unless a third lies on their way.
        if (is_unsure := tracks.ids[rows] == 0).any():
            unsure = rows[is_unsure]
            apart = distances(tracks.predicted()[unsure], tracks.whole_sizes[unsure], edges[columns[is_unsure]])
            limits = np.where(tracks.hits[unsure] == 1, MAX_DISTANCE, MAX_DISTANCE / 2)
            self._confirm(unsure[apart.diagonal() < limits])
        tracks.follow(rows, edges[columns], cut_edges(edges[columns], self._size))
        is_held = tracks.classes[rows] == NO_CLASS
        tracks.seconds_weak[rows[is_held]] = tracks.seconds_as_rival[rows[is_held]] = 0
        voting = columns[is_judged := ~is_held & (classes[columns] != NO_CLASS)]
        tracks.vote(rows[is_judged], classes[voting], scores[voting], is_strong[voting])
        self._replace_swapped()
        return rows, columns

    def _confirm(self, rows: np.ndarray) -> None:
        self._tracks.ids[rows] = UNNAMED
        rows = rows[self._tracks.tickets[rows] == 0]
        best_first = rows[(-self._tracks.scores[rows]).argsort(kind="stable")]
        self._tracks.ids[best_first] = list(itertools.islice(self._ids, len(rows)))

    def _hold(
        self,
        tickets: np.ndarray,
        edges: np.ndarray,
        glances: np.ndarray,
        detections: Sequence[Verdict | Unjudged],
        time: float,
    ) -> None:
        confirmed = self._tracks.tickets[self._tracks.ids > 0].tolist()
        for ticket, xyxy, glance, detection in zip(tickets.tolist(), edges.tolist(), glances, detections, strict=True):
            if ticket:
                self._held.note(ticket, Sighting(time, tuple(xyxy), glance, detection, ticket in confirmed))

    def _release(self, time: float) -> dict[int, Accepted]:
        """The tracks that are judged now become like any other, or are forgotten."""
        late = {}
        for ticket, accepted in self._held.judged(self._tracks.tickets.tolist(), time, self._spelled):
            tracks, track_id = self._tracks, 0
            is_it = tracks.tickets == ticket
            if accepted is None:
                self._tracks = tracks[~is_it]
                continue
            if accepted.way:
                late[track_id := next(self._ids)] = accepted
            first = accepted.first
            tracks.ids[is_it], tracks.tickets[is_it], tracks.scores[is_it] = track_id, 0, first.score
            tracks.classes[is_it], tracks.origins[is_it] = self._classes[first.label], accepted.origin
        return late

    def _spelled(self, label: str) -> str | None:
        """Two models may spell one class in two ways."""
        alike = (name for name in self._wanted if label not in self._classes and class_key(name) == class_key(label))
        return label if label in self._wanted else min(alike, default=None)

    def _replace_swapped(self) -> None:
        """A class that flickers is one object, but one that has changed for good is another."""
        tracks = self._tracks
        is_swapped = (tracks.misses == 0) & (tracks.leads < 0) & (tracks.seconds_as_rival > FORGOTTEN_SECONDS)
        if len(rows := np.flatnonzero(is_swapped)):
            tracks.swap_classes(rows)
            self._confirm(rows)

    def _drop_lost(self) -> None:
        tracks = self._tracks
        is_lost = (tracks.seconds_unseen > FORGOTTEN_SECONDS) | (tracks.seconds_weak > WEAK_SECONDS + FORGOTTEN_SECONDS)
        if not (tracks.is_moving & (tracks.ids > 0)).any():  # in traffic, a box seen once may turn up further on
            is_lost |= (tracks.ids == 0) & (tracks.misses > 0)
        if is_lost.any():
            self._tracks = tracks[~is_lost]

    def _report(
        self, names: tuple[str, ...], numbers: np.ndarray, is_explained: np.ndarray, late: dict[int, Accepted]
    ) -> Tracked:
        tracks = self._tracks
        class_ids = np.zeros(len(self._classes), np.int64)
        class_ids[numbers] = np.arange(len(numbers))
        boxes = Boxes(tracks.predicted(), class_ids[tracks.likeliest_classes], tracks.scores, names, tracks.ids)
        boxes, is_known = boxes.clipped(*self._size), (tracks.ids > 0) & (tracks.tickets == 0)
        is_recent = (tracks.misses <= BRIDGED_FRAMES) & (tracks.seconds_unseen <= BRIDGED_SECONDS)
        is_shown = is_known & is_recent & (tracks.seconds_weak <= WEAK_SECONDS) & (boxes.sizes.min(axis=1) > 1)
        rows = np.flatnonzero(is_shown)
        rows = rows[(-tracks.scores[rows]).argsort(kind="stable")]
        origins = dict(zip(tracks.ids[is_known].tolist(), tracks.origins[is_known].tolist(), strict=True))
        return Tracked(boxes[rows], boxes[rows[tracks.misses[rows] == 0]], origins, is_explained, late)
