"""The frames that boxes are carried through, and what is found in them.

On the way, boxes are in fractions of the frame, as a trail's frames are smaller than its pictures.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from teachcam.boxes import Box, pairwise_iou
from teachcam.pictures import PictureFacts

WHOLE = np.array([0.0, 0, 1, 1])


class Still(NamedTuple):
    path: Path
    facts: PictureFacts
    labels: list[Box] | None = None  # None if it is unlabelled
    is_trail: bool = False  # it only bridges the gap between two pictures, and needs no box itself

    @property
    def size(self) -> np.ndarray:
        return np.array([self.facts.width, self.facts.height])

    def fractions_of(self, box: Box) -> np.ndarray:
        """At least a pixel wide and high, and inside the frame, whatever the label file says."""
        corners = np.sort(np.reshape(box.xyxy, (2, 2)), axis=0)
        near = corners[0].clip(0, self.size - 1)
        return (np.array([near, corners[1].clip(near + 1, self.size)]) / self.size).ravel()

    def box_at(self, fractions: np.ndarray | list[float], label: str) -> Box:
        return Box(label, tuple(np.multiply(fractions, np.tile(self.size, 2)).tolist()))


@dataclass(frozen=True, eq=False)
class Place:
    """Of one object in one frame."""

    box: np.ndarray | None = None
    seems_absent: bool = False


# For each still, the boxes that an object's twins have got so far. Twins are of one class, and start in one picture.
Taken = Sequence[list[np.ndarray]]


class Carried(NamedTuple):
    """What carrying adds to one frame."""

    boxes: list[Box]
    missing: int  # objects that may be visible and have no box; with any, it must not be trained on as whole


def iou(first: np.ndarray, second: np.ndarray) -> float:
    return pairwise_iou(first[None], second[None]).item()
