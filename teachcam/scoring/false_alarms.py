"""From a model's scores on a few hundred photographs, how often it will draw a wrong box in others."""

import math

import numpy as np

# The backdrops are mostly outdoors. Rooms hold things that are more like a taught object, and score higher.
# So each end of the range is counted at a score this far from the threshold.
# docs/developers/training.md has the measurements.
SHIFT = 0.2
Z = 1.96


def false_alarm_range(highest_scores: np.ndarray, threshold: float) -> tuple[float, float]:
    """A 95% range for the share of photographs that get a box, widened to whole percents."""
    low = _wilson(highest_scores > threshold + SHIFT)[0]
    high = _wilson(highest_scores > max(threshold - SHIFT, threshold / 2))[1]
    return math.floor(100 * max(low, 0)) / 100, min(math.ceil(100 * high) / 100, 1)


def _wilson(happened: np.ndarray) -> tuple[float, float]:
    count, total = int(happened.sum()), len(happened)
    middle, reach = count + Z**2 / 2, Z * math.sqrt(count * (total - count) / total + Z**2 / 4)
    return (middle - reach) / (total + Z**2), (middle + reach) / (total + Z**2)
