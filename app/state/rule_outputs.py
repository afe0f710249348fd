"""The outputs that carry out rules' actions. One that is still needed is kept, so that no edit restarts a board."""

import time
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.state.live_feed import LiveFeed
from app.state.messages import Messages
from teachcam.errors import UserError
from teachcam.live.actions import Action, CallWebhook, Publish
from teachcam.live.events import Event
from teachcam.live.outputs.base import Output
from teachcam.live.outputs.event_output import EventOutput
from teachcam.live.rules.acting import Announcer, announcement, destinations, output_for
from teachcam.live.rules.rule import Rule

NO_BROKER = 'An MQTT message needs a broker. Tick "Send by MQTT" on the Live page.'
NO_ADDRESS = "The webhook's secret address is not known. Type it again."


class RuleOutputs(QObject):
    _fired = Signal(object)
    _clip_saved = Signal(object)

    def __init__(self, live: LiveFeed, messages: Messages) -> None:
        super().__init__()
        self.last_fired: dict[str, float] = {}  # seconds since 1970, by the rule's name
        self._live, self._messages = live, messages
        self._outputs: dict[Hashable, Output] = {}  # by destination
        self._needed: dict[Hashable, Action] = {}
        self._tried: set[Hashable] = set()
        self._announcer: Announcer | None = None
        self._clips_saved = 0
        self._fired.connect(self._announce)
        self._clip_saved.connect(self._note_clip)

    def serve(self, rules: Sequence[Rule]) -> None:
        self._needed = destinations(rules)
        self._stop_unneeded()
        for action in self._needed.values():
            self._start(action)
        if rules and not self._announcer:
            self._announcer = Announcer(self._fired.emit)
            self._live.outputs.start(self._announcer, lambda: None)
        elif self._announcer and not rules:  # any output keeps the model running
            self._live.outputs.stop(self._announcer)
            self._announcer = None

    def trouble(self, action: Action) -> str:
        output = self._output_of(action)
        return output.trouble if output else _why_unserved(action)

    def try_out(self, action: Action, rule_name: str) -> Callable[[], str]:
        """Returns how to ask what has come of it. Its output is kept until `end_trials`."""
        self._tried.add(action.destination)
        self._start(action)
        output, clips_before = self._output_of(action), self._clips_saved
        if output is None:
            raise UserError(_why_unserved(action))
        event = Event("rule", round(time.time(), 4), "", 0, name=rule_name, actions=(action,))
        self._live.pipeline.try_out(event, output)

        def outcome() -> str:
            is_busy = output.is_busy if isinstance(output, EventOutput) else self._clips_saved == clips_before
            return output.trouble or output.error or ("Trying…" if is_busy else "Done.")

        return outcome

    def end_trials(self) -> None:
        self._tried.clear()
        self._stop_unneeded()

    def _output_of(self, action: Action) -> Output | None:
        return self._live.mqtt.output if isinstance(action, Publish) else self._outputs.get(action.destination)

    def _start(self, action: Action) -> None:
        if action.destination in self._outputs:
            return
        if output := output_for(action, self._clip_saved.emit, annotate=self._live.settings.annotate):
            self._outputs[action.destination] = output
            self._live.outputs.start(output, lambda: self._finished(output))

    def _stop_unneeded(self) -> None:
        for destination in set(self._outputs) - set(self._needed) - self._tried:
            self._live.outputs.stop(self._outputs.pop(destination))

    def _finished(self, output: Output) -> None:
        """The faults of one that was stopped have been named as they came."""
        if self._outputs.get(output.destination) is output:
            del self._outputs[output.destination]
            if output.error:
                self._messages.problem(output.failure_message)

    def _announce(self, event: Event) -> None:
        self.last_fired[event.name or ""] = time.time()
        self._messages.notice(announcement(event))
        for action in event.actions:
            if not self._output_of(action):
                self._messages.problem(f'An action of the rule "{event.name}" was not done. {_why_unserved(action)}')

    def _note_clip(self, path: Path) -> None:
        self._clips_saved += 1
        self._messages.notice(f"Saved {path}", path)


def _why_unserved(action: Action) -> str:
    if isinstance(action, Publish):
        return NO_BROKER
    return NO_ADDRESS if isinstance(action, CallWebhook) else "It has stopped. Switch the rule off and on again."
