"""Telling an object's pixels from its surroundings by colour."""

from typing import NamedTuple

import cv2
import numpy as np

BINS = 12  # for each channel
SEARCH, SURROUNDINGS = 1.35, 2.0  # as multiples of the box
LEARNING_RATE = 0.03


class Blob(NamedTuple):
    """The object-coloured pixels around a box."""

    centre: np.ndarray
    spread: np.ndarray
    fill: float  # their area, as a share of the box's


def grown(box: np.ndarray, scale: float) -> np.ndarray:
    centre = np.tile((box[:2] + box[2:]) / 2, 2)
    return centre + (box - centre) * scale


def colour_bins(picture: np.ndarray) -> np.ndarray:
    """On a square-root scale, as dark colours would otherwise share a few bins."""
    levels = cv2.LUT(picture, (np.sqrt(np.arange(256) / 256) * BINS).astype(np.uint8)).astype(np.uint16)
    return (levels[..., 0] * BINS + levels[..., 1]) * BINS + levels[..., 2]


def crop(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    x0, y0, x1, y1 = box.clip(0).round().astype(int)
    return pixels[y0:y1, x0:x1]


def _counts(colours: np.ndarray, box: np.ndarray) -> np.ndarray:
    return np.bincount(crop(colours, box).ravel(), minlength=BINS**3)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / max(counts.sum(), 1)


def _blob(chances: np.ndarray, colours: np.ndarray, box: np.ndarray) -> Blob | None:
    window = grown(box, SEARCH)
    moments = cv2.moments(chances[crop(colours, window)])
    if (area := moments["m00"]) < 20:
        return None
    centre = window[:2].clip(0).round() + np.array([moments["m10"], moments["m01"]]) / area
    spread = np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / area + 1)
    return Blob(centre, spread, area / (box[2:] - box[:2]).prod())


class Silhouette:
    def __init__(self, colours: np.ndarray, box: np.ndarray) -> None:
        self._first_view = colours, box
        self._first = self._recent = _shares(_counts(colours, grown(box, 0.8)))

    def chances(self, colours: np.ndarray, box: np.ndarray) -> np.ndarray:
        """For each colour, how surely it is the object's and not that of what now surrounds the box."""
        around = _shares(_counts(colours, grown(box, SURROUNDINGS)) - _counts(colours, grown(box, 1.15)))
        own = (self._first + self._recent) / 2
        return np.clip(3 * own / (own + 2 * around + 1e-4) - 1.2, 0, 1)

    def blobs(self, colours: np.ndarray, box: np.ndarray) -> tuple[Blob | None, Blob | None]:
        """In the first frame and in this one, by the colours that stand out in both, so that the two compare."""
        chances = np.minimum(self.chances(*self._first_view), self.chances(colours, box)).astype(np.float32)
        return _blob(chances, *self._first_view), _blob(chances, colours, box)

    def likeness(self, colours: np.ndarray, box: np.ndarray) -> tuple[float, float]:
        """From 0 to 1: how well the box's colours match those of recent frames, and of the first."""
        now = _shares(_counts(colours, grown(box, 0.8)))
        return float(np.sqrt(now * self._recent).sum()), float(np.sqrt(now * self._first).sum())

    def learn(self, colours: np.ndarray, box: np.ndarray) -> None:
        """The light changes, and other sides turn into view."""
        self._recent = self._recent + LEARNING_RATE * (_shares(_counts(colours, grown(box, 0.8))) - self._recent)
