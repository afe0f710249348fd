"""How large a network's input must be for a dataset's objects to keep enough pixels."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from teachcam.dataset.model import Sample
from teachcam.inference.letterbox import INPUT_SIZE, STRIDE

# A box's longer side, in pixels at the input.
TOO_SMALL = 11  # for a class's median box
ENOUGH = 14  # for three quarters of its boxes
LARGEST_CHOSEN = 1600


def input_sides(sample: Sample, size: int) -> np.ndarray:
    """Width and height of each box as the network sees it."""
    return sample.boxes.sizes * size / max(sample.facts.width, sample.facts.height)


def needed_size(samples: Sequence[Sample]) -> int:
    """The usual one, unless some class is too small at it and the pictures hold more detail."""
    sides: dict[str, list[float]] = defaultdict(list)
    for sample in samples:
        for label, side in zip(sample.boxes.labels, input_sides(sample, INPUT_SIZE).max(axis=1), strict=True):
            sides[label].append(side)
    small = [float(np.quantile(its_sides, 0.25)) for its_sides in sides.values() if np.median(its_sides) < TOO_SMALL]
    if not small:
        return INPUT_SIZE
    detail = float(np.median([max(sample.facts.width, sample.facts.height) for sample in samples]))
    return max(INPUT_SIZE, STRIDE * round(min(INPUT_SIZE * ENOUGH / min(small), detail, LARGEST_CHOSEN) / STRIDE))


def cost_of(size: int) -> str:
    return f"Detecting will take about {(size / INPUT_SIZE) ** 2:.1f} times as long as at {INPUT_SIZE} px."
