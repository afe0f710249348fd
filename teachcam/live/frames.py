"""What passes between the threads."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import cv2
import numpy as np

from teachcam.boxes import Boxes
from teachcam.inference.detector import Timing
from teachcam.live.events import MAX_WAITING_EVENTS, Count, Event

T = TypeVar("T")
_NO_BOXES = Boxes.of([])
_NO_TIME = Timing(0, 0, 0)


@dataclass(frozen=True, eq=False)
class Frame:
    picture: np.ndarray
    captured: float  # time.perf_counter()
    position: float | None = None  # seconds into a video, or the number of a picture in a folder

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]

    @property
    def clock(self) -> float:
        """Seconds, for measuring how far apart two frames are."""
        return self.captured if self.position is None else self.position

    @property
    def time(self) -> float:
        """As it is reported: seconds since 1970, or into a video."""
        return round(time.time() - time.perf_counter() + self.captured if self.position is None else self.position, 4)


@dataclass(frozen=True, eq=False)
class Result:
    """A frame with its boxes. The model always sees the frame unmirrored."""

    frame: Frame
    boxes: Boxes
    timing: Timing
    candidates: Boxes  # this frame's own detections, before tracking and down to half the threshold
    mirror: bool = False
    is_repeat: bool = False  # the same frame again, under changed settings
    events: tuple[Event, ...] = ()
    counts: tuple[Count, ...] = ()

    @classmethod
    def unboxed(cls, frame: Frame, mirror: bool) -> "Result":
        """A frame that the model has not seen."""
        return cls(frame, _NO_BOXES, _NO_TIME, _NO_BOXES, mirror)

    @property
    def is_unboxed(self) -> bool:
        return self.timing is _NO_TIME

    def in_place_of(self, skipped: "Result") -> "Result":
        """A frame may be skipped, but what happened in it must still be told."""
        return replace(self, events=(skipped.events + self.events)[-MAX_WAITING_EVENTS:]) if skipped.events else self

    def as_shown(self) -> tuple[np.ndarray, Boxes]:
        picture = self.frame.picture
        return (cv2.flip(picture, 1), self.boxes.mirrored(picture.shape[1])) if self.mirror else (picture, self.boxes)


class Slot(Generic[T]):
    """Holds only the newest item, so a slow reader skips and never lags."""

    def __init__(self, replacing: Callable[[T, T], T] = lambda new, _: new) -> None:
        self._replacing = replacing
        self._item: T | None = None
        self._filled = threading.Condition()
        self.skipped = 0

    def put(self, item: T) -> bool:
        """Returns whether the slot was empty, which is when its reader needs waking."""
        with self._filled:
            was_empty = self._item is None
            self.skipped += not was_empty
            self._item = item if self._item is None else self._replacing(item, self._item)
            self._filled.notify()
        return was_empty

    def take(self, timeout: float = 0) -> T | None:
        with self._filled:
            self._filled.wait_for(lambda: self._item is not None, timeout)
            item, self._item = self._item, None
        return item
