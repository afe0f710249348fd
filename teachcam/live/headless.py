"""Feeding outputs with no window, until the source ends or a signal comes."""

import itertools
import math
import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing

from teachcam.errors import UserError
from teachcam.live.analyser import Tuning
from teachcam.live.loop import every_result, offered
from teachcam.live.outputs.base import Output
from teachcam.live.outputs.event_output import CLOSING_SECONDS, EventOutput
from teachcam.live.outputs.troubles import Troubles
from teachcam.live.pipeline import Pipeline
from teachcam.live.rules.rule import Rule
from teachcam.live.sources.base import Source
from teachcam.live.sources.video import Video
from teachcam.system.quit_signals import on_quit_signals

PATIENCE_SECONDS = 10.0  # at a source's end, for an output that has a fault and gets no further
STUCK_SECONDS = CLOSING_SECONDS + 4  # after a signal

Say = Callable[[str], object]
_Steps = Generator[None, None, None]  # work that yields wherever it could stop


def feed(
    source: Source, tuning: Tuning, outputs: Sequence[Output], seconds: float, say: Say, rules: Sequence[Rule] = ()
) -> None:
    """An output that fails is named at once, and the others carry on. Its failure is raised at the end."""
    stop = threading.Event()
    if isinstance(source, Video):
        steps = _from_file(source, tuning, rules, outputs, seconds)
    else:
        steps = _from_pipeline(source, tuning, rules, outputs, seconds, say)
    with on_quit_signals(stop.set):
        try:
            with closing(steps):
                _supervise(itertools.chain(steps, _until_delivered(outputs)), outputs, stop, say)
        finally:
            for output in outputs:
                output.stop()
            _join(outputs, stop, say)
    for output in outputs:
        if output.loss_message:
            say(output.loss_message)
    if failures := [output.failure_message for output in outputs if output.error]:
        raise UserError(" ".join(failures))


def _supervise(steps: Iterable[None], outputs: Sequence[Output], stop: threading.Event, say: Say) -> None:
    troubles, running = Troubles(say, say), list(outputs)
    for _ in steps:
        ended = [output for output in running if output.is_finished]
        running = [output for output in running if output not in ended]
        if stop.is_set() or not running:
            return
        for output in ended:
            if output.error:
                say(output.failure_message)
            elif not output.is_stopped:
                say(f"The reader of the {output.name} has ended. The other outputs carry on.")
        troubles.poll(running)


def _until_delivered(outputs: Sequence[Output]) -> _Steps:
    """A slow server gets all the time that it needs, unless a signal comes."""
    senders = [output for output in outputs if isinstance(output, EventOutput)]
    handled, last_well = dict.fromkeys(senders, -1), dict.fromkeys(senders, 0.0)
    while senders:
        for output in senders:
            if output.handled != handled[output] or not output.fault:
                handled[output], last_well[output] = output.handled, time.perf_counter()
        senders = [
            each for each in senders if each.is_busy and time.perf_counter() - last_well[each] < PATIENCE_SECONDS
        ]
        time.sleep(0.02)
        yield


def _join(outputs: Sequence[Output], stop: threading.Event, say: Say) -> None:
    """A write to a pipe that nobody reads, or to a disk that is gone, ends only with the process."""
    deadline = math.inf
    while running := [output for output in outputs if not output.join(0.05)]:
        if stop.is_set():
            deadline = min(deadline, time.perf_counter() + STUCK_SECONDS)
        if time.perf_counter() > deadline:
            say(" ".join(f"The {output.name} is stuck, and was left unfinished." for output in running))
            os._exit(1)


def _from_file(
    video: Video, tuning: Tuning, rules: Sequence[Rule], outputs: Sequence[Output], seconds: float
) -> _Steps:
    """Every frame, as fast as the outputs take them."""
    for output in outputs:
        output.start()
    for result in every_result(video, tuning, rules):
        if result.frame.captured > seconds:
            return
        yield from offered(result, outputs)
        yield


def _from_pipeline(
    source: Source, tuning: Tuning, rules: Sequence[Rule], outputs: Sequence[Output], seconds: float, say: Say
) -> _Steps:
    pipeline, end, fault = Pipeline(tuning), time.perf_counter() + seconds, ""
    try:
        for output in outputs:
            pipeline.start_output(output)
        pipeline.switch_to(source, rules)
        while time.perf_counter() < end and not source.ended:
            time.sleep(0.1)
            if pipeline.fault != fault:
                fault = pipeline.fault
                say(fault or f"{source.name} is back.")
            yield
    finally:
        pipeline.close()
        for output in outputs:
            if not isinstance(output, EventOutput):  # which may have a backlog to deliver first
                pipeline.stop_output(output)
