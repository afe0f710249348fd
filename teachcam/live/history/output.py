"""The output that writes a history. A frame only leaves its news in memory, so it never waits for the disk."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from teachcam.dataset.class_match import class_key
from teachcam.errors import UserError
from teachcam.live.events import KINDS, Event
from teachcam.live.frames import Result
from teachcam.live.history import changes
from teachcam.live.history.file import RefusedError, require_sound, writing
from teachcam.live.history.observer import MAX_GAP_SECONDS, News, Observer
from teachcam.live.outputs.base import Output, Tap
from teachcam.live.sources.base import Source
from teachcam.system.failures import describe

MAX_UNSAVED_EVENTS = 100_000
PAUSE_SECONDS = 0.2  # between two savings
RETRY_SECONDS = 1.0


class HistoryOutput(Output):
    def __init__(self, path: Path, source: Callable[[], Source | None], kinds: Iterable[str] = KINDS) -> None:
        """`source` and `kinds` are as for an Observer."""
        super().__init__("history", Tap.RESULTS, 1)
        self.path = path
        self._observer = Observer(source, kinds)
        self._unsaved = News()
        self._new_names: dict[str, str] = {}
        self._is_checked = False
        self._cleared: float | None = None  # when the file was last cleared, as of the last saving
        self._last_offer = self._due = 0.0
        self._observing, self._saving = threading.Lock(), threading.RLock()

    @property
    def stall_message(self) -> str:
        return f"The history has stalled, as the disk of {self.path} is slow or gone. Its events wait."

    @property
    def loss_message(self) -> str:
        return ""  # a lost event is a failure

    def check(self) -> None:
        """Refuses a file that cannot be used. Without this, the first saving does."""
        with self._saving:
            require_sound(self.path)
            with writing(self.path) as database:
                (self._cleared,) = database.execute("SELECT cleared FROM settings").fetchone()
            self._is_checked = True

    def offer(self, result: Result) -> None:
        if self.is_finished:
            return
        with self._observing:
            self._observer.look(result)
            self._last_offer = time.perf_counter()
            self._keep_within_limit(self._observer.news)
        if result.events and self._queue.empty():  # a kill loses what is not saved, so the thread wakes at once
            super().offer(result)

    def offer_events(self, result: Result) -> None:
        with self._observing:
            self._observer.hear(result.events)

    def add_footage(self, path: Path, first: float, last: float) -> None:
        """Another output's `on_file`."""
        with self._observing:
            self._observer.add_footage(path, first, last)

    def appearances_in(self, result: Result) -> list[Event]:
        """The events with which the boxes of a recent frame appeared."""
        labels, ids = set(result.boxes.labels), result.boxes.track_ids
        with self._observing:
            events = self._observer.appearances.values()
            return [event for event in events if (event.label in labels if ids is None else event.id in ids)]

    def save_rest(self) -> None:
        """Once all outputs have ended, as the last clip is closed only then."""
        with suppress(UserError, OSError):  # `finish` has named the cause
            self._save()

    def rename(self, old: str, new: str) -> None:
        """Also in what is still to come of the old name, such as its last `disappear`."""
        with self._saving:
            changes.rename(self.path, old, new)
            self._new_names.pop(class_key(new), None)
            self._new_names[class_key(old)] = new

    def handle(self, result: Result) -> None:
        self._stopping.wait(self._due - time.perf_counter())
        self.idle()

    def idle(self) -> None:
        with self._observing:
            if time.perf_counter() - self._last_offer > MAX_GAP_SECONDS:
                self._observer.end_stays()
        if time.perf_counter() < self._due:
            return
        try:
            if self._save():
                self.fault, self._due = "", time.perf_counter() + PAUSE_SECONDS
        except RefusedError:
            raise
        except (UserError, OSError) as error:
            self.fault = f"The history cannot be saved, and keeps trying. {describe(error)}."
            self._due = time.perf_counter() + RETRY_SECONDS

    def finish(self) -> None:
        with self._observing:
            self._observer.end_stays()
        try:
            self._save()
        except RefusedError:
            raise
        except (UserError, OSError) as error:
            lost = self.dropped + len(self._unsaved.occurrences)
            raise UserError(f"{describe(error)}. Events that were not saved: {lost}") from None
        if self.dropped:
            raise UserError(f"{self.path}: {self.dropped} events were lost while it could not be saved")

    def _keep_within_limit(self, news: News) -> None:
        self.dropped += len(news.occurrences[MAX_UNSAVED_EVENTS:])
        del news.occurrences[MAX_UNSAVED_EVENTS:]

    def _save(self) -> bool:
        """Returns whether there was anything to save."""
        with self._saving:
            with self._observing:
                news, self._observer.news = self._observer.news, News()
                self._unsaved.add(news)
                self._keep_within_limit(self._unsaved)
            for topic, *_ in news.occurrences if self._new_names else ():
                if topic.event == "appear":  # so the name is in use again
                    self._new_names.pop(class_key(topic.label), None)
            if not self._unsaved:
                return False
            if not self._is_checked:
                self.check()
            with writing(self.path) as database:
                (cleared,) = database.execute("SELECT cleared FROM settings").fetchone()
                unsaved = self._unsaved if cleared == self._cleared else self._unsaved.since(cleared)
                changes.add(database, unsaved, self.path.parent, self._new_names)
            self._unsaved, self._cleared = News(), cleared
            return True
