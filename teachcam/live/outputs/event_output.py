"""Outputs that want events and counts, and no pictures."""

import time
import uuid
from abc import abstractmethod
from dataclasses import replace
from typing import Any

from teachcam.live.events import KINDS, MAX_WAITING_EVENTS, Event
from teachcam.live.frames import NO_FRAME, Frame, Result
from teachcam.live.outputs.base import Output, Tap

ALL_KINDS: frozenset[str] = frozenset(KINDS)
CLOSING_SECONDS = 8.0  # how long a server still has for what is queued, once the output is stopped
_RUN = uuid.uuid4()  # track ids, and a video's times, start again in each run


def event_record(event: Event, **more: Any) -> dict[str, Any]:
    """Its `event_id` is the same in every output, and each time that it is sent."""
    identity = ascii((event._replace(actions=()), more))
    return event.record() | more | {"event_id": str(uuid.uuid5(_RUN, identity))}


class EventOutput(Output):
    """Its queue is long, as it holds no pictures and a lost event is not made up for by the next."""

    def __init__(self, name: str, kinds: frozenset[str] = ALL_KINDS, queue_length: int | None = None) -> None:
        super().__init__(name, Tap.RESULTS, queue_length or MAX_WAITING_EVENTS)
        self.sent = 0
        self.handled = 0  # sent, or given up
        self._offered = 0
        self._kinds = kinds
        self._deadline = float("inf")

    @property
    def stall_message(self) -> str:
        return f"The {self.name} has stalled. The first {MAX_WAITING_EVENTS} events will wait for it."

    @property
    def loss_message(self) -> str:
        return ""  # a lost event is a failure

    @property
    def is_behind(self) -> bool:
        """One that only carries out actions holds a video up only when it might otherwise lose some."""
        return super().is_behind and (bool(self._kinds) or self._queue.qsize() >= self._queue.maxsize // 2)

    @property
    def is_busy(self) -> bool:
        return self.handled + self.dropped < self._offered and not self.is_finished

    @property
    def unsent(self) -> int:
        """Events that are waiting or were dropped."""
        return self._offered - self.sent

    @property
    def is_overdue(self) -> bool:
        return time.perf_counter() > self._deadline

    def stop(self) -> None:
        self._deadline = min(self._deadline, time.perf_counter() + CLOSING_SECONDS)
        super().stop()

    def offer(self, result: Result) -> None:
        self.offer_events(result)

    def offer_events(self, result: Result) -> None:
        """An event is queued bare if it is of a wanted kind, and again with each action that is this output's."""
        for event in result.events:
            bare = [()] if event.event in self._kinds else []
            for actions in (*bare, *((action,) for action in self.actions_in(event))):
                self._offered += 1
                events = (event._replace(actions=actions),)
                super().offer(replace(result, frame=self.frame_to_keep(result), events=events, counts=()))

    def frame_to_keep(self, result: Result) -> Frame:
        return NO_FRAME

    def handle(self, result: Result) -> None:
        self.send(*result.events)
        self.handled += 1

    @abstractmethod
    def send(self, event: Event) -> None:
        """Adds to `sent`, once it has arrived."""
