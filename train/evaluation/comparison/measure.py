"""One model's row of the comparison."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from teachcam import Detector
from teachcam.dataset import Sample
from teachcam.errors import UserError
from teachcam.inference.detector import onnx_file
from teachcam.pictures import read_picture
from teachcam.runs.folder import Run
from train.evaluation.scoring import score

FRAME = (1280, 720)
WARM_UP_FRAMES, TIMED_FRAMES = 3, 30


@dataclass(frozen=True)
class Row:
    name: str
    model: str
    map50: float
    map50_95: float
    mean_iou: float
    ms: float
    megabytes: float
    minutes: float | None
    pictures_trained_on: int


def measure(name: str, model: Path, detector: Detector, samples: Sequence[Sample], aliases: dict[str, str]) -> Row:
    scored = score(name, detector, samples, aliases)
    scores = scored.overall
    return Row(
        name=name,
        model=str(model.resolve()),
        map50=scores.map50,
        map50_95=scores.map50_95,
        mean_iou=scores.mean_iou,
        ms=_milliseconds(detector, samples),
        megabytes=onnx_file(model).stat().st_size / 1e6,
        minutes=_minutes_trained(model),
        pictures_trained_on=sum(scored.seen),
    )


def _milliseconds(detector: Detector, samples: Sequence[Sample]) -> float:
    frames = [cv2.resize(read_picture(sample.path), FRAME) for sample in samples[:5]]
    taken = []
    for frame in itertools.islice(itertools.cycle(frames), WARM_UP_FRAMES + TIMED_FRAMES):
        started = time.perf_counter()
        detector(frame)
        taken.append(time.perf_counter() - started)
    return 1000 * float(np.median(taken[WARM_UP_FRAMES:]))


def _minutes_trained(model: Path) -> float | None:
    """Known only for a model that is still in its run's folder."""
    run = Run(model.parent)
    try:
        return run.results().minutes if model in (run.model, run.checkpoint) else None
    except (OSError, UserError):
        return None
