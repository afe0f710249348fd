"""Following one box from frame to frame, with no trained model.

Points inside the box are tracked by optical flow, and their motion moves and resizes it. The colours of the first
box tell object from background, and tell when the object is lost.
"""

import cv2
import numpy as np

WORKING_SIDE = 640  # frames are shrunk to this
GRID = 14
MIN_POINTS = 10
MAX_ROUND_TRIP = 1.5  # pixels between a point and where it lands when tracked there and back
LIKE_RECENT, LIKE_FIRST = 0.7, 0.3  # how far the box's colours must match those of recent frames, and the first
_FLOW = {"winSize": (15, 15), "maxLevel": 4}
_BINS = 8


class Follower:
    def __init__(self, picture: np.ndarray, box: np.ndarray) -> None:
        self._box = box.astype(np.float64)
        self._grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        self._colours = _colour_bins(picture)
        self._first_look = _histogram(self._colours, _grown(self._box, 0.8))
        self._look = self._first_look

    def step(self, picture: np.ndarray) -> np.ndarray | None:
        """The box in the next frame, or None once the object is lost."""
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        if grey.shape != self._grey.shape:
            return None
        box = self._moved_box(grey)
        if box is None:
            return None
        inside = box.clip(0, np.tile(grey.shape[::-1], 2))
        if (inside[2:] - inside[:2]).prod() < 0.5 * (box[2:] - box[:2]).prod() or (box[2:] - box[:2]).min() < 8:
            return None
        colours = _colour_bins(picture)
        look = _histogram(colours, _grown(box, 0.8))
        if np.sqrt(look * self._look).sum() < LIKE_RECENT or np.sqrt(look * self._first_look).sum() < LIKE_FIRST:
            return None
        self._box, self._grey, self._colours = box, grey, colours
        self._look = 0.9 * self._look + 0.1 * look
        return inside

    def _points(self) -> np.ndarray:
        """A grid over the box's middle, less the points whose colour is commoner around the box than in it."""
        offsets = np.stack(np.meshgrid(*[np.linspace(-0.45, 0.45, GRID)] * 2), axis=-1).reshape(-1, 2)
        offsets = offsets[np.linalg.norm(offsets, axis=1) <= 0.47]  # a box's corners are mostly background
        points = (self._box[:2] + self._box[2:]) / 2 + offsets * (self._box[2:] - self._box[:2])
        points = points[(points >= 0).all(axis=1) & (points < self._grey.shape[::-1]).all(axis=1)]
        within, around = (_counts(self._colours, _grown(self._box, scale)) for scale in (1.0, 1.6))
        chance = ((within + 1) / (around + 2))[self._colours[points[:, 1].astype(int), points[:, 0].astype(int)]]
        return points[chance >= min(0.5, np.median(chance)) if len(points) else []].astype(np.float32)

    def _moved_box(self, grey: np.ndarray) -> np.ndarray | None:
        before = self._points()
        if len(before) < MIN_POINTS:
            return None
        after, found, _ = cv2.calcOpticalFlowPyrLK(self._grey, grey, before, None, **_FLOW)  # type: ignore[call-overload]
        back, found_back, _ = cv2.calcOpticalFlowPyrLK(grey, self._grey, after, None, **_FLOW)  # type: ignore[call-overload]
        good = (found & found_back).ravel().astype(bool) & (np.linalg.norm(back - before, axis=1) < MAX_ROUND_TRIP)
        if good.sum() < max(MIN_POINTS, 0.15 * len(before)):
            return None
        size = self._box[2:] - self._box[:2]
        motion, agree = cv2.estimateAffinePartial2D(
            before[good], after[good], ransacReprojThreshold=max(1.5, 0.03 * size.mean())
        )
        if motion is None or agree.sum() < MIN_POINTS:
            return None
        scale = np.hypot(*motion[:, 0])
        if not 0.7 < scale < 1.4:
            return None
        centre = motion @ [*(self._box[:2] + self._box[2:]) / 2, 1]
        return np.concatenate([centre - scale * size / 2, centre + scale * size / 2])


def _grown(box: np.ndarray, scale: float) -> np.ndarray:
    centre = np.tile((box[:2] + box[2:]) / 2, 2)
    return centre + (box - centre) * scale


def _colour_bins(picture: np.ndarray) -> np.ndarray:
    levels = (picture // (256 // _BINS)).astype(np.uint16)
    return (levels[..., 0] * _BINS + levels[..., 1]) * _BINS + levels[..., 2]


def _counts(colours: np.ndarray, box: np.ndarray) -> np.ndarray:
    x0, y0, x1, y1 = box.clip(0).round().astype(int)
    return np.bincount(colours[y0:y1, x0:x1].ravel(), minlength=_BINS**3)


def _histogram(colours: np.ndarray, box: np.ndarray) -> np.ndarray:
    counts = _counts(colours, box)
    return counts / max(counts.sum(), 1)
