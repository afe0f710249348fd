"""The segmenter that answers the window's clicks: loaded when it is first wanted, and never waited for."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from app.state.tasks import Tasks
from teachcam.labelling.segmenter import Click, Picked, Segmenter
from teachcam.system.allocator import release_freed_memory

REST_MS = 120_000  # unwanted for this long, it gives its memory back


class SharedSegmenter(QObject):
    """Only a click counts as a task. Preparing holds nothing up, and leaves its faults for the click to report."""

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks, self._worker = tasks, ThreadPoolExecutor(1, "segmenter")
        self._segmenter: Segmenter | None = None
        self._picks: deque[tuple[Future[Picked | None], Callable[[Picked | None], object]]] = deque()
        self._preparing: Future[None] = Future()
        self._is_closed = False
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        self._rest.timeout.connect(self.unload)

    @property
    def is_picking(self) -> bool:
        return bool(self._picks)

    def warm_up(self) -> None:
        """For a click that will come soon."""
        if self._segmenter is None:
            self._worker.submit(self._wanted().warm_up)

    def prepare(self, picture: Path) -> None:
        """So that a click on it is answered quickly. Only the latest picture is prepared."""
        self._preparing.cancel()
        if not self._is_closed:  # an editor's timer may still run out after the window has closed
            self._preparing = self._worker.submit(self._wanted().show, picture)

    def pick(self, picture: Path, clicks: Sequence[Click], done: Callable[[Picked | None], object]) -> None:
        """Answers come in the order of asking. A failure is reported, and answered with None."""
        self._picks.append((self._worker.submit(self._wanted().pick, picture, clicks), done))
        if len(self._picks) == 1:
            self._await_pick()

    def unload(self) -> None:
        """What has been asked is still answered."""
        self._segmenter = None
        release_freed_memory()

    def close(self) -> None:
        self._is_closed = True
        self._preparing.cancel()
        self._worker.shutdown()

    def _wanted(self) -> Segmenter:
        self._rest.start()
        self._segmenter = self._segmenter or Segmenter()
        return self._segmenter

    def _await_pick(self) -> None:
        def answered(picked: Picked | None = None) -> None:
            self._picks.popleft()
            if self._picks:
                self._await_pick()
            done(picked)

        future, done = self._picks[0]
        self._tasks.start(lambda _: future.result(), answered, otherwise=answered)
