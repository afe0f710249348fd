"""The user's objects as the pages see them. Changes are made in turn, off the window's thread, and then go live."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from app.state.live_feed import LiveFeed
from app.state.tasks import Tasks
from teachcam import Detector
from teachcam.errors import UserError
from teachcam.system.progress import ShowProgress
from teachcam.teaching.cards import CUBE
from teachcam.teaching.collection import Cards, Change, Collection

Work = Callable[[ShowProgress], Change | None]


class _Job(NamedTuple):
    work: Work
    doing: str
    then: Callable[[], object]


class OwnObjects(QObject):
    changed = Signal()  # the cards, or what is being done
    told = Signal(object)  # a Change
    lesson_wanted = Signal(str)  # for this object

    def __init__(self, live: LiveFeed, tasks: Tasks) -> None:
        super().__init__()
        self.collection = Collection()
        self.cards: Cards = (CUBE,)
        self.awaited = ""  # what must end before the next change can be asked for
        self._live, self._tasks = live, tasks
        self._jobs: deque[_Job] = deque()
        self._saved_at = self._time_of_saving()
        with suppress(UserError, OSError):  # it is reported when the model is opened, and by each change
            self.cards = self.collection.cards()
        self._hide_those_switched_off()
        live.model_changed.connect(self._hide_those_switched_off)
        live.ticked.connect(self._follow_other_windows)

    @property
    def are_live(self) -> bool:
        """Or else the user has chosen another model."""
        return self._live.model is None

    @property
    def doing(self) -> str:
        return next((job.doing for job in self._jobs if job.doing), "")

    def change(self, work: Work, doing: str = "", then: Callable[[], object] = lambda: None) -> None:
        """`then` follows if it succeeds, once the new model is live."""
        self._jobs.append(_Job(work, doing, then))
        self.changed.emit()
        if len(self._jobs) == 1:
            self._start()

    def wait_for(self, awaited: str) -> None:
        self.awaited = awaited
        self.changed.emit()

    def switch(self, name: str, is_on: bool) -> None:
        hidden = self._live.pipeline.tuning.hidden
        self._live.tune(hidden=hidden - {name} if is_on else hidden | {name})
        self.change(lambda _: self.collection.note([name], is_on=is_on))

    def _start(self) -> None:
        job, known, are_live = self._jobs[0], _versions_of(self.cards), self.are_live

        def work(progress: ShowProgress) -> tuple[Change | None, Cards, Detector | None]:
            change = job.work(progress)
            self._saved_at = self._time_of_saving()
            cards = self.collection.cards()
            is_wanted = _versions_of(cards) != known if are_live else change is not None
            return change, cards, Detector(self.collection.model_file()) if is_wanted else None

        self._tasks.start(work, lambda outcome: self._end(*outcome), otherwise=self._go_on)

    def _end(self, change: Change | None, cards: Cards, detector: Detector | None) -> None:
        before, self.cards = self.cards, cards
        if self.are_live:
            on = {card.name for card in cards if card.is_on}
            gone = {card.name for card in before} - {card.name for card in cards}
            shown = gone | (on & {card.name for card in before if not card.is_on})
            if (hidden := self._live.pipeline.tuning.hidden) & shown:
                self._live.tune(hidden=hidden - shown)
        if detector and self.are_live:
            self._live.renew(detector)
        elif detector and change:
            self._live.use_model(None, detector)
        job = self._jobs[0]
        self._go_on()
        if not self._jobs:  # or a switch that is yet to be saved would flick back
            self._hide_those_switched_off()
        if change:
            self.told.emit(change)
        job.then()

    def _go_on(self) -> None:
        self._jobs.popleft()
        if self._jobs:
            self._start()
        self.changed.emit()

    def _hide_those_switched_off(self) -> None:
        hidden, off = self._live.pipeline.tuning.hidden, {card.name for card in self.cards if not card.is_on}
        if self.are_live and off - hidden:
            self._live.tune(hidden=hidden | off)

    def _time_of_saving(self) -> int:
        with suppress(OSError):
            return self.collection.index.stat().st_mtime_ns
        return 0

    def _follow_other_windows(self) -> None:
        if not self._jobs and (saved_at := self._time_of_saving()) != self._saved_at:
            self._saved_at = saved_at
            self.change(lambda _: None)


def _versions_of(cards: Cards) -> list[tuple[str, str]]:
    return [(card.name, card.current) for card in cards]
