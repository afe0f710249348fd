"""The window's one segmenter: started when it is first wanted, and never waited for."""

from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from app.state.tasks import Tasks
from teachcam.errors import UserError
from teachcam.labelling.segmenter import Click, Picked, Segmenter, can_segment

REST_MS = 120_000  # unwanted for this long, it gives its memory back


class SharedSegmenter(QObject):
    answered = Signal()  # also when it has failed to

    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self._tasks = tasks
        self._process: Segmenter | None = None
        self.has_answered = False  # it takes many seconds to start
        self._users: set[object] = set()
        self._picks: deque[tuple[Path, Sequence[Click], Callable[[Picked | None], object]]] = deque()
        self._to_prepare: Path | None = None
        self._is_asking = self._has_failed = False
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        self._rest.timeout.connect(self.close_if_unused)

    @property
    def is_picking(self) -> bool:
        return bool(self._picks)

    @property
    def is_starting(self) -> bool:
        return self._is_asking and not self.has_answered

    def warm_up(self) -> None:
        """For a click that will come soon."""
        self._rest.start()
        if not (self._is_asking or self._has_failed) and (process := self.started()) and not self.has_answered:
            self._ask(process, process.warm_up, lambda _: None)

    def started(self) -> Segmenter | None:
        """None if this machine has none."""
        if not (self._process and self._process.is_running):
            self._close_process()
            self._process, self.has_answered = Segmenter() if can_segment() else None, False
        return self._process

    def hold(self, user: object) -> None:
        self._users.add(user)

    def let_go(self, user: object) -> None:
        self._users.discard(user)
        self._rest.start()

    def prepare(self, picture: Path) -> None:
        """So that a click on it is answered quickly. Only the latest picture is prepared."""
        if not self._has_failed:  # or every picture would start a process that dies
            self._to_prepare = picture
            self._ask_next()

    def pick(self, picture: Path, clicks: Sequence[Click], done: Callable[[Picked | None], object]) -> None:
        """Answers come in the order of asking. A failure is reported, and answered with None."""
        self._picks.append((picture, clicks, done))
        self._ask_next()

    def close_if_unused(self) -> None:
        if not (self._users or self._picks):
            self.close()

    def close(self) -> None:
        self._to_prepare = None
        self._picks.clear()
        self._close_process()

    def _close_process(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()

    def _ask_next(self) -> None:
        if self._is_asking or not (self._picks or self._to_prepare):
            return
        if (process := self.started()) is None:
            self.close()
        elif self._picks:
            picture, clicks, _ = self._picks[0]
            self._ask(process, lambda: process.pick(picture, clicks), self._picked)
        elif wanted := self._to_prepare:
            self._to_prepare = None
            self._ask(process, lambda: process.show(wanted), lambda _: None)

    def _ask(self, process: Segmenter, question: Callable[[], Any], done: Callable[[Any], object]) -> None:
        def work(_: object) -> Any:
            try:
                return question()
            except UserError:
                if process is self._process:  # or it was closed on purpose
                    raise
                return None

        def answered(answer: Any = None) -> None:
            self._is_asking, self._has_failed = False, process is self._process and not process.is_running
            self.has_answered = process is self._process
            if self._has_failed:
                self._to_prepare = None
            done(answer)
            self._ask_next()
            self.answered.emit()

        self._is_asking = True
        self._tasks.start(work, answered, otherwise=answered)

    def _picked(self, picked: Picked | None) -> None:
        if self._picks:
            self._picks.popleft()[2](picked)
