"""The live loop for a program of one's own."""

import logging
import os
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from teachcam.boxes import Boxes
from teachcam.drawing import annotated
from teachcam.errors import UserError
from teachcam.inference.detector import Detector
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.events import Count, Event
from teachcam.live.frames import Frame, Result
from teachcam.live.outputs.base import Output
from teachcam.live.outputs.event_output import EventOutput
from teachcam.live.outputs.troubles import Troubles
from teachcam.live.pipeline import Pipeline
from teachcam.live.regions import Line, Point, Zone, distinct
from teachcam.live.rules.acting import outputs_for
from teachcam.live.rules.engine import RuleEngine
from teachcam.live.rules.file import Setting, read_rules
from teachcam.live.rules.rule import Rule
from teachcam.live.sources import make_source
from teachcam.live.sources.base import FrameError, Recorded, Source
from teachcam.live.sources.stills import Stills
from teachcam.live.sources.video import Video, read_video

Model = str | os.PathLike[str] | Detector
_Results = Generator[Result, None, None]
_log = logging.getLogger("teachcam")


@dataclass(frozen=True, eq=False)
class Sight:
    """One frame, and what was found in it."""

    _frame: Frame
    boxes: Boxes
    events: tuple[Event, ...]  # since the last frame that the loop gave
    counts: tuple[Count, ...]
    time: float  # seconds since 1970, or into a video
    is_reused: bool  # nothing had moved, so the model was not run

    @property
    def picture(self) -> np.ndarray:
        """BGR, as OpenCV has it. A loop that never asks for it may save its decoding."""
        return self._frame.picture

    def annotated(self) -> np.ndarray:
        """A copy of the picture with the boxes on it."""
        return annotated(self.picture, self.boxes)


def watch(
    source: int | str | os.PathLike[str] = 0,
    model: Model | Sequence[Model] | None = None,
    *,
    conf: float | None = None,
    zones: Mapping[str, Sequence[Point]] | None = None,
    lines: Mapping[str, Sequence[Point]] | None = None,
    rules: str | os.PathLike[str] | None = None,
    trust_certificate: bool = False,
) -> Generator[Sight, None, None]:
    """Each frame of a camera, stream, video or folder, or of "demo", with its tracked boxes.

    A camera gives its newest frame, so a slow loop skips frames but no events. After a fault, which is logged, it is
    opened again. While nothing moves before it, the boxes are reused. A file gives every frame, each with its own
    boxes. Whatever cannot be opened at the start raises a UserError.

    The actions of a file of `rules` are carried out meanwhile, and one that fails is logged.

    >>> for sight in watch(0, zones={"desk": [(0, 0.5), (1, 1)]}):  # doctest: +SKIP
    ...     print(sight.boxes.labels, sight.events)
    """
    models = model if isinstance(model, Sequence) and not isinstance(model, str) else [model]
    detectors = [each if isinstance(each, Detector) else Detector(each, conf) for each in models or [None]]
    regions: list[Zone | Line] = [Zone(name, tuple(points)) for name, points in (zones or {}).items()]
    regions += [Line(name, tuple(points)) for name, points in (lines or {}).items()]
    tuning = replace(Tuning.of(*detectors, track=True), count=True, regions=distinct(regions))
    opened = make_source(str(source) if isinstance(source, int) else os.fspath(source), None, trust_certificate)
    tuning, chosen = with_rules(Path(rules), opened, tuning) if rules else (tuning, ())
    outputs = outputs_for(chosen, is_live=not isinstance(opened, Recorded))
    troubles = Troubles(_log.warning, _log.warning)
    results = _file_results if isinstance(opened, Recorded) else _newest_results
    try:
        with closing(results(opened, tuning, chosen, outputs)) as each:
            for result in each:
                troubles.poll(outputs)
                yield Sight(
                    result.frame, result.boxes, result.events, result.counts, result.frame.time, result.is_reused
                )
    finally:
        for output in outputs:
            output.stop()
        for output in outputs:
            output.join()
            if output.error:
                _log.warning(output.failure_message)


def with_rules(
    path: Path, source: Source, tuning: Tuning, *, has_broker: bool = False
) -> tuple[Tuning, tuple[Rule, ...]]:
    """The tuning with that file's zones, lines and mirror, and the file's rules."""
    content = read_rules(path, Setting(tuning.names, tuning.hidden, tuning.regions, has_broker))
    if isinstance(source, Stills):
        raise UserError(f"{source.name}: rules need a camera, a stream or a video, as no time passes between pictures")
    return replace(tuning, regions=content.regions, mirror=tuning.mirror or content.mirror), content.rules


def offered(result: Result, outputs: Sequence[Output]) -> Iterator[None]:
    """A file waits for its outputs. It yields while it does."""
    for output in outputs:
        while output.is_behind:
            time.sleep(0.005)
            yield
        output.offer(result)


def every_result(source: Source, tuning: Tuning, rules: Sequence[Rule] = ()) -> Iterator[Result]:
    """Of a video or a folder, as fast as it can be done."""
    assert isinstance(source, Recorded)
    analyse = Analyser()
    if isinstance(source, Video):
        engine = RuleEngine()
        yield from (engine(analyse(frame, tuning), tuning, rules) for frame in read_video(source.path))
        return
    source.open()
    while not source.ended:
        source.step(1)
        try:
            if frame := source.read():
                yield analyse(frame, tuning, alone=True)
        except FrameError as error:
            _log.warning("%s", error)


def _file_results(source: Source, tuning: Tuning, rules: Sequence[Rule], outputs: Sequence[Output]) -> _Results:
    for output in outputs:
        output.start()
    for result in every_result(source, tuning, rules):
        for _ in offered(result, outputs):
            pass
        yield result
    while any(isinstance(output, EventOutput) and output.is_busy and not output.fault for output in outputs):
        time.sleep(0.02)


def _newest_results(source: Source, tuning: Tuning, rules: Sequence[Rule], outputs: Sequence[Output]) -> _Results:
    source.open()
    pipeline, fault = Pipeline(tuning), ""
    try:
        for output in outputs:
            pipeline.start_output(output)
        pipeline.switch_to(source, rules)
        while True:
            result = pipeline.results.take(timeout=0.2)  # a short wait, or Ctrl+C would not get through on Windows
            if pipeline.fault != fault:
                fault = pipeline.fault
                _log.warning("%s", fault or f"{source.name} is back.")
            if result:
                yield result
            elif source.ended:
                return
    finally:
        pipeline.close()
