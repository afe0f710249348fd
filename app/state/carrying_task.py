"""Carrying a take's boxes while the window stays in use."""

import threading
from collections.abc import Iterable, Iterator
from typing import Any

from PySide6.QtCore import QObject, Signal

from app.state.messages import Messages
from app.state.tasks import Tasks
from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.labelling.carrying.suggestions import carry_takes, note_carried
from teachcam.labelling.footage import Carried
from teachcam.system.allocator import release_freed_memory
from teachcam.system.progress import ShowProgress


class _StoppedError(Exception):
    pass


class Carrying(QObject):
    """One job at a time. What is found is noted only if the job reaches its end."""

    progressed = Signal(str, float)
    ended = Signal(object)  # what was found for each entry; nothing if it was stopped or failed

    def __init__(self, messages: Messages, tasks: Tasks) -> None:
        super().__init__()
        self.is_running = False
        self._messages, self._tasks = messages, tasks
        self._stopping = threading.Event()

    def start(self, workspace: Workspace, takes: list[list[Entry]], *, blocking: bool = False) -> None:
        if self.is_running:
            self._messages.problem("Boxes are still being carried through another take. Try again when that ends.")
            return

        def work(progress: ShowProgress) -> dict[Entry, Carried]:
            def watched(items: Iterable[Any], total: int, title: str) -> Iterator[Any]:
                for count, item in enumerate(progress(items, total, title)):
                    if self._stopping.is_set():
                        raise _StoppedError
                    self.progressed.emit(title, count / max(1, total))
                    yield item

            try:
                return carry_takes(workspace, takes, watched)
            except _StoppedError:
                return {}

        def done(found: dict[Entry, Carried]) -> None:
            try:
                note_carried(workspace, found)
            except (UserError, OSError) as error:
                self._messages.problem(error)
            self.is_running = False
            release_freed_memory()
            self.ended.emit(found)

        self.is_running = True
        self._stopping.clear()
        self._tasks.start(work, done, blocking=blocking, otherwise=lambda: done({}))

    def stop(self) -> None:
        self._stopping.set()
