"""A thread that writes results to disk, behind a bounded queue, so that a slow disk never slows the view."""

import queue
import threading
from abc import ABC, abstractmethod

from teachcam.errors import describe
from teachcam.live.frames import Result

QUEUE_LENGTH = 12  # 33 MB of 720p, and well under the second that a crash may cost
IDLE_SECONDS = 0.2


class Worker(ABC):
    def __init__(self, name: str) -> None:
        self.dropped = 0
        self.error = ""
        self._queue: queue.Queue[Result] = queue.Queue(QUEUE_LENGTH)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name)

    @property
    def is_finished(self) -> bool:
        return self._thread.ident is not None and not self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def offer(self, result: Result) -> None:
        try:
            self._queue.put_nowait(result)
        except queue.Full:
            self.dropped += 1

    def stop(self) -> None:
        """What is queued is still written."""
        self._stopping.set()

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        try:
            try:
                # The main thread may have died of an error, and the file must still be finished.
                while not (self._queue.empty() and (self._stopping.is_set() or not threading.main_thread().is_alive())):
                    try:
                        self.handle(self._queue.get(timeout=IDLE_SECONDS))
                    except queue.Empty:
                        if not self._stopping.is_set():
                            self.idle()
            finally:
                self.finish()
        except Exception as error:
            self.error = describe(error)

    @abstractmethod
    def handle(self, result: Result) -> None: ...

    def idle(self) -> None:  # noqa: B027
        """Called while no results come."""

    @abstractmethod
    def finish(self) -> None: ...
