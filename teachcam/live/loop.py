"""The live loop for a program of one's own."""

import logging
import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from teachcam.boxes import Boxes
from teachcam.drawing import annotated
from teachcam.inference.detector import Detector
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.events import Count, Event
from teachcam.live.frames import Frame, Result
from teachcam.live.pipeline import Pipeline
from teachcam.live.regions import Line, Point, Zone, distinct
from teachcam.live.sources import make_source
from teachcam.live.sources.base import FrameError, Recorded, Source
from teachcam.live.sources.video import Video, read_video

Model = str | os.PathLike[str] | Detector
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
    trust_certificate: bool = False,
) -> Generator[Sight, None, None]:
    """Each frame of a camera, stream, video or folder, or of "demo", with its tracked boxes.

    A camera gives its newest frame, so a slow loop skips frames but no events. After a fault, which is logged, it is
    opened again. While nothing moves before it, the boxes are reused. A file gives every frame, each with its own
    boxes. Whatever cannot be opened at the start raises a UserError.

    >>> for sight in watch(0, zones={"desk": [(0, 0.5), (1, 1)]}):  # doctest: +SKIP
    ...     print(sight.boxes.labels, sight.events)
    """
    models = model if isinstance(model, Sequence) and not isinstance(model, str) else [model]
    detectors = [each if isinstance(each, Detector) else Detector(each, conf) for each in models or [None]]
    regions: list[Zone | Line] = [Zone(name, tuple(points)) for name, points in (zones or {}).items()]
    regions += [Line(name, tuple(points)) for name, points in (lines or {}).items()]
    tuning = replace(Tuning.of(*detectors, track=True), count=True, regions=distinct(regions))
    opened = make_source(str(source) if isinstance(source, int) else os.fspath(source), None, trust_certificate)
    for result in every_result(opened, tuning) if isinstance(opened, Recorded) else _newest_results(opened, tuning):
        yield Sight(result.frame, result.boxes, result.events, result.counts, result.frame.time, result.is_reused)


def every_result(source: Recorded, tuning: Tuning) -> Iterator[Result]:
    """As fast as it can be done."""
    analyse = Analyser()
    if isinstance(source, Video):
        yield from (analyse(frame, tuning) for frame in read_video(source.path))
        return
    source.open()
    while not source.ended:
        source.step(1)
        try:
            if frame := source.read():
                yield analyse(frame, tuning, alone=True)
        except FrameError as error:
            _log.warning("%s", error)


def _newest_results(source: Source, tuning: Tuning) -> Iterator[Result]:
    source.open()
    pipeline, fault = Pipeline(tuning), ""
    try:
        pipeline.switch_to(source)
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
