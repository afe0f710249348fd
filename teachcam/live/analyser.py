"""One frame to one result: detection, second looks, class filter, tracking and counting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from teachcam.boxes import Boxes, pairwise_iou
from teachcam.dataset.class_match import class_key
from teachcam.inference.detector import DEFAULT_IOU, Detector, Timing
from teachcam.inference.ensemble import joined, joint_names
from teachcam.live.counting import Counting
from teachcam.live.events import Count, Event
from teachcam.live.frames import Frame, Result
from teachcam.live.looker import Looker
from teachcam.live.regions import Line, Zone
from teachcam.live.second_looks import Finds, Pending, SecondLooks
from teachcam.live.stillness import NearMisses, Stillness
from teachcam.live.totals import Totals
from teachcam.live.tracker import WEAK_SHARE, Tracker

MAX_MODELS = 8
SAME_BOX_IOU, SAME_PLACE_IOU = 0.8, 0.5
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
    def models(self) -> tuple[Companion, ...]:
        return Companion(self.detector, self.conf), *self.companions

    @property
    def names(self) -> tuple[str, ...]:
        return joint_names(detector.info.names for detector in self.detectors)

    @property
    def has_looks(self) -> bool:
        return any(detector.has_looks for detector in self.detectors)

    @cached_property
    def thresholds(self) -> np.ndarray:
        """For each of `names`, the lowest of the models that know it."""
        models = sorted(self.models, key=lambda model: -model[1])
        lowest = {class_key(name): conf for detector, conf in models for name in detector.info.names}
        return np.array([lowest[class_key(name)] for name in self.names], np.float32)


class Found(NamedTuple):
    """What the models make of one frame, before any other frame counts. The keys are their places in the Tuning."""

    boxes: dict[int, Boxes]
    finds: dict[int, Finds]  # of those whose looks are spared
    timings: list[Timing]


class _Detections(NamedTuple):
    boxes: Boxes  # down to a share of their model's threshold
    thresholds: np.ndarray  # for each box
    timing: Timing
    pending: Sequence[Pending]
    tuning: Tuning
    size: tuple[int, int]
    clock: float


class Analyser:
    def __init__(self, *, may_reuse: bool = False, looker: Looker | None = None, spares_looks: bool = True) -> None:
        """If it `may_reuse`, the model rests while the scene stands still.

        A `looker` takes a camera's second looks. Otherwise each frame waits for them. Unless it `spares_looks`, every
        frame gets all of them, as pictures do that may have nothing in common.
        """
        self._second_looks = SecondLooks(looker) if spares_looks else None
        self._shown = Boxes.of([])
        self._stillness = Stillness() if may_reuse else None
        self._near_misses = NearMisses()
        self._last: _Detections | None = None
        self._tracker = Tracker()
        self._counting = Counting()
        self._totals = Totals()
        self._untold: tuple[Event, ...] = ()  # no output gets a repeated frame, so its events wait
        self._capture: object = None
        self._detector: Detector | None = None
        self._resets: int | None = None

    def find(self, frame: Frame, tuning: Tuning) -> Found:
        """Most of the work on a frame. Any thread may do it `ahead` of the frame's turn."""
        return _find(frame, tuning, self._second_looks is not None)

    def __call__(
        self, frame: Frame, tuning: Tuning, *, alone: bool = False, is_repeat: bool = False, ahead: Found | None = None
    ) -> Result:
        """`alone` is for a frame that does not follow from the one before."""
        is_still, reused = (False, None) if alone else self._reusable(frame, tuning)
        self._last = None  # in case the model fails
        if self._second_looks and frame.capture is not self._capture:
            self._second_looks.reset()
        self._last = reused or _detect(frame, tuning, None if alone else self._second_looks, ahead)
        found, thresholds, timing, pending = self._last[:4]
        if tuning.hidden:
            is_wanted = np.array([label not in tuning.hidden for label in found.labels], bool)
            found, thresholds = found[is_wanted], thresholds[is_wanted]
        # The first model's classes come first. It is the one that these frames would teach.
        candidates = found[found.class_ids < len(tuning.detector.info.names)] if tuning.companions else found
        result = Result(frame, found[found.scores > thresholds], timing, candidates, tuning.mirror, is_repeat)
        result = replace(result, is_still=is_still, is_reused=reused is not None)
        events = self._untold + self._prepare(frame, tuning, found.names)
        events, self._untold = ((), events) if is_repeat else (events, ())
        if not alone:
            if pending and not tuning.track:
                result = replace(result, boxes=_held_over(result.boxes, self._shown, pending, tuning))
            self._shown = result.boxes
            is_explained = found.scores > thresholds
            if tuning.track or tuning.count:
                rows = _best_guesses(found, thresholds, tuning)
                tracked = self._tracker.update(found[rows], thresholds[rows], frame, pending)
                is_explained = np.ones(len(found), bool)
                is_explained[rows] = tracked.is_explained
                if tuning.track:  # a track may be from before the threshold was raised
                    shown = tracked.shown
                    lowest = tuning.thresholds[shown.class_ids] if tuning.companions else tuning.conf
                    result = replace(result, boxes=shown[shown.scores > lowest])
                if tuning.count:
                    self._totals.add(late := self._counting.catch_up(tracked.late, tuning.mirror))
                    events += late + self._count(tracked.seen, tracked.origins, frame, tuning)
                    seen_ids = () if tracked.seen.track_ids is None else tracked.seen.track_ids.tolist()
                    is_early = self._tracker.awaits_first_verdicts
                    result = replace(result, seen_ids=frozenset(seen_ids), awaits_first_verdicts=is_early)
            if not reused:
                share = (found.scores / thresholds)[~is_explained].max(initial=0)
                self._near_misses.note(share, has_changed=not (is_still and self._tracker.is_settled))
        return replace(result, events=events, counts=self._totals.counts)

    def _prepare(self, frame: Frame, tuning: Tuning, names: tuple[str, ...]) -> tuple[Event, ...]:
        """Follows changes of source and settings. What leaves because of them is not in totals that start anew."""
        events: tuple[Event, ...] = ()
        is_new_source = frame.capture is not self._capture
        if is_new_source or tuning.detector is not self._detector:
            self._capture, self._detector = frame.capture, tuning.detector
            self._tracker.reset()
            events += self._count(Boxes.of([]), {}, frame, tuning)
        self._tracker.keep_only(set(names) - tuning.hidden)
        if tuning.count:
            exits = self._counting.look_at(tuning.regions, frame)
            self._totals.add(exits)
            events += exits
            self._totals.look_at(tuning.regions, tuple(name for name in names if name not in tuning.hidden))
        if is_new_source or self._resets != tuning.resets:
            self._resets = tuning.resets
            self._totals.restart_from(tuning.earlier_counts)
        return events

    def _count(self, seen: Boxes, origins: dict[int, list[float]], frame: Frame, tuning: Tuning) -> tuple[Event, ...]:
        events = self._counting.update(seen, origins, frame, tuning.mirror)
        self._totals.add(events)
        return events

    def _reusable(self, frame: Frame, tuning: Tuning) -> tuple[bool, _Detections | None]:
        """Whether the scene stands still, and the last detections if they hold for this frame too."""
        if not (self._stillness and self._stillness(frame.thumbnail())):
            return False, None
        last = self._last
        if not (last and last.tuning is tuning and last.size == frame.size):
            return False, None
        if not 0 <= frame.clock - last.clock < MAX_REUSE_SECONDS:
            self._stillness.start_from_here()
            return True, None
        is_judged = self._second_looks is None or self._second_looks.is_settled
        return True, last if is_judged and self._tracker.is_settled and not self._near_misses.may_pass else None


