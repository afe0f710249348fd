"""Boxes and captions drawn into a picture."""

import cv2
import numpy as np

from teachcam.boxes import Box, Boxes
from teachcam.colours import Colour, object_colour
from teachcam.system.fonts import put_text, text_width

_INK = (15, 15, 15)


def caption(box: Box, with_score: bool = True) -> str:
    track = "" if box.track_id is None else f" #{box.track_id}"
    return f"{box.label}{track}  {box.score:.0%}" if with_score else box.label


def annotated(
    picture: np.ndarray, boxes: Boxes, colour: Colour | None = None, *, captions: bool = True, scores: bool = True
) -> np.ndarray:
    """A copy of the BGR picture with the boxes on it."""
    canvas = picture.copy()
    height, width = canvas.shape[:2]
    text_size = max(12, min(max(width, height) // 64, min(width, height) // 8))
    line, padding = max(2, text_size // 7), text_size // 4
    for box in reversed(list(boxes)):  # the best goes on top
        bgr = (colour or object_colour(box.label, boxes.names))[::-1]
        x0, y0, x1, y1 = map(round, box.xyxy)
        cv2.rectangle(canvas, (x0, y0), (x1, y1), bgr, line)
        if not captions:
            continue
        # Apart from the name, or one that runs from right to left would take the figures with it.
        pieces = box.label, caption(box, scores).removeprefix(box.label)
        across, down = text_width(pieces, text_size) + 2 * padding, text_size + 2 * padding
        left = max(0, min(x0 - line // 2, width - across))
        top = y0 - down if y0 >= down else y0
        cv2.rectangle(canvas, (left, top), (left + across, top + down), bgr, -1)
        put_text(canvas, pieces, (left + padding, top + text_size + padding // 3), _INK, text_size)
    return canvas
