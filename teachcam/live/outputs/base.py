"""What all outputs have in common: a thread behind a bounded queue, so that a slow one slows nothing else."""

import enum
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from pathlib import Path

from teachcam.live.actions import Action
from teachcam.live.events import Event
from teachcam.live.frames import Result
from teachcam.system.failures import describe

QUEUE_LENGTH = 12  # 33 MB of 720p, and well under the second that a crash may cost
IDLE_SECONDS = 0.2
STALL_SECONDS = 5.0


class ReaderLeft(Exception):
    """The program that read the output has ended, as `head` does. That is no failure."""


class Tap(enum.Enum):
    """Where in the pipeline an output is fed."""

    FRAMES = enum.auto()  # every frame, with no boxes: the model need not run
    FRAMES_WITH_BOXES = enum.auto()  # every frame, with the latest boxes
    RESULTS = enum.auto()  # only the frames that the model had time for, each with its own boxes


class Output(ABC):
    def __init__(self, name: str, tap: Tap, queue_length: int | None = None) -> None:
        """`name` completes "The … stopped"."""
        self.name, self.tap = name, tap
        self.dropped = 0
        self.error = ""
        self.fault = ""  # a trouble that may pass, such as a server that is away
        self.is_passive = False  # it takes what comes, and keeps neither the camera nor the model busy
        self.destination: Hashable = None  # of the rules' actions that it carries out
        # Told of each snapshot or clip, on this output's thread, with the first and last event time that it shows
        self.on_file: Callable[[Path, float, float], object] = lambda *_: None
        self._queue: queue.Queue[Result] = queue.Queue(queue_length or QUEUE_LENGTH)
        self._stopping = threading.Event()
        self._last_free = time.perf_counter()
        self._thread = threading.Thread(target=self._run, name=f"output: {name}")

    @property
    def is_finished(self) -> bool:
        return self._thread.ident is not None and not self._thread.is_alive()

    @property
    def is_stopped(self) -> bool:
        return self._stopping.is_set()

    @property
    def is_stalled(self) -> bool:
        return self._thread.is_alive() and time.perf_counter() - self._last_free > STALL_SECONDS

    @property
    def is_behind(self) -> bool:
        """A file can wait for it, where a camera cannot. Nothing waits for one that has a fault."""
        return self._queue.qsize() >= QUEUE_LENGTH // 2 and self._thread.is_alive() and not self.fault

    @property
    def stall_message(self) -> str:
        return f"The {self.name} has stalled, and is losing frames. Its disk may be too slow, or gone."

    @property
    def trouble(self) -> str:
        """What is wrong while it still runs."""
        return self.fault or (self.stall_message if self.is_stalled else "")

    @property
    def loss_message(self) -> str:
        """What it left out, where that is no failure."""
        return f"The {self.name} was too slow for {self.dropped} frames, which were dropped." if self.dropped else ""

    @property
    def failure_message(self) -> str:
        return f"The {self.name} stopped. {self.error.rstrip('.')}."

    def start(self) -> None:
        self._last_free = time.perf_counter()
        self._thread.start()

    def offer(self, result: Result) -> None:
        if self.is_finished:
            return
        try:
            self._queue.put_nowait(result)
        except queue.Full:
            self.dropped += 1

    def offer_events(self, result: Result) -> None:  # noqa: B027
        """For events that come with no new frame, as when the camera is lost. The rest of `result` is old."""

    def actions_in(self, event: Event) -> list[Action]:
        return [action for action in event.actions if action.destination == self.destination]

    def stop(self) -> None:
        """What is queued is still written."""
        self._stopping.set()

    def join(self, timeout: float | None = None) -> bool:
        """Returns whether it is over."""
        if self._thread.ident is not None:
            self._thread.join(timeout)
        return not self._thread.is_alive()

    @property
    def _is_ending(self) -> bool:
        """The main thread may have died of an error, and the file must still be finished."""
        return self._stopping.is_set() or not threading.main_thread().is_alive()

    def _run(self) -> None:
        try:
            try:
                self._drain()
            finally:
                self.finish()
        except ReaderLeft:
            pass
        except Exception as error:
            self.error = describe(error)

    def _drain(self) -> None:
        while not (self._queue.empty() and self._is_ending):
            try:
                self.handle(self._queue.get(timeout=IDLE_SECONDS))
            except queue.Empty:
                if not self._stopping.is_set():
                    self.idle()
            self._last_free = time.perf_counter()

    @abstractmethod
    def handle(self, result: Result) -> None: ...

    def idle(self) -> None:  # noqa: B027
        """Called while nothing comes."""

    def finish(self) -> None:  # noqa: B027
        """Called last, also after a failure."""
