"""Sending events from the window, to an MQTT broker and to a webhook."""

from app.state.messages import Messages
from app.state.running_outputs import RunningOutputs
from teachcam.live.outputs.event_output import EventOutput


class Sender:
    """Holds at most one running output."""

    def __init__(self, outputs: RunningOutputs, messages: Messages) -> None:
        self._outputs, self._messages = outputs, messages
        self.output: EventOutput | None = None

    @property
    def status(self) -> str:
        if self.output is None:
            return ""
        unsent = f", {self.output.unsent} not delivered" if self.output.unsent else ""
        return f"{self.output.trouble} {self.output.sent} events sent{unsent}.".strip()

    def start(self, output: EventOutput) -> None:
        self.stop()
        self.output = output
        self._outputs.start(output, lambda: self._finished(output))

    def stop(self) -> None:
        if self.output:
            self._outputs.stop(self.output)
            self.output = None

    def _finished(self, output: EventOutput) -> None:
        if self.output is output:
            self.output = None
        if output.error:
            self._messages.problem(output.failure_message)
