"""The window's history, and any history file as the views follow it."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, QTimer, Signal

from app.state.live_feed import LiveFeed
from app.state.messages import Messages
from app.state.settings import Settings, set_aside, settings_file
from app.state.tasks import Tasks
from teachcam.errors import UserError
from teachcam.live.frames import Result
from teachcam.live.history import changes
from teachcam.live.history.file import RefusedError
from teachcam.live.history.output import HistoryOutput
from teachcam.live.history.queries import Sightings, read_sightings
from teachcam.system.failures import describe

T = TypeVar("T")
POLL_MS = 500
_NOTHING_SEEN = Sightings({}, 0, 0)


def history_file() -> Path:
    return settings_file().with_name("history.sqlite")


class HistoryFile(QObject):
    """It is read and changed off the window's thread, and notices what any process writes."""

    changed = Signal()
    ticked = Signal()  # for what depends on the time of day

    def __init__(self, path: Path, messages: Messages) -> None:
        super().__init__()
        self.path = path
        self.sightings = _NOTHING_SEEN
        self.fault = ""  # why it could not be read
        self.is_refused = False
        self._messages = messages
        self._tasks = Tasks(messages)  # its own, as this routine work does not make the window busy
        self._stamp: object = None
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        self._poll()

    def read(self, query: Callable[[], T], done: Callable[[T | None], object]) -> None:
        """`done` gets None after a failure, which `fault` then names."""

        def attempt(_: object) -> T | Exception:
            try:
                return query()
            except (UserError, OSError) as error:
                return error

        def finish(found: T | Exception) -> None:
            self.fault = describe(found) if isinstance(found, Exception) else ""
            self.is_refused = isinstance(found, RefusedError)
            if self.fault and not self.is_refused:  # so it is tried again
                self._stamp = None
            done(None if isinstance(found, Exception) else found)

        self._tasks.start(attempt, finish, otherwise=lambda: done(None))

    def change(self, work: Callable[[], object], notice: str = "") -> None:
        def done(_: object) -> None:
            if notice:
                self._messages.notice(notice)
            self._poll()

        self._tasks.start(lambda _: work(), done, otherwise=self.changed.emit)

    def keep_pictures(self, is_allowed: bool) -> None:
        limit = changes.PICTURE_LIMIT_BYTES if is_allowed else 0
        notice = "Each object gets its picture when it is next seen." if is_allowed else "The pictures are deleted."
        self.change(lambda: changes.limit_pictures(self.path, limit), notice)

    def clear(self) -> None:
        self.change(lambda: changes.clear(self.path), "The history is cleared.")

    def close(self) -> None:
        self._timer.stop()
        self._tasks.close()

    def _poll(self) -> None:
        self.ticked.emit()
        try:
            status = self.path.stat()
            stamp: object = status.st_mtime_ns, status.st_size
        except OSError:
            stamp = ()
        if stamp != self._stamp and not self._tasks.is_busy:
            self._stamp = stamp
            self.read(lambda: read_sightings(self.path), self._take)

    def _take(self, sightings: Sightings | None) -> None:
        self.sightings = sightings or (_NOTHING_SEEN if self.is_refused else self.sightings)
        self.changed.emit()


class History:
    def __init__(self, settings: Settings, messages: Messages, live: LiveFeed) -> None:
        self.file = HistoryFile(history_file(), messages)
        self.output: HistoryOutput | None = None
        self.failure = ""  # why nothing is being added
        self._settings, self._messages, self._live = settings, messages, live
        self._is_on_show = False
        self._other: HistoryFile | None = None
        self.keep(settings.keeps_history)

    def keep(self, is_wanted: bool) -> None:
        self._settings.keeps_history, self.failure = is_wanted, ""
        if self.output:
            self._live.outputs.stop(self.output)
            self.output = None
        if is_wanted:
            self.output = output = HistoryOutput(self.file.path, lambda: self._live.pipeline.source)
            self._live.outputs.on_file = output.add_footage
            self._live.outputs.start(output, lambda: self._finished(output))
            self.set_on_show(self._is_on_show)

    def set_on_show(self, is_on_show: bool) -> None:
        """Elsewhere it takes what the model finds anyway, and leaves the processor to labelling and training."""
        self._is_on_show = is_on_show
        if self.output:
            self.output.is_passive = not is_on_show

    def note_snapshot(self, result: Result) -> Callable[[Path], Path]:
        """Returns what to pass its path through. It then opens from the appearance of each object in it."""
        times = {event.time for event in self.output.appearances_in(result)} if self.output else set()

        def noted(path: Path) -> Path:
            for moment in times:
                self._live.outputs.on_file(path, moment, moment)
            return path

        return noted

    def rename(self, old: str, new: str) -> None:
        """Call it once the model with the new name is in use."""
        output = self.output
        self.file.change(lambda: output.rename(old, new) if output else changes.rename(self.file.path, old, new))

    def start_anew(self) -> None:
        """In place of a file that is refused, which is kept under another name."""
        try:
            set_aside(self.file.path)
        except OSError as error:
            self._messages.problem(error)
        else:
            self._messages.notice(f"The old history is kept in {self.file.path.parent}", self.file.path)
            self.keep(self._settings.keeps_history)

    def follow(self, path: Path) -> HistoryFile:
        """This window's own file, or another in place of the last that was opened."""
        if self._other:
            self._other.close()
        self._other = None if path.resolve() == self.file.path.resolve() else HistoryFile(path, self._messages)
        return self._other or self.file

    def close(self) -> None:
        self.follow(self.file.path).close()

    def _finished(self, output: HistoryOutput) -> None:
        if output.error:
            self._messages.problem(output.failure_message)
        else:
            output.save_rest()
        if self.output is output:
            self.output, self.failure = None, output.error
            self.file.changed.emit()
