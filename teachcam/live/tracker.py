"""Steady boxes with lasting ids.

As in ByteTrack, a weak detection may continue a track but never start one.
"""

import itertools
from collections import deque
from typing import NamedTuple

import numpy as np

from teachcam.boxes import Boxes
from teachcam.live.frame_clock import FrameClock, Tick
from teachcam.live.frames import Frame
from teachcam.live.matching import MAX_DISTANCE, best_step, cheapest_pairs, distances, pair_costs
from teachcam.live.tracks import NO_CLASS, Tracks

WEAK_SHARE = 0.5  # of the threshold: the detector is run down to this
BRIDGED_FRAMES = 5  # a box is drawn on through this many missed frames,
BRIDGED_SECONDS = 0.4  # and for no longer than this
FORGOTTEN_SECONDS = 1.0
WEAK_SECONDS = 0.7  # how long weak detections alone keep a box on show
BORDER = 2  # pixels from the picture's edge, within which a box is taken to be cut off


class Tracked(NamedTuple):
    shown: Boxes  # with those that are carried over a few missed frames
    seen: Boxes  # only those that the model found in this frame
    origins: dict[int, list[float]]  # by id, for all that are still known: the centre where each was first seen
    is_explained: np.ndarray  # for each detection, whether it belongs to a box on show


class Tracker:
    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._classes: dict[str, int] = {}  # its own numbers, as a model's change when another joins it
        self._size = 0, 0
        self.reset()

    @property
    def is_settled(self) -> bool:
        """Whether no track is about to be confirmed, hidden or dropped. Only new detections may decide those."""
        tracks = self._tracks
        is_changing = (tracks.seconds_weak > 0) | (tracks.seconds_as_rival > 0)
        return not (is_changing | (tracks.misses > 0) | (tracks.hits == 1) | (tracks.ids == 0)).any()

    def reset(self) -> None:
        self._tracks = Tracks.starting_at(np.empty((0, 4), np.float32), np.empty(0, np.float32), np.empty(0, int))
        self._clock: FrameClock | None = None
        self._paces = deque([1.0], maxlen=3)  # the last steps, over those that the clock expected

    def keep_only(self, labels: set[str]) -> None:
        """The other tracks keep their ids, so that hiding one class counts no other twice."""
        if unwanted := [number for label, number in self._classes.items() if label not in labels]:
            tracks = self._tracks = self._tracks[~np.isin(self._tracks.classes, unwanted)]
            has_lost_rival = np.isin(tracks.rivals, unwanted)
            tracks.rivals[has_lost_rival], tracks.leads[has_lost_rival] = NO_CLASS, 1
            tracks.seconds_as_rival[has_lost_rival] = 0

    def update(self, found: Boxes, conf: float | np.ndarray, frame: Frame) -> Tracked:
        """`found` goes down to WEAK_SHARE of `conf`, which may differ for each box."""
        if self._clock and frame.clock < self._clock.now:
            self.reset()
        is_first_frame = self._clock is None or frame.size != self._size  # as for pictures that are no sequence
        if self._clock:
            self._advance(self._clock.tick(frame), found, frame.size)
        else:
            self._clock = FrameClock(frame)
        self._size = frame.size

        numbers = np.array([self._classes.setdefault(name, len(self._classes)) for name in found.names], int)
        classes, is_strong = numbers[found.class_ids], found.scores > conf
        rows, columns = self._continue(found, classes, is_strong)
        is_explained, is_new = np.zeros(len(found), bool), is_strong.copy()
        is_explained[columns], is_new[columns] = self._tracks.seconds_weak[rows] <= WEAK_SECONDS, False
        self._drop_lost()
        if is_new.any():
            self._tracks += Tracks.starting_at(found.xyxy[is_new], found.scores[is_new], classes[is_new])
        if is_first_frame:
            self._confirm(np.flatnonzero((self._tracks.ids == 0) & (self._tracks.misses == 0)))
        return self._report(found.names, numbers, is_explained | is_new)

    def _advance(self, tick: Tick, found: Boxes, size: tuple[int, int]) -> None:
        if size != self._size:
            self._tracks.rescale(np.divide(size, self._size))
        if tick.held:  # what was missing from that frame was missing all that time
            self._tracks.seconds_unseen[self._tracks.misses > 0] += tick.held
            self._drop_lost()
        step = best_step(self._tracks, found.xyxy, tick.steps, size)
        self._tracks.age(step, tick.watched)
        self._paces.append(step / tick.steps[0])
        if min(self._paces) > 1.4 or max(self._paces) < 0.6:  # so many drops or repeats in a row are a change of speed
            self._tracks.change_pace(self._paces[-1])
            self._paces.append(1)

    def _continue(self, found: Boxes, classes: np.ndarray, is_strong: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the tracks that were seen again, and the detection of each."""
        tracks = self._tracks
        if not (len(tracks) and len(found)):
            return np.empty(0, int), np.empty(0, int)
        is_cut = np.hstack([found.xyxy[:, :2] < BORDER, found.xyxy[:, 2:] > np.subtract(self._size, BORDER)])
        rows, columns = cheapest_pairs(pair_costs(tracks, found.xyxy, classes, is_strong, self._size))
        # A box in one frame alone is flicker. So may two be that lie far apart, unless a third lies on their way.
        if (is_unsure := tracks.ids[rows] == 0).any():
            unsure = rows[is_unsure]
            apart = distances(tracks.predicted()[unsure], tracks.whole_sizes[unsure], found.xyxy[columns[is_unsure]])
            limits = np.where(tracks.hits[unsure] == 1, MAX_DISTANCE, MAX_DISTANCE / 2)
            self._confirm(unsure[apart.diagonal() < limits])
        tracks.follow(rows, found.xyxy[columns], is_cut[columns])
        tracks.vote(rows, classes[columns], found.scores[columns], is_strong[columns])
        self._replace_swapped()
        return rows, columns

    def _confirm(self, rows: np.ndarray) -> None:
        best_first = rows[(-self._tracks.scores[rows]).argsort(kind="stable")]
        self._tracks.ids[best_first] = list(itertools.islice(self._ids, len(rows)))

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

    def _report(self, names: tuple[str, ...], numbers: np.ndarray, is_explained: np.ndarray) -> Tracked:
        tracks = self._tracks
        class_ids = np.zeros(len(self._classes), np.int64)
        class_ids[numbers] = np.arange(len(numbers))
        boxes = Boxes(tracks.predicted(), class_ids[tracks.likeliest_classes], tracks.scores, names, tracks.ids)
        boxes, is_known = boxes.clipped(*self._size), tracks.ids > 0
        is_recent = (tracks.misses <= BRIDGED_FRAMES) & (tracks.seconds_unseen <= BRIDGED_SECONDS)
        is_shown = is_known & is_recent & (tracks.seconds_weak <= WEAK_SECONDS) & (boxes.sizes.min(axis=1) > 1)
        rows = np.flatnonzero(is_shown)
        rows = rows[(-tracks.scores[rows]).argsort(kind="stable")]
        origins = dict(zip(tracks.ids[is_known].tolist(), tracks.origins[is_known].tolist(), strict=True))
        return Tracked(boxes[rows], boxes[rows[tracks.misses[rows] == 0]], origins, is_explained)
