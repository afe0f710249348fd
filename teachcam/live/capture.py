"""The capture thread: it reads without pause, and opens its source again after any fault."""

import itertools
import threading
from collections.abc import Callable

from teachcam.errors import UserError
from teachcam.live.frames import Frame
from teachcam.live.sources.base import FrameError, LoginError, Need, Source
from teachcam.system.failures import describe

RETRY_SECONDS = 0.25
LOGIN_RETRY_SECONDS = 300


class Capture:
    def __init__(
        self,
        source: Source,
        deliver: Callable[[Frame], None],
        notify: Callable[[str], None],
        after: "Capture | None" = None,
        need: Callable[[], Need] = lambda: Need.PICTURES,
    ) -> None:
        """Waits for the capture `after` to end first, as a camera can be open only once."""
        self.source = source
        self.fault = ""  # why no frames are coming
        self._deliver, self._notify, self._need = deliver, notify, need
        self._after = after
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        self.source.stopping.set()

    def join(self, timeout: float | None = None) -> None:
        self._thread.join(timeout)

    def _run(self) -> None:
        if self._after:
            self._after.join()
            self._after = None
        source, size, numbers = self.source, None, itertools.count()
        while not source.stopping.is_set():
            try:
                if not source.is_open:
                    source.open()
                source.need = self._need()
                frame = source.read()
            except FrameError as error:
                self.fault = str(error)
                self._notify(self.fault)
                continue
            except Exception as error:  # whatever a driver raises, the view must say so and carry on
                expected = isinstance(error, UserError | OSError)
                self.fault = describe(error) if expected else f"{source.name} failed ({type(error).__name__})."
                source.close()
                source.stopping.wait(LOGIN_RETRY_SECONDS if isinstance(error, LoginError) else RETRY_SECONDS)
                continue
            if frame and not source.stopping.is_set():
                self.fault = ""
                if frame.position is None and size not in (None, frame.size):
                    self._notify(f"{source.name} changed its resolution, and now gives {source.description}.")
                size = frame.size
                frame.capture, frame.number = self, next(numbers)
                self._deliver(frame)
        source.close()
