"""Starting and stopping the pipeline's outputs, without ever waiting for one."""

from collections.abc import Callable
from pathlib import Path

from app.state.messages import Messages
from teachcam.live.outputs.base import Output
from teachcam.live.outputs.troubles import Troubles
from teachcam.live.pipeline import Pipeline


class RunningOutputs:
    def __init__(self, pipeline: Pipeline, messages: Messages) -> None:
        self._pipeline = pipeline
        self.on_file: Callable[[Path, float, float], object] = lambda *_: None  # that of all outputs
        self._on_finished: dict[Output, Callable[[], object]] = {}
        self._troubles = Troubles(messages.problem, messages.notice)

    def start(self, output: Output, on_finished: Callable[[], object]) -> None:
        """`on_finished` is called on the window's thread, whether the output was stopped or failed."""
        self._on_finished[output] = on_finished
        output.on_file = lambda *told: self.on_file(*told)
        self._pipeline.start_output(output)

    def stop(self, output: Output) -> None:
        self._pipeline.stop_output(output)

    def poll(self) -> None:
        self._troubles.poll(self._on_finished)
        for output in [output for output in self._on_finished if output.is_finished]:
            self.stop(output)
            self._on_finished.pop(output)()

    def close(self) -> None:
        for output in self._on_finished:
            self.stop(output)
        for output in self._on_finished:
            output.join()
        self.poll()
