"""Finding the classes that differ only by direction, such as arrows, which must not be turned into each other."""

import itertools
import re
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

SIDE = 24
MAX_COMPARED = 30  # classes
CLOSER = 0.65  # turning one class must bring it at least this much nearer to another
_WORDS = re.compile(r"(?<![a-z])(up|down|left|right|north|south|east|west|upright|inverted|upside)(wards?)?(?![a-z])")


def directed_classes(sprites: Mapping[str, Sequence[np.ndarray]]) -> set[str]:
    """By their names, or because the average of one, turned, is the average of another."""
    directed = {name for name in sprites if _WORDS.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())}
    if len(sprites) > MAX_COMPARED:
        return set(sprites)
    averages = {name: np.mean([_thumbnail(sprite) for sprite in sprites[name]], axis=0) for name in sprites}
    turns = {name: _turns(average) for name, average in averages.items()}
    for first, second in itertools.combinations(averages, 2):
        distances = np.linalg.norm((turns[first] - turns[second][0]).reshape(len(turns[first]), -1), axis=1)
        if distances[2:-1].min() < CLOSER * distances[0]:
            directed |= {first, second}
    return directed


def _thumbnail(sprite: np.ndarray) -> np.ndarray:
    """Centred in a square with room to turn in."""
    scale = 0.7 * SIDE / max(sprite.shape[:2])
    width, height = (max(1, round(side * scale)) for side in sprite.shape[1::-1])
    top, left = (SIDE - height) // 2, (SIDE - width) // 2
    square = np.zeros((SIDE, SIDE, 4), np.float32)
    square[top : top + height, left : left + width] = cv2.resize(sprite, (width, height), interpolation=cv2.INTER_AREA)
    square[..., :3] *= 128 * square[..., 3].sum() / max(square[..., :3].mean(axis=2).sum() * 255, 1)  # any exposure
    return square


def _turns(thumbnail: np.ndarray) -> np.ndarray:
    centre, smooth = ((SIDE - 1) / 2,) * 2, cv2.GaussianBlur(thumbnail, (3, 3), 0.8)
    return np.array(
        [cv2.warpAffine(smooth, cv2.getRotationMatrix2D(centre, angle, 1), (SIDE, SIDE)) for angle in range(0, 360, 15)]
    )
