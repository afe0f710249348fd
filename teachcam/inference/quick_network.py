"""Running the quick form of our own network, which takes a frame's bytes and leaves the decoding to us."""

from functools import lru_cache

import numpy as np
import onnxruntime

from teachcam.inference.decode import sigmoid
from teachcam.inference.model_info import ModelInfo

QUICK_KEY = "teachcam_quick"  # in a model's metadata
STRIDES = (8, 16, 32)
LOWEST_LOGIT = -7.0  # a score just under 0.001. Few cells reach it, and only those are decoded.


class QuickNetwork:
    fixed_size: tuple[int, int] | None = None

    def __init__(self, session: onnxruntime.InferenceSession, info: ModelInfo) -> None:
        self._session, self.info = session, info

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """From letterboxed BGR bytes to YOLO's [4 + classes, N]."""
        cells, classes = np.asarray(self._session.run(None, {"pixels": pixels})[0]), len(self.info.names)
        chosen = np.flatnonzero((cells[:, -classes:] > LOWEST_LOGIT).any(axis=1))
        cells, places = cells[chosen], anchors(*pixels.shape[:2])[chosen]
        bins = (cells.shape[1] - classes) // 4
        edges = cells[:, :-classes].reshape(-1, 4, bins)
        weights = np.exp(edges - edges.max(axis=2, keepdims=True))
        distances = weights @ np.arange(bins, dtype=np.float32) / weights.sum(axis=2)
        before, after, strides = distances[:, :2], distances[:, 2:], places[:, 2:]
        scores = sigmoid(cells[:, -classes:])
        return np.hstack([(places[:, :2] + (after - before) / 2) * strides, (before + after) * strides, scores]).T


@lru_cache(8)
def anchors(height: int, width: int) -> np.ndarray:
    """Each cell's centre, in cells, and its stride."""
    rows = [
        (x + 0.5, y + 0.5, stride)
        for stride in STRIDES
        for y in range(height // stride)
        for x in range(width // stride)
    ]
    return np.array(rows, np.float32)
