"""One frame to one result: detection, class filter and tracking."""

from dataclasses import dataclass

import numpy as np

from teachcam import Detector
from teachcam.inference.detector import DEFAULT_IOU
from teachcam.live.frames import Frame, Result
from teachcam.live.tracker import WEAK_SHARE, Tracker


@dataclass(frozen=True)
class Tuning:
    """Replaced whole, so that a frame never meets one model with another's settings."""

    detector: Detector
    conf: float
    iou: float = DEFAULT_IOU
    hidden: frozenset[str] = frozenset()
    track: bool = False
    mirror: bool = False

    @classmethod
    def of(cls, detector: Detector, track: bool = False) -> "Tuning":
        return cls(detector, detector.conf, detector.iou, track=track)


class Analyser:
    def __init__(self) -> None:
        self._tracker = Tracker()
        self._tracked_with: tuple[object, ...] = ()

    def __call__(self, frame: Frame, tuning: Tuning, *, alone: bool = False, is_repeat: bool = False) -> Result:
        """`alone` is for a frame that does not follow from the one before."""
        track = tuning.track and not alone
        found, timing = tuning.detector.timed(frame.picture, tuning.conf * WEAK_SHARE, tuning.iou)
        if tuning.hidden:
            found = found[np.array([label not in tuning.hidden for label in found.labels], bool)]
        boxes = found[found.scores > tuning.conf]
        if track:
            height, width = frame.picture.shape[:2]
            if self._tracked_with != (context := (tuning.detector, tuning.hidden, width, height)):
                self._tracked_with = context
                self._tracker.reset()
            now = frame.captured if frame.position is None else frame.position
            boxes = self._tracker.update(found, now, tuning.conf, (width, height))
        return Result(frame, boxes, timing, found, tuning.mirror, is_repeat)
