"""One frame to one result: detection, class filter, tracking and counting."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from teachcam.boxes import Boxes
from teachcam.inference.detector import DEFAULT_IOU, Detector, Timing
from teachcam.inference.several import joined, joint_names
from teachcam.live.counting import Counting
from teachcam.live.events import Count
from teachcam.live.frames import Frame, Result
from teachcam.live.regions import Line, Zone
from teachcam.live.stillness import Stillness
from teachcam.live.tracker import WEAK_SHARE, Tracker

MAX_MODELS = 8
MAX_REUSE_SECONDS = 1.0  # the model then runs anyway, for a change too faint to be told from noise


class Companion(NamedTuple):
    """A model that runs beside the first, with a threshold of its own."""

    detector: Detector
    conf: float


@dataclass(frozen=True)
class Tuning:
    """Replaced whole, so that a frame never meets one model with another's settings."""

    detector: Detector
    conf: float
    iou: float = DEFAULT_IOU
    hidden: frozenset[str] = frozenset()
    track: bool = False  # whether the boxes are the tracker's
    mirror: bool = False
    companions: tuple[Companion, ...] = ()
    count: bool = False  # whether there are events and counts, for which the tracker runs in any case
    regions: tuple[Zone | Line, ...] = ()
    earlier_counts: tuple[Count, ...] = ()  # of a run that this one carries on: the totals start from them
    resets: int = 0  # raising it sets the totals back to their start

    @classmethod
    def of(cls, detector: Detector, *others: Detector, track: bool = False) -> "Tuning":
        companions = tuple(Companion(other, other.conf) for other in others)
        return cls(detector, detector.conf, detector.iou, track=track, companions=companions)

    @property
    def detectors(self) -> tuple[Detector, ...]:
        return self.detector, *(companion.detector for companion in self.companions)

    @property
    def names(self) -> tuple[str, ...]:
        return joint_names(detector.info.names for detector in self.detectors)


class _Detections(NamedTuple):
    boxes: Boxes  # down to a share of their model's threshold
    thresholds: np.ndarray  # for each box
    timing: Timing
    tuning: Tuning
    size: tuple[int, int]
    clock: float


class Analyser:
    def __init__(self, *, may_reuse: bool = False) -> None:
        """If it `may_reuse`, the model rests while the scene stands still."""
        self._stillness = Stillness() if may_reuse else None
        self._last: _Detections | None = None
        self._tracker = Tracker()
        self._tracked_with: tuple[object, ...] = ()
        self._counting = Counting()
        self._resets: int | None = None

    def __call__(self, frame: Frame, tuning: Tuning, *, alone: bool = False, is_repeat: bool = False) -> Result:
        """`alone` is for a frame that does not follow from the one before."""
        is_still, reused = (False, None) if alone else self._look(frame, tuning)
        self._last = None  # in case the model fails
        self._last = reused or _Detections(*_detect(frame.picture, tuning), tuning, frame.size, frame.clock)
        found, thresholds, timing = self._last.boxes, self._last.thresholds, self._last.timing
        if tuning.hidden:
            is_wanted = np.array([label not in tuning.hidden for label in found.labels], bool)
            found, thresholds = found[is_wanted], thresholds[is_wanted]
        # The first model's classes come first. It is the one that these frames would teach.
        candidates = found[found.class_ids < len(tuning.detector.info.names)] if tuning.companions else found
        result = Result(frame, found[found.scores > thresholds], timing, candidates, tuning.mirror, is_repeat)
        result = replace(result, is_still=is_still, is_reused=reused is not None)
        if tuning.count:
            self._counting.look_at(tuning.regions, tuple(name for name in found.names if name not in tuning.hidden))
        if self._resets != tuning.resets:
            self._resets = tuning.resets
            self._counting.restart_from(tuning.earlier_counts)
        if alone or not (tuning.track or tuning.count):
            return replace(result, counts=self._counting.counts)

        if self._tracked_with != (context := (tuning.detector, frame.size)):
            self._tracked_with = context
            self._tracker.reset()
        self._tracker.keep_only(set(found.names) - tuning.hidden)
        tracked = self._tracker.update(found, frame.clock, thresholds, frame.size)
        events = self._counting.update(tracked, self._tracker.ids, frame, tuning.mirror) if tuning.count else ()
        boxes = tracked if tuning.track else result.boxes
        return replace(result, boxes=boxes, events=events, counts=self._counting.counts)

    def _look(self, frame: Frame, tuning: Tuning) -> tuple[bool, _Detections | None]:
        """Whether the scene stands still, and the last detections if they hold for this frame too."""
        if not (self._stillness and self._stillness(frame.thumbnail())):
            return False, None
        last = self._last
        if not (last and last.tuning is tuning and last.size == frame.size):
            return False, None
        if not 0 <= frame.clock - last.clock < MAX_REUSE_SECONDS:
            self._stillness.start_from_here()
            return True, None
        return True, last if self._tracker.is_settled else None


def _detect(picture: np.ndarray, tuning: Tuning) -> tuple[Boxes, np.ndarray, Timing]:
    """The boxes down to a share of their model's threshold, with that threshold for each."""
    thresholds = [tuning.conf, *(companion.conf for companion in tuning.companions)]
    each = [
        detector.timed(picture, conf * WEAK_SHARE, tuning.iou)
        for detector, conf in zip(tuning.detectors, thresholds, strict=True)
    ]
    if not tuning.companions:
        found, timing = each[0]
        return found, np.full(len(found), tuning.conf, np.float32), timing
    timing = Timing(*map(sum, zip(*(timing for _, timing in each), strict=True)))
    return *joined([found for found, _ in each], thresholds, tuning.iou), timing