def _best_guesses(found: Boxes, thresholds: np.ndarray, tuning: Tuning) -> np.ndarray:
    """The rows that are left if a model that gives one box two classes keeps only the likelier."""
    if len(np.unique(found.class_ids)) < 2:
        return np.arange(len(found))
    ends = [
        len(joint_names(d.info.names for d in tuning.detectors[:count])) for count in range(1, len(tuning.detectors))
    ]
    models = np.searchsorted(ends, found.class_ids, side="right").tolist()
    rectangles, merits = np.hstack([found.xyxy[:, :2], found.sizes]).tolist(), (found.scores / thresholds).tolist()
    return np.sort(cv2.dnn.NMSBoxesBatched(rectangles, merits, models, 0, max(SAME_BOX_IOU, tuning.iou)))


def _held_over(boxes: Boxes, before: Boxes, pending: Sequence[Pending], tuning: Tuning) -> Boxes:
    """With no tracker to carry it, a box would blink whenever it had to wait for a look."""
    is_waiting = pairwise_iou(before.xyxy, np.array([each.xyxy for each in pending])).max(axis=1) > SAME_PLACE_IOU
    kept = [box._replace(track_id=None) for box in before[is_waiting] if box.label in {*boxes.names} - tuning.hidden]
    return Boxes.of([*boxes, *kept], boxes.names)


def _find(frame: Frame, tuning: Tuning, spares_looks: bool) -> Found:
    each, timings, finds = {}, [], {}
    for number, (detector, conf) in enumerate(tuning.models):
        if spares_looks and detector.has_looks:
            candidates, timing = detector.find(frame.picture, conf * WEAK_SHARE, tuning.iou)
            finds[number] = Finds(detector, conf, conf * WEAK_SHARE, candidates)
        elif frame.photo:
            each[number], timing = detector.timed_photo(frame.photo, conf * WEAK_SHARE, tuning.iou)
        else:
            each[number], timing = detector.timed(frame.picture, conf * WEAK_SHARE, tuning.iou)
        timings.append(timing)
    return Found(each, finds, timings)


def _detect(frame: Frame, tuning: Tuning, second_looks: SecondLooks | None, ahead: Found | None) -> _Detections:
    """With no `second_looks`, every candidate gets its look."""
    each, finds, timings = ahead or _find(frame, tuning, second_looks is not None)
    pending: list[Pending] = []
    if second_looks and (finds or not second_looks.is_settled):
        judged, pending, ms = second_looks(frame, list(finds.values()))
        each |= zip(finds, judged, strict=True)
        timings.append(Timing(0, 0, 0, ms))
    if tuning.companions:
        found, thresholds = joined([each[n] for n in sorted(each)], [conf for _, conf in tuning.models], tuning.iou)
    else:
        found, thresholds = each[0], np.full(len(each[0]), tuning.conf, np.float32)
    timing = Timing(*map(sum, zip(*timings, strict=True)))
    return _Detections(found, thresholds, timing, pending, tuning, frame.size, frame.clock)
