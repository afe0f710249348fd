"""From a YOLO network's output to boxes: its layout, the threshold and class-aware non-maximum suppression."""

from enum import Enum, auto

import cv2
import numpy as np
from numpy.typing import ArrayLike

from teachcam.boxes import Boxes
from teachcam.inference.model_info import ModelInfo

MAX_BOXES = 300
MAX_CANDIDATES = 3000

_MAX_FRACTION = 2  # no network that answers in pixels keeps all its boxes this near the corner


class Layout(Enum):
    """Several have the same shape and another meaning."""

    COLUMNS = auto()  # [4 + classes, N]: centre, size and each class's score
    ROWS = auto()  # [N, 6]: corners, score and class
    YOLOV5 = auto()  # [N, 5 + classes]: centre, size, objectness and each class's score


def logit(score: ArrayLike) -> np.ndarray:
    score = np.clip(np.asarray(score, np.float64), 1e-7, 1 - 1e-7)
    return np.log(score / (1 - score))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)  # this form cannot overflow


def layout_of(output: np.ndarray, info: ModelInfo, metadata: dict[str, str]) -> Layout:
    """From the output for any picture. Raises ValueError, with the cause, if it cannot be decoded."""
    classes = len(info.names)
    down, across = output.shape if output.ndim == 2 else (0, 0)
    is_columns = down == 4 + classes and not (across == 6 and info.output_as_rows)
    boxes = output[:4] if is_columns else output[..., :4]
    is_in_fractions = (is_columns or across in (6, 4 + classes)) and 0 < np.abs(boxes).max(initial=0) <= _MAX_FRACTION
    if metadata.get("head") == "RTDETRDecoder" or is_in_fractions:
        raise ValueError("it is an RT-DETR model, or another that gives boxes in fractions; teachcam runs YOLO models")
    if is_columns:
        return Layout.COLUMNS
    # With one class, YOLOv5 too has six numbers a row. Its last is a score, where the only class's number is 0.
    if across == 5 + classes and (classes > 1 or (output[:, 5] > 0).any()):
        return Layout.YOLOV5
    if across == 6:
        return Layout.ROWS
    raise ValueError(f"its output has the shape {list(output.shape)}, which is no YOLO layout")


def yolov5_as_columns(output: np.ndarray) -> np.ndarray:
    return np.hstack([output[:, :4], output[:, 4:5] * output[:, 5:]]).T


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
