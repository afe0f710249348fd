"""Telling a scene in which nothing happens from one in which something does, through noise and flicker.

Differences are in levels of 255, in the brightness or in either colour axis of a thumbnail.
"""

import math

import cv2
import numpy as np

MIN_SMALL_CHANGE = 7.0  # of one pixel, which compression alone moves by nearly as much
MIN_WIDE_CHANGE = 2.0  # of the mean of 5×5 pixels, for larger and fainter things
NOISE_MARGIN = 7.0  # times the mean step between two frames, which noise almost never reaches
NOISE_RATE = 0.2
NOISE_TILES = 16, 9  # noise differs across a picture, as between its dark and its bright parts
MAX_LIGHT_SHIFT = 20.0
LINGERING_FRAMES = 2  # after a change, as the model may miss in one frame what it finds in the next
MAX_CREEP_FRAMES = 22  # under a second, as a stream's key frames may each look like a change
NEAR_MISS_SHARES = 0.6, 0.8  # of the threshold
NEAR_MISS_LOOKS = 20, 150  # at those. What passes in one frame of 20 fails 150 in a row once in 2,000 times.


class _Scale:
    """Looks for change in a picture of one coarseness, and learns how much noise is left in that."""

    def __init__(self, first: np.ndarray, min_change: float) -> None:
        self.reference = self.latest = first
        self._min_change = min_change
        self._noise = np.zeros((*NOISE_TILES[::-1], 3), np.float32)

    def has_changed(self, now: np.ndarray, allowance: np.ndarray) -> bool:
        limits = cv2.resize(np.hypot(self._min_change, NOISE_MARGIN * self._noise) + allowance, now.shape[1::-1])
        steps = cv2.resize(cv2.absdiff(now, self.latest), NOISE_TILES, interpolation=cv2.INTER_AREA)
        self._noise += NOISE_RATE * (np.minimum(steps, self._min_change) - self._noise)  # larger steps are movement
        self.latest = now
        return bool((cv2.absdiff(now, self.reference) > limits).any())


class Stillness:
    """Each frame is compared with one that the model saw, and not with the one before, so slow changes add up."""

    def __init__(self) -> None:
        self._scales: list[_Scale] = []
        self._light: np.ndarray = np.empty(0)  # the mean of each row
        self._reference_light = self._light
        self._since_change = math.inf  # in frames
        self._lingering = 0.0

    def __call__(self, thumbnail: np.ndarray) -> bool:
        """Whether the scene stands still, given each frame in turn."""
        self._since_change += 1
        if self._has_changed(thumbnail):
            # Two changes close together may be something that creeps or fades. Then the next is waited for.
            gap = self._since_change if self._since_change <= MAX_CREEP_FRAMES else 0
            self._lingering = max(LINGERING_FRAMES, 1.5 * gap, self._lingering - self._since_change)
            self._since_change = 0
            self.start_from_here()
        return self._since_change > self._lingering

    def start_from_here(self) -> None:
        """The last frame becomes the one to compare with."""
        self._reference_light = self._light
        for scale in self._scales:
            scale.reference = scale.latest

    def _has_changed(self, thumbnail: np.ndarray) -> bool:
        """Each row's light is taken out first, as exposure drifts and flickering lamps draw level bands."""
        fine = cv2.cvtColor(thumbnail, cv2.COLOR_BGR2YCrCb).astype(np.float32)
        height, width = fine.shape[:2]
        self._light = cv2.reduce(fine, 1, cv2.REDUCE_AVG)
        fine -= cv2.resize(self._light, (width, height), interpolation=cv2.INTER_NEAREST)
        coarse = cv2.resize(fine, (math.ceil(width / 5), math.ceil(height / 5)), interpolation=cv2.INTER_AREA)
        if not (self._scales and self._scales[0].latest.shape == fine.shape):
            self._scales = [_Scale(fine, MIN_SMALL_CHANGE), _Scale(coarse, MIN_WIDE_CHANGE)]
            return True
        shift = cv2.absdiff(self._light, self._reference_light)
        # Light moves bright things further than their row's mean, and dark things less.
        allowance = cv2.resize(shift, (1, NOISE_TILES[1]), interpolation=cv2.INTER_AREA)
        changes = [scale.has_changed(now, allowance) for scale, now in zip(self._scales, (fine, coarse), strict=True)]
        return any(changes) or bool(shift.max() > MAX_LIGHT_SHIFT)


class NearMisses:
    """A faint object passes the threshold only now and then, so one look a second would miss it.

    A candidate below the threshold therefore gets many looks. If it never passes, only a better one gets them again.
    """

    def __init__(self) -> None:
        self._best = 0.0
        self._looks_left = 0

    @property
    def may_pass(self) -> bool:
        return self._looks_left > 0

    def note(self, share: float, has_changed: bool) -> None:
        """For each run of the model: its best score that led to nothing, as a share of the threshold, or else 0."""
        self._looks_left -= 1
        if share > self._best:
            self._looks_left = max(self._looks_left, int(np.interp(share, NEAR_MISS_SHARES, NEAR_MISS_LOOKS)))
        self._best = 0 if has_changed else max(self._best, share)
