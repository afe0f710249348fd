"""Feeding outputs with no window, until the source ends or a signal comes."""

import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from teachcam.errors import UserError
from teachcam.live.analyser import Tuning
from teachcam.live.loop import every_result
from teachcam.live.outputs.base import Output
from teachcam.live.outputs.event_output import EventOutput
from teachcam.live.outputs.troubles import Troubles
from teachcam.live.pipeline import Pipeline
from teachcam.live.sources.base import Recorded, Source
from teachcam.live.sources.video import Video
from teachcam.system.quit_signals import on_quit_signals

Say = Callable[[str], object]
_Steps = Generator[None, None, None]  # work that yields wherever it could stop


def feed(source: Source, tuning: Tuning, outputs: Sequence[Output], seconds: float, say: Say) -> None:
    """An output that fails is named at once, and the others carry on. Its failure is raised at the end."""
    stop = threading.Event()
    if isinstance(source, Video):
        steps = _from_file(source, tuning, outputs, seconds)
    else:
        steps = _from_pipeline(source, tuning, outputs, seconds, say)
    with on_quit_signals(stop.set):
        try:
            with closing(steps):
                _supervise(steps, outputs, stop, say)
        finally:
            for output in outputs:
                output.stop()
            for output in outputs:
                output.join()
    for output in outputs:
        if output.dropped and not isinstance(output, EventOutput):  # which counts its losses as a failure
            say(f"The {output.name} was too slow for {output.dropped} frames, which were dropped.")
    if failures := [output.failure_message for output in outputs if output.error]:
        raise UserError(" ".join(failures))


def _supervise(steps: _Steps, outputs: Sequence[Output], stop: threading.Event, say: Say) -> None:
    troubles, running = Troubles(say, say), list(outputs)
    for _ in steps:
        ended = [output for output in running if output.is_finished]
        running = [output for output in running if output not in ended]
        has_reader_left = any(not output.error for output in ended)
        if stop.is_set() or has_reader_left or not running:
            return
        for output in ended:
            say(output.failure_message)
        troubles.poll(running)


def _from_file(video: Video, tuning: Tuning, outputs: Sequence[Output], seconds: float) -> _Steps:
    """Every frame, as fast as the outputs take them."""
    for output in outputs:
        output.start()
    for result in every_result(video, tuning):
        if result.frame.captured > seconds:
            return
        for output in outputs:
            while output.is_behind:
                time.sleep(0.005)
                yield
            output.offer(result)
        yield


def _from_pipeline(source: Source, tuning: Tuning, outputs: Sequence[Output], seconds: float, say: Say) -> _Steps:
    pipeline, end, fault = Pipeline(tuning), time.perf_counter() + seconds, ""
    try:
        for output in outputs:
            pipeline.start_output(output)
        pipeline.switch_to(source)
        while time.perf_counter() < end and not (isinstance(source, Recorded) and source.ended):
            time.sleep(0.1)
            if pipeline.fault != fault:
                fault = pipeline.fault
                say(fault or f"{source.name} is back.")
            yield
    finally:
        pipeline.close()
        for output in outputs:
            pipeline.stop_output(output)
