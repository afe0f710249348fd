"""SAM 2.1's video model: finding an object again from memories of how it looked.

Its own loop wants whole frames in order, and remembers its every mistake. Here the caller chooses the
window, and what is worth remembering.
"""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from teachcam.boxes import pairwise_iou
from teachcam.labelling.sam.network import ALL, BOTTOM_RIGHT, INSIDE, SEVERAL, TOP_LEFT, Masks, Sam, Trace, View
from teachcam.labelling.sam.outlines import Shape, shapes_of

RECENT = 4  # memories besides the examples; each costs time
EXPECTATION = 0.3  # how far agreeing with the expected box counts, beside quality


class Found(NamedTuple):
    shape: Shape | None
    presence: float
    likeness: float
    view: View
    masks: Masks
    reading: int  # which of the masks


class Memory:
    def __init__(self, sam: Sam) -> None:
        self._sam = sam
        self._examples: list[Trace] = []
        self._recent: deque[Trace] = deque(maxlen=RECENT)
        self._appearances: list[np.ndarray] = []  # all of them, as an object may come back with any side showing

    def remember(self, view: View, xyxy: np.ndarray) -> None:
        """Of the outlines that the box may mean, it takes the one that fills it best."""
        masks = self._sam.prompt(view, xyxy, [TOP_LEFT, BOTTOM_RIGHT], ALL)
        reading = int(np.argmax([merit(shape, xyxy, 2) for shape in shapes_of(masks, view)]))
        self._examples.append(self._sam.trace(view, masks, reading, is_example=True))
        self._appearances.append(_appearance(view, masks.logits[reading]))

    def find(self, view: View, expected: np.ndarray | None) -> Found:
        return max(self.recognised(view), key=lambda found: merit(found.shape, expected))

    def recognised(self, view: View) -> list[Found]:
        """The network's alternative answers."""
        return self._judged(view, self._sam.recognise(view, self._examples, self._recent))

    def at_point(self, view: View, point: np.ndarray) -> list[Found]:
        """What a click there might mean."""
        return self._judged(view, self._sam.prompt(view, point, [INSIDE], SEVERAL))

    def likeness_by_cell(self, view: View) -> np.ndarray:
        return np.einsum("ac,hwc->ahw", self._appearances, _unit(view.features)).max(axis=0)

    def learn(self, found: Found) -> None:
        self._recent.appendleft(self._sam.trace(found.view, found.masks, found.reading, is_example=False))
        self._appearances.append(_appearance(found.view, found.masks.logits[found.reading]))

    def _judged(self, view: View, masks: Masks) -> list[Found]:
        appearances = [_appearance(view, logits) for logits in masks.logits]
        likenesses = np.einsum("ac,rc->ar", self._appearances, appearances).max(axis=0).tolist()
        return [
            Found(shape, masks.presence, likenesses[reading], view, masks, reading)
            for reading, shape in enumerate(shapes_of(masks, view))
        ]


def merit(shape: Shape | None, expected: np.ndarray | None, weight: float = EXPECTATION) -> float:
    if shape is None:
        return -1
    return shape.quality + (0 if expected is None else weight * pairwise_iou(shape.xyxy[None], expected[None]).item())


def _appearance(view: View, logits: np.ndarray) -> np.ndarray:
    """The mean of the features inside the outline, as a unit vector."""
    chances = 0.5 + 0.5 * np.tanh(logits / 2)  # the sigmoid, in a form that cannot overflow
    weights = cv2.resize(chances, view.features.shape[:2], interpolation=cv2.INTER_AREA) ** 2
    return _unit(np.einsum("hw,hwc->c", weights, view.features))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
