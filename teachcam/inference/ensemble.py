"""The boxes of several models on one frame, as one set."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from teachcam.boxes import Boxes, pairwise_iou
from teachcam.dataset.class_match import class_key


def joint_names(each: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """A name that two models share, however they spell it, is one class."""
    return tuple(dict.fromkeys(_spellings(tuple(map(tuple, each))).values()))


@lru_cache(16)  # it is asked for every frame
def _spellings(each: tuple[tuple[str, ...], ...]) -> dict[str, str]:
    """Each name as the first model that knows it spells it. Two classes of one model stay apart."""
    spellings: dict[str, str] = {}
    for names in each:
        earlier = {class_key(name): name for name in reversed(spellings.values())}
        spellings |= {name: earlier.get(class_key(name), name) for name in names if name not in spellings}
    return spellings


def joined(each: Sequence[Boxes], thresholds: Sequence[float], iou: float) -> tuple[Boxes, np.ndarray]:
    """The boxes, best first, and each one's threshold.

    Where two models find one object, the box that is further above its own model's threshold stays.
    """
    names = tuple(boxes.names for boxes in each)
    spellings = _spellings(names)
    boxes = Boxes.of((box._replace(label=spellings[box.label]) for boxes in each for box in boxes), joint_names(names))
    models = np.repeat(np.arange(len(each)), [len(boxes) for boxes in each])
    limits = np.array(thresholds, np.float32)[models]
    rank = np.argsort(np.argsort(limits - boxes.scores, kind="stable"))
    is_same_class = boxes.class_ids[:, None] == boxes.class_ids
    is_same_object = is_same_class & (pairwise_iou(boxes.xyxy, boxes.xyxy) > iou) & (models[:, None] != models)
    kept = np.flatnonzero(~(is_same_object & (rank[:, None] > rank)).any(axis=1))
    kept = kept[np.argsort(-boxes.scores[kept], kind="stable")]
    return boxes[kept], limits[kept]
