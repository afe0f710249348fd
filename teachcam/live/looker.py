"""The thread that takes a camera's second looks, so that no picture waits for them."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

BUSY_SHARE = 0.5  # of a core, however many looks wait,
BURST_SECONDS = 0.5  # after a first run of about this length
FAILURE_SECONDS = 5.0

Describe = Callable[[Sequence[np.ndarray], int | None], np.ndarray]


@dataclass(eq=False)
class Look:
    """At one box of one frame."""

    crop: np.ndarray | None  # until it is over
    glance: np.ndarray
    cut_area: float  # of a box that the picture's border cut off, or else NaN
    clock: float
    priority: float
    description: np.ndarray | None = None
    ms: float = 0.0

    @property
    def is_over(self) -> bool:
        """It then has its description, unless it failed or was given up."""
        return self.crop is None


class Looker:
    def __init__(self) -> None:
        self._failure: Exception | None = None
        self._last_start = 0.0
        self._waiting: list[tuple[Look, Describe]] = []
        self._changed = threading.Condition()
        self._is_closing = False
        self._thread = threading.Thread(target=self._work, name="second looks", daemon=True)

    @property
    def failure(self) -> Exception | None:
        """Of the last look, if that was lately."""
        return self._failure if time.perf_counter() - self._last_start < FAILURE_SECONDS else None

    def ask(self, looks: Sequence[Look], describe: Describe) -> None:
        with self._changed:
            self._waiting = [each for each in self._waiting if not each[0].is_over]
            self._waiting += [(look, describe) for look in looks]
            self._changed.notify()
        if self._thread.ident is None:
            self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        if self._thread.ident is not None:
            self._thread.join()

    def _work(self) -> None:
        rested = 0.0  # the time by which it will have made up for its work
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closing, rested - BURST_SECONDS - time.perf_counter())
                self._changed.wait_for(lambda: self._is_closing or self._waiting)
                if self._is_closing:
                    return
                self._waiting.sort(key=lambda each: -each[0].priority)
                look, describe = self._waiting.pop(0)
            start, cpu = time.perf_counter(), time.thread_time()
            self._take(look, describe)
            rested = max(rested, start) + (time.thread_time() - cpu) / BUSY_SHARE

    def _take(self, look: Look, describe: Describe) -> None:
        if (crop := look.crop) is None:
            return
        start = self._last_start = time.perf_counter()
        try:
            look.description, self._failure = describe([crop], 1)[0], None
        except Exception as error:  # the pipeline names it, and the box is asked for again
            self._failure = error
        look.ms, look.crop = 1000 * (time.perf_counter() - start), None
