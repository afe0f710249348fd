"""What passes between the threads."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from teachcam.boxes import Boxes
from teachcam.inference.detector import Timing
from teachcam.live.events import MAX_WAITING_EVENTS, Count, Event
from teachcam.pictures import Photo

T = TypeVar("T")
BLIND_SECONDS = 8.0  # with no frame for this long, a camera is taken to be offline
MAX_THUMBNAIL_SIDE = 240  # 720p becomes 160×90, where an object of 20 px fills at least one pixel
_JPEG_READS = cv2.IMREAD_COLOR, cv2.IMREAD_REDUCED_COLOR_2, cv2.IMREAD_REDUCED_COLOR_4, cv2.IMREAD_REDUCED_COLOR_8
_NO_BOXES = Boxes.of([])
_NO_TIME = Timing(0, 0, 0)


class Deferred(NamedTuple):
    """A camera's picture, of which only a thumbnail has been made."""

    make: Callable[[], np.ndarray]
    size: tuple[int, int]
    thumbnail: np.ndarray

    @classmethod
    def of_jpeg(cls, data: np.ndarray, size: tuple[int, int]) -> "Deferred | None":
        """For about half the cost of decoding it whole. None if it is damaged, or not of that size."""
        halvings = sum(max(size) > MAX_THUMBNAIL_SIDE * scale for scale in (1, 2, 4))
        small = cv2.imdecode(data, _JPEG_READS[halvings])
        if small is None or small.shape[1::-1] != tuple(np.ceil(np.divide(size, 2**halvings))):
            return None
        return cls(lambda: np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR)), size, halved_to_thumbnail(small))


def halved_to_thumbnail(picture: np.ndarray) -> np.ndarray:
    while max(picture.shape[:2]) > MAX_THUMBNAIL_SIDE and min(picture.shape[:2]) > 1:
        height, width = picture.shape[0] // 2, picture.shape[1] // 2  # halving is OpenCV's fastest mean
        picture = cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return picture


class Frame:
    def __init__(self, content: np.ndarray | Deferred | Photo, captured: float, position: float | None = None) -> None:
        self._content = content
        self.size = (content.shape[1], content.shape[0]) if isinstance(content, np.ndarray) else content.size
        self.photo = content if isinstance(content, Photo) else None
        self.captured = captured  # time.perf_counter()
        self.position = position  # seconds into a video, or the number of a picture in a folder
        self.capture: object = None  # the Capture: the same for all frames since a source was chosen
        self.number = 0  # among those, so that skipped frames can be told from slow ones

    @cached_property
    def picture(self) -> np.ndarray:
        """BGR. It may be decoded only now, so ask for `size` where that is enough."""
        if isinstance(content := self._content, Photo):
            return content.at_least(1)
        return content.make() if isinstance(content, Deferred) else content

    def thumbnail(self) -> np.ndarray:
        """A small copy, in which to look for change. Each of its pixels is the mean of a square of the frame's."""
        return self._content.thumbnail if isinstance(self._content, Deferred) else halved_to_thumbnail(self.picture)

    @property
    def clock(self) -> float:
        """Seconds, for measuring how far apart two frames are."""
        return self.captured if self.position is None else self.position

    @property
    def time(self) -> float:
        """As it is reported: seconds since 1970, or into a video."""
        return round(time.time() - time.perf_counter() + self.captured if self.position is None else self.position, 4)


NO_FRAME = Frame(np.empty((0, 0, 3), np.uint8), 0)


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
    is_still: bool = False  # the picture differs from those before it only by noise
    is_reused: bool = False  # the model did not run, so its detections and their timing are an earlier frame's
    seen_ids: frozenset[int] | None = None  # the tracks that the model found in this frame. None if nothing is counted.
    awaits_first_verdicts: bool = False  # something that was in view from the start has not had its second look yet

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
