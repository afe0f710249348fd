"""Outputs that carry out rules' actions on this machine. One that fails is named, and the next is tried afresh."""

from abc import abstractmethod
from pathlib import Path
from typing import Generic, TypeVar

from teachcam.errors import UserError
from teachcam.live.actions import Action, Notify, PlaySound, SaveSnapshot
from teachcam.live.events import Event
from teachcam.live.frames import NO_FRAME, Frame, Result
from teachcam.live.outputs.base import QUEUE_LENGTH
from teachcam.live.outputs.event_output import EventOutput
from teachcam.live.outputs.snapshots import save_snapshot
from teachcam.system import notifications, sounds
from teachcam.system.failures import describe

MAX_WAITING_SNAPSHOTS = 40  # each holds its frame

A = TypeVar("A", bound=Action)


class ActionOutput(EventOutput, Generic[A]):
    def __init__(self, name: str, queue_length: int | None = None) -> None:
        super().__init__(name, frozenset(), queue_length)
        self._last_fault = ""

    @property
    def stall_message(self) -> str:
        return f"The {self.name} has stalled. The other actions carry on."

    @property
    def failure_message(self) -> str:
        return f"The {self.name} failed. {self.error}"

    def send(self, event: Event) -> None:
        if self.is_overdue or (self._is_ending and self.fault):
            return
        try:
            self.perform(event.actions[0], event)  # type: ignore[arg-type]
        except (UserError, OSError) as error:
            self._last_fault = f"{describe(error).rstrip('.')}."
            self.fault = f'The {self.name} failed, in the rule "{event.name}". {self._last_fault}'
        else:
            self.fault = ""
            self.sent += 1

    def finish(self) -> None:
        if self.unsent:
            cause = self._last_fault or "It was too slow."
            raise UserError(f"{self.unsent} of {self.unsent + self.sent} actions were not done. {cause}")

    @abstractmethod
    def perform(self, action: A, event: Event) -> None: ...


class Sounds(ActionOutput[PlaySound]):
    def __init__(self) -> None:
        super().__init__("sound")

    def perform(self, action: PlaySound, event: Event) -> None:
        if self._queue.qsize() < QUEUE_LENGTH:  # a crowd would otherwise go on chiming long after it has passed
            sounds.play(action.name)


class Notifications(ActionOutput[Notify]):
    def __init__(self) -> None:
        super().__init__("notification")

    def perform(self, action: Notify, event: Event) -> None:
        notifications.notify(event.name or "", action.text)


class Snapshots(ActionOutput[SaveSnapshot]):
    def __init__(self, folder: Path) -> None:
        super().__init__(f"snapshot in {folder}", MAX_WAITING_SNAPSHOTS)

    def frame_to_keep(self, result: Result) -> Frame:
        return result.frame

    def handle(self, result: Result) -> None:
        self._result = result
        super().handle(result)

    def perform(self, action: SaveSnapshot, event: Event) -> None:
        if self._result.frame is NO_FRAME:
            raise UserError("No picture has come yet.")
        self.on_file(save_snapshot(self._result, action.folder), event.time, event.time)
