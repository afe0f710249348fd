"""Which output carries out which action."""

from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any

from teachcam.live.actions import Action, CallWebhook, Notify, PlaySound, SaveClip, SaveSnapshot, SendLine
from teachcam.live.events import Event
from teachcam.live.outputs.action_output import Notifications, Snapshots, Sounds
from teachcam.live.outputs.base import Output
from teachcam.live.outputs.event_output import EventOutput
from teachcam.live.outputs.serial_port import SerialPort
from teachcam.live.outputs.webhook import Webhook
from teachcam.live.rules.rule import Rule


class Announcer(EventOutput):
    def __init__(self, on_fired: Callable[[Event], object]) -> None:
        super().__init__("list of rules that fired", frozenset({"rule"}))
        self._on_fired = on_fired

    def send(self, event: Event) -> None:
        self._on_fired(event)
        self.sent += 1


def announcement(event: Event) -> str:
    return f'The rule "{event.name}" has fired.'


def destinations(rules: Iterable[Rule]) -> dict[Hashable, Action]:
    """With one action for each."""
    return {action.destination: action for rule in rules if rule.is_enabled for action in rule.do}


def output_for(action: Action, on_clip: Callable[[Path], None] = lambda _: None, **clips: Any) -> Output | None:
    """It serves all actions of that destination. MQTT has none of its own: it goes through the broker's.

    `clips` is as for a ClipRecorder.
    """
    output: Output
    match action:
        case PlaySound():
            output = Sounds()
        case Notify():
            output = Notifications()
        case SaveSnapshot():
            output = Snapshots(action.folder)
        case SendLine():
            output = SerialPort(action.port, action.baud)
        case CallWebhook(url) if url:
            output = Webhook(url, frozenset())
        case SaveClip():
            from teachcam.live.outputs.clips import ClipRecorder, Trigger  # only now, as PyAV would slow every start

            output = ClipRecorder(action.folder, clips.pop("trigger", Trigger()), on_clip, **clips)
        case _:
            return None
    output.destination = action.destination
    return output


def outputs_for(rules: Iterable[Rule], **clips: Any) -> list[Output]:
    return [output for action in destinations(rules).values() if (output := output_for(action, **clips))]
