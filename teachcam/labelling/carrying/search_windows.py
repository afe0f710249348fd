"""Which part of a picture the segmenter looks at. It sees few pixels, so a close look is both quicker and surer.

Boxes, sizes and windows are in fractions of the picture.
"""

import itertools
import math

import numpy as np

from teachcam.labelling.footage import WHOLE, Still

CONTEXT, MIN_CONTEXT = 2.6, 1.7  # the window's side, as multiples of the object's mean side and of its longer one
MIN_SIDE = 48  # pixels
SEARCH = 3.5  # a search's windows, as a multiple of a close one
MAX_TILES = 3  # along each side
SHARED_FROM = 0.2  # of the picture's area


def window_around(box: np.ndarray, still: Still, size: np.ndarray | None = None) -> np.ndarray:
    """Square, as far as the picture allows. `size` stands in for the box's own."""
    sides = _sides(box[2:] - box[:2] if size is None else size, still)
    corner = ((box[:2] + box[2:] - sides) / 2).clip(0, 1 - sides)
    return np.concatenate([corner, corner + sides])


def search_windows(box: np.ndarray, still: Still, size: np.ndarray) -> list[np.ndarray]:
    """Overlapping windows that cover the picture, the nearest to `box` first."""
    sides = _sides(SEARCH * size, still).clip(1.25 / MAX_TILES)
    sides[sides > 0.75] = 1
    starts = [np.linspace(0, 1 - side, min(MAX_TILES, math.ceil((1 - side) / (0.75 * side)) + 1)) for side in sides]
    windows = [np.concatenate([corner, corner + sides]) for corner in itertools.product(*starts)]
    return sorted(windows, key=lambda window: np.square(window - box).sum())


def shared_if_large(window: np.ndarray) -> np.ndarray:
    """The whole picture, which the segmenter need encode only once for several objects."""
    return WHOLE if (window[2:] - window[:2]).prod() >= SHARED_FROM else window


def is_cut_off(box: np.ndarray, window: np.ndarray) -> bool:
    """Whether the box reaches an edge of the window beyond which the picture goes on."""
    margins = np.tile(window[2:] - window[:2], 2) / 64
    return bool(((np.abs(box - window) < margins) & ~np.isclose(window, WHOLE)).any())


def _sides(size: np.ndarray, still: Still) -> np.ndarray:
    pixels = size * still.size
    side = max(CONTEXT * math.sqrt(pixels.prod()), MIN_CONTEXT * pixels.max(), MIN_SIDE)
    return np.minimum(side / still.size, 1)
