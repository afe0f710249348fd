"""Finding the places in cube-free pictures where a detector sees a cube."""

from collections.abc import Iterable, Iterator

import numpy as np

from teachcam import Detector
from teachcam.synthesis.camera_faults import saturate
from teachcam.synthesis.views import Labelled

ALARM_SCORE = 0.1


def _variations(picture: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The detector has learnt its own rooms by heart, but not cropped, turned and recoloured."""
    yield picture
    for is_recoloured in (False, True, True):
        extent = (np.array(picture.shape[:2]) * rng.uniform(0.55, 1)).astype(int)
        top, left = rng.integers(picture.shape[:2] - extent + 1)
        crop = np.rot90(picture[top : top + extent[0], left : left + extent[1]], int(rng.integers(4)))
        yield saturate(crop[..., rng.permutation(3) if is_recoloured else [0, 1, 2]], rng.uniform(1, 2))


def false_alarms(detector: Detector, rooms: Iterable[Labelled]) -> Iterator[tuple[Labelled, np.ndarray]]:
    rng = np.random.default_rng(0)
    for room, nothing in rooms:
        for picture in _variations(room, rng):
            for box in detector.timed(picture, ALARM_SCORE)[0].xyxy[:2]:
                yield (picture, nothing), box
