"""The one box type: float, zero-based xyxy in the upright source picture."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np


class Box(NamedTuple):
    label: str
    xyxy: tuple[float, float, float, float]
    score: float = 1.0
    track_id: int | None = None


@dataclass(frozen=True, eq=False)
class Boxes:
    """Parallel arrays with a row for each box. Labels have score 1.

    >>> boxes = Boxes.of([Box("cube", (0, 0, 9, 9), 0.9), Box("mug", (5, 5, 8, 8), 0.2)])
    >>> boxes[boxes.scores > 0.5].labels
    ['cube']
    """

    xyxy: np.ndarray
    class_ids: np.ndarray
    scores: np.ndarray
    names: tuple[str, ...]
    track_ids: np.ndarray | None = None

    def __post_init__(self) -> None:
        count = len(self.xyxy)
        if self.xyxy.shape != (count, 4) or self.class_ids.shape != (count,) or self.scores.shape != (count,):
            raise ValueError("xyxy must be N×4, with N class ids and N scores")

    @classmethod
    def of(cls, boxes: Iterable[Box] = (), names: Sequence[str] | None = None) -> "Boxes":
        """Gather single boxes. `names` defaults to their labels in order of appearance."""
        rows = list(boxes)
        known = tuple(dict.fromkeys(box.label for box in rows) if names is None else names)
        tracked = rows and all(box.track_id is not None for box in rows)
        return cls(
            np.array([box.xyxy for box in rows], np.float32).reshape(-1, 4),
            np.array([known.index(box.label) for box in rows], np.int64),
            np.array([box.score for box in rows], np.float32),
            known,
            np.array([box.track_id for box in rows], np.int64) if tracked else None,
        )

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: int | slice | np.ndarray | list[int]) -> "Boxes":
        rows = [int(rows)] if isinstance(rows, int | np.integer) else rows
        track_ids = None if self.track_ids is None else self.track_ids[rows]
        return Boxes(self.xyxy[rows], self.class_ids[rows], self.scores[rows], self.names, track_ids)

    def __iter__(self) -> Iterator[Box]:
        track_ids = [None] * len(self) if self.track_ids is None else self.track_ids.tolist()
        return map(Box, self.labels, map(tuple, self.xyxy.tolist()), self.scores.tolist(), track_ids)

    @property
    def labels(self) -> list[str]:
        return [self.names[class_id] for class_id in self.class_ids]

    @property
    def sizes(self) -> np.ndarray:
        """Width and height of each box."""
        return self.xyxy[:, 2:] - self.xyxy[:, :2]

    def at(self, xyxy: np.ndarray) -> "Boxes":
        return replace(self, xyxy=xyxy.astype(np.float32))

    def scaled(self, x: float, y: float) -> "Boxes":
        return self.at(self.xyxy * (x, y, x, y))

    def shifted(self, x: float, y: float) -> "Boxes":
        return self.at(self.xyxy + np.array((x, y, x, y)))

    def clipped(self, width: float, height: float) -> "Boxes":
        return self.at(self.xyxy.clip(0, (width, height, width, height)))

    def mirrored(self, width: float) -> "Boxes":
        return self.at(self.xyxy[:, [2, 1, 0, 3]]).scaled(-1, 1).shifted(width, 0)

    def records(self) -> list[dict[str, Any]]:
        """The boxes as they stand in JSON output."""
        return [
            {"label": box.label, "score": round(box.score, 4), "box": [round(edge, 2) for edge in box.xyxy]}
            | ({} if box.track_id is None else {"id": box.track_id})
            for box in self
        ]


def overlaps(box: Box, others: Iterable[Box], iou: float = 0.3) -> bool:
    return bool((pairwise_iou(np.array([box.xyxy]), Boxes.of(others).xyxy) > iou).any())


def areas(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area that each box of `first` (rows) shares with each of `second` (columns)."""
    sides = np.minimum(first[:, None, 2:], second[None, :, 2:]) - np.maximum(first[:, None, :2], second[None, :, :2])
    return sides.clip(0).prod(axis=2)


def pairwise_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second)[None] - shared, 1e-9)
