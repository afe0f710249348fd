"""What all sources have in common."""

import enum
import math
import threading
import time
from abc import ABC, abstractmethod

from teachcam.errors import UserError
from teachcam.live.frames import Frame
from teachcam.system.addresses import Address

RESTING_SECONDS = 0.5  # between frames that nobody needs, which still show that the source works


class Need(enum.Enum):
    """What will be done with the next frames, so that a source can spare itself the rest."""

    NOTHING = enum.auto()
    THUMBNAILS = enum.auto()  # and now and then a whole picture
    PICTURES = enum.auto()


class SourceError(UserError):
    """The source must be opened again."""


class LoginError(SourceError):
    """Many network cameras lock an account after a few of these in a row."""


class FrameError(UserError):
    """One frame is lost, and the next may be fine."""


class Source(ABC):
    """`open`, `read` and `close` are called by one thread at a time."""

    name: str
    description = ""  # what it really gives, once open
    is_finite = False  # it has an end, unlike a camera; known once it is open

    def __init__(self) -> None:
        self.is_open = False
        self.ended = False
        self.stopping = threading.Event()  # ends any wait inside `read`
        self.need = Need.PICTURES
        self._last_given = -math.inf

    @property
    def key(self) -> str:
        """The same whenever this source is opened, and safe to save."""
        return self.name

    def open(self) -> None:
        self.is_open = True

    @abstractmethod
    def read(self) -> Frame | None:
        """Wait for the next frame. None means that there is none just now."""

    def close(self) -> None:
        self.is_open = False

    def play_again(self) -> None:
        """From the start, once it has ended."""
        self.ended = False

    def _skips_frame(self) -> bool:
        now = time.perf_counter()
        if self.need is Need.NOTHING and now - self._last_given < RESTING_SECONDS:
            return True
        self._last_given = now
        return False


class Remote(Source):
    """A source on the network, whose certificate the user may have to vouch for."""

    def __init__(self, address: Address, trust_certificate: bool = False) -> None:
        super().__init__()
        self.address = address
        self.name = str(address)
        self.trust_certificate = trust_certificate  # takes effect at the next `open`
        self.certificate_refused = False


class Recorded(Source):
    """A source that can be paused, stepped and sought in."""

    length = 0.0  # the last position
    is_finite = True

    def __init__(self) -> None:
        super().__init__()
        self.paused = False
        self.position = 0.0
        self._lock = threading.Lock()
        self._target: float | None = None
        self._steps = 0

    def seek(self, position: float) -> None:
        with self._lock:
            self._target, self._steps = min(max(position, 0), self.length), 0

    def play_again(self) -> None:
        self.seek(0)

    def step(self, frames: int) -> None:
        with self._lock:
            self.paused = True
            self._steps += frames

    def read(self) -> Frame | None:
        with self._lock:
            target, self._target = self._target, None
            step = 0 if target is not None else (self._steps > 0) - (self._steps < 0)
            self._steps -= step
        if target is not None or step < 0:
            self.ended = False
            frame = self._before(self.position) if target is None else self._at(target)
        elif step or not (self.paused or self.ended):
            frame = self._next(on_time=not step)
        else:
            frame = None
        if frame is None:
            self.stopping.wait(0.02)
        elif frame.position is not None:
            self.position = frame.position
        return frame

    def _is_due(self, moment: float) -> bool:
        """Waits only briefly, so that a pause or a seek is never held up."""
        self.stopping.wait(min(0.1, max(0.0, moment - time.perf_counter())))
        return time.perf_counter() >= moment - 0.002

    @abstractmethod
    def _next(self, on_time: bool) -> Frame | None: ...

    @abstractmethod
    def _at(self, position: float) -> Frame | None: ...

    @abstractmethod
    def _before(self, position: float) -> Frame | None: ...
