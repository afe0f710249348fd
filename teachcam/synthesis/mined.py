"""Decoys made from the model's own false alarms."""

from collections import deque

import numpy as np

from teachcam.synthesis import decoys
from teachcam.synthesis.collage import Collage, Composite
from teachcam.synthesis.views import Labelled, any_of

KEPT = 250
ENOUGH = 40  # with fewer, they are pasted less often, or they would be learned by heart


class MinedDecoys:
    def __init__(self, share: float, rng: np.random.Generator) -> None:
        """They make up `share` of the decoys."""
        self._share, self._rng = share, rng
        self._sprites: deque[np.ndarray] = deque(maxlen=KEPT)

    def note_false_alarm(self, view: Labelled, box: np.ndarray) -> None:
        """That part of the view becomes a decoy. In a user's picture it might be an object that lacks its label."""
        if isinstance(view, Composite):
            margin = 0.15 * (box[2:] - box[:2]) + 2
            x0, y0, x1, y1 = (box + np.concatenate([-margin, margin])).clip(0).astype(int)
            if min((patch := view.picture[y0:y1, x0:x1]).shape[:2]) >= 12:
                self._sprites.append(decoys.feathered(patch))

    def has_turn(self) -> bool:
        return self._rng.random() < self._share * min(1, len(self._sprites) / ENOUGH)

    def add_to(self, collage: Collage, sizes: tuple[float, float]) -> None:
        sprite = any_of(self._sprites, self._rng)
        size = float(np.clip(max(sprite.shape), *sizes))
        collage.add(sprite, (0.8 * size, 1.2 * size), self._rng.normal(0, 15))
