"""Drawn fingers, since most objects are shown to a camera in a hand."""

from functools import cache

import cv2
import numpy as np

VARIETY = 32
SIDE = 192
_DARK_SKIN, _LIGHT_SKIN = np.array([45, 62, 100]), np.array([175, 195, 240])


def any_skin(rng: np.random.Generator) -> np.ndarray:
    return (_DARK_SKIN + (_LIGHT_SKIN - _DARK_SKIN) * rng.random()) * rng.normal(1, 0.04, 3)


def any_fingers(rng: np.random.Generator, are_turning: bool) -> np.ndarray:
    return cv2.flip(_fingers(int(rng.integers(VARIETY)), are_turning), int(rng.integers(-1, 2)))


@cache
def _fingers(seed: int, are_turning: bool) -> np.ndarray:
    """Fingers that reach in from one side of a square. What they hold fills its middle half.

    Up to four hold a cube by its edge. One or two that are turning it lie across its face.
    """
    rng, side = np.random.default_rng(seed), SIDE
    skin = any_skin(rng)
    sprite = np.zeros((side, side, 4), np.uint8)
    widths, counts, reaches = (
        ((0.12, 0.2), (1, 3), (0.36, 0.6)) if are_turning else ((0.08, 0.14), (1, 5), (0.24, 0.42))
    )
    width, count = side * rng.uniform(*widths), rng.integers(*counts)
    first = side / 2 - width * (count - 1) / 2 + rng.normal(0, 0.07 * side)
    for finger in range(count):
        y = first + finger * width
        root = (int(width), int(y + (y - side / 2) * -0.2 + rng.normal(0, 6)))
        tip = (int(side * rng.uniform(*reaches)), int(y + rng.normal(0, 5)))
        for across in np.linspace(1, 0.2, 6):  # narrower and lighter strokes make it round
            colour = (skin * (1.05 - 0.4 * across**3)).clip(0, 255)
            cv2.line(sprite, root, tip, [*colour.tolist(), 255], int(width * across), cv2.LINE_AA)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), 1)
    return cv2.warpAffine(cv2.blur(sprite, (3, 3)), turn, (side, side))
