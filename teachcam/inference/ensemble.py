"""The boxes of several models on one frame, as one set."""

from collections.abc import Iterable, Sequence

import numpy as np

from teachcam.boxes import Boxes, pairwise_iou


def joint_names(each: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """A name that two models share is one class."""
    return tuple(dict.fromkeys(name for names in each for name in names))


def joined(each: Sequence[Boxes], thresholds: Sequence[float], iou: float) -> tuple[Boxes, np.ndarray]:
    """The boxes, best first, and each one's threshold.

    Where two models find one object, the box that is further above its own model's threshold stays.
    """
    boxes = Boxes.of((box for boxes in each for box in boxes), joint_names(boxes.names for boxes in each))
    models = np.repeat(np.arange(len(each)), [len(boxes) for boxes in each])
    limits = np.array(thresholds, np.float32)[models]
    rank = np.argsort(np.argsort(limits - boxes.scores, kind="stable"))
    is_same_class = boxes.class_ids[:, None] == boxes.class_ids
    is_same_object = is_same_class & (pairwise_iou(boxes.xyxy, boxes.xyxy) > iou) & (models[:, None] != models)
    kept = np.flatnonzero(~(is_same_object & (rank[:, None] > rank)).any(axis=1))
    kept = kept[np.argsort(-boxes.scores[kept], kind="stable")]
    return boxes[kept], limits[kept]
