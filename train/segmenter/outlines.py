"""An object's outline from its box."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from teachcam.synthesis.outlines import MIN_SIDE, alpha_of, crop_edges, if_sound
from train.segmenter.network import BOTTOM_RIGHT, TOP_LEFT, Sam, View, resampled

SIDE = 256
CONTEXT = 1.5  # the window, as a multiple of the box
MAX_SQUEEZE = 1.5  # of a long box's window
MIN_QUALITY = 0.7


class Outliner:
    """Several threads may call it at once."""

    def __init__(self, folder: Path) -> None:
        self._sam = Sam(folder, SIDE)

    def __call__(self, picture: np.ndarray, xyxy: np.ndarray) -> np.ndarray | None:
        """An alpha mask the size of the box's crop, or None if no outline is sound."""
        edges = crop_edges(picture, xyxy)
        size = edges[2:] - edges[:2]
        if size.min() < MIN_SIDE:
            return None
        centre, reach = (edges[:2] + edges[2:]) / 2, CONTEXT * size.clip(size.max() / MAX_SQUEEZE) / 2
        view = self._sam.look(picture, crop_edges(picture, np.concatenate([centre - reach, centre + reach])))
        masks = (outline_of(logits, view.window, edges) for logits in self._answers(view, edges))
        return next((sound for mask in masks if (sound := if_sound(mask)) is not None), None)

    def _answers(self, view: View, edges: np.ndarray) -> Iterator[np.ndarray]:
        """The likeliest first."""
        for several in (False, True):
            masks = self._sam.prompt(view, edges, [TOP_LEFT, BOTTOM_RIGHT], several=several)
            yield from (masks.logits[i] for i in np.argsort(-masks.qualities) if masks.qualities[i] >= MIN_QUALITY)


def outline_of(logits: np.ndarray, window: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The alpha mask over a box. Logits rise by about three in a cell at an edge, which gives its softness."""
    cell = (window[2:] - window[:2]).mean() / len(logits)
    return alpha_of(resampled(logits, window, edges, tuple(edges[2:] - edges[:2])) * max(cell, 2) / 3)
