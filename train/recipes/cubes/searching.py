"""Finding the places in whole backdrops where a detector sees a cube. Training's small views do not show those."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from teachcam import Detector
from teachcam.inference.letterbox import INPUT_SIZE
from teachcam.pictures import read_shrunk
from teachcam.synthesis.views import Labelled

ALARM_SCORE = 0.12
FalseAlarm = tuple[Labelled, np.ndarray]  # a cube-free picture, and the box


def false_alarms(model: Path, backdrops: Iterable[Path]) -> Iterator[FalseAlarm]:
    detector = Detector(model, ALARM_SCORE)
    for path in dict.fromkeys(backdrops):
        found = detector(picture := read_shrunk(path, INPUT_SIZE))
        yield from (((picture, found[:0]), box) for box in found.xyxy[:2])
