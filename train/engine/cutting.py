"""Cutting the labelled objects out of a run's pictures."""

import itertools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np

from teachcam.boxes import areas, intersections
from teachcam.dataset import Sample
from teachcam.labelling.sam.network import Sam
from teachcam.labelling.sam.outlines import outline_in
from teachcam.pictures import read_shrunk, shrink
from teachcam.synthesis.outlines import OutlineCache
from teachcam.synthesis.sprites import SPRITE_SIDE, masked, trimmed
from teachcam.system.processes import training_cores

SOURCE_SIDE = 1280
SMALLEST_SIDE = 10  # pixels
FEWEST_TRIED = 4  # of each class, however short the time

Candidate = tuple[Sample, int]  # and the row of its box
Outline = Callable[[np.ndarray, np.ndarray], np.ndarray | None]


class Cutter:
    def __init__(self) -> None:
        self._sam = Sam(threads=1)  # a crop is too small for cores to share well
        self._cache = OutlineCache()

    def cut(self, samples: Sequence[Sample], most: int, seconds: float) -> dict[str, list[np.ndarray]]:
        """Sprites by class. Bad outlines are dropped, and cached ones cost no time."""
        queues = _candidates(samples)
        in_turn = [item for items in itertools.zip_longest(*queues.values()) for item in items if item][:most]
        outlines = {item: self._cache.get(item[0].facts.digest, item[0].boxes.xyxy[item[1]]) for item in in_turn}
        deadline = time.monotonic() + seconds

        def cut_one(place: int, item: Candidate) -> np.ndarray | None:
            if (known := outlines[item]) is not None:
                return _sprite(item, lambda *_: known)
            if place >= FEWEST_TRIED * len(queues) and time.monotonic() > deadline:
                return None
            return _sprite(item, partial(outline_in, self._sam), self._cache)

        with ThreadPoolExecutor(training_cores()) as pool:
            cut = list(pool.map(cut_one, itertools.count(), in_turn))
        sprites: dict[str, list[np.ndarray]] = {}
        for (sample, row), sprite in zip(in_turn, cut, strict=True):
            if sprite is not None:
                sprites.setdefault(sample.boxes.labels[row], []).append(sprite)
        return sprites


def _candidates(samples: Sequence[Sample]) -> dict[str, list[Candidate]]:
    """For each class, in mixed order, and those that the frame cuts off last. None shares its box with another."""
    ranked: dict[str, list[tuple[bool, float, Candidate]]] = {}
    rng = np.random.default_rng(0)
    for sample in samples:
        xyxy, size = sample.boxes.xyxy, np.array([sample.facts.width, sample.facts.height])
        shared = intersections(xyxy, xyxy).sum(axis=1) / areas(xyxy) - 1
        sides = sample.boxes.sizes.min(axis=1) * min(1, SOURCE_SIDE / size.max())
        is_cut_off = ((xyxy[:, :2] < 2) | (xyxy[:, 2:] > size - 2)).any(axis=1)
        labels = sample.boxes.labels
        for row in np.flatnonzero((shared < 0.5) & (sides >= SMALLEST_SIDE)).tolist():
            ranked.setdefault(labels[row], []).append((bool(is_cut_off[row]), rng.random(), (sample, row)))
    return {label: [item for *_, item in sorted(items, key=lambda item: item[:2])] for label, items in ranked.items()}


def _sprite(candidate: Candidate, outline: Outline, cache: OutlineCache | None = None) -> np.ndarray | None:
    sample, row = candidate
    picture = read_shrunk(sample.path, SOURCE_SIDE)
    box = sample.boxes.xyxy[row] * picture.shape[1] / sample.facts.width
    mask = outline(picture, box)
    if cache:
        cache.put(sample.facts.digest, sample.boxes.xyxy[row], np.zeros((1, 1), np.uint8) if mask is None else mask)
    if mask is None or not mask.any():
        return None
    x0, y0, x1, y1 = box.round().astype(int).clip(0)
    crop = shrink(picture[y0:y1, x0:x1], SPRITE_SIDE)
    return trimmed(masked(crop, cv2.resize(mask, crop.shape[1::-1], interpolation=cv2.INTER_AREA)))
