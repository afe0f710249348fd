"""From a YOLO network's output to boxes: threshold and class-aware non-maximum suppression."""

import cv2
import numpy as np

from teachcam.boxes import Boxes

MAX_BOXES = 300
MAX_CANDIDATES = 3000


def decode(output: np.ndarray, names: tuple[str, ...], *, as_rows: bool, conf: float, iou: float) -> Boxes:
    """Best score first. `output` is [4 + classes, N] with centres and sizes, or `as_rows` of xyxy, score and class."""
    scores = output[:, 4] if as_rows else output[4:].max(axis=0)
    chosen = np.flatnonzero(scores > conf)
    chosen = chosen[np.argsort(-scores[chosen], kind="stable")[:MAX_CANDIDATES]]
    if as_rows:  # such a model has done its own suppression, or needs none
        return Boxes(output[chosen, :4], output[chosen, 5].astype(np.int64), scores[chosen], names)[:MAX_BOXES]
    centres, sizes = output[:2, chosen].T, output[2:4, chosen].T
    xyxy, class_ids = np.hstack([centres - sizes / 2, centres + sizes / 2]), output[4:, chosen].argmax(axis=0)
    return suppress(Boxes(xyxy, class_ids, scores[chosen], names), iou)[:MAX_BOXES]


def suppress(boxes: Boxes, iou: float) -> Boxes:
    if len(boxes) < 2:
        return boxes
    rectangles = np.hstack([boxes.xyxy[:, :2], boxes.sizes])
    kept = cv2.dnn.NMSBoxesBatched(rectangles.tolist(), boxes.scores.tolist(), boxes.class_ids.tolist(), 0, iou)
    return boxes[np.sort(np.asarray(kept, np.int64))]
