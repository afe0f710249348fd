"""Fitting a frame to a network's input, and boxes back to the frame. The geometry is Ultralytics' own."""

from dataclasses import dataclass

import cv2
import numpy as np

from teachcam.boxes import Boxes

INPUT_SIZE = 416
STRIDE = 32
PADDING_GREY = 114


@dataclass(frozen=True)
class Letterbox:
    """Sizes are (width, height)."""

    frame: tuple[int, int]
    content: tuple[int, int]
    canvas: tuple[int, int]

    @classmethod
    def fit(cls, frame: tuple[int, int], limit: tuple[int, int], stride: int | None = STRIDE) -> "Letterbox":
        """Pad to a multiple of `stride`, or with None to the whole of `limit`."""
        scale = min(limit[0] / frame[0], limit[1] / frame[1])
        width, height = (max(1, round(side * scale)) for side in frame)
        canvas = limit if stride is None else (width + -width % stride, height + -height % stride)
        return cls(frame, (width, height), canvas)

    @property
    def offset(self) -> tuple[int, int]:
        return (self.canvas[0] - self.content[0]) // 2, (self.canvas[1] - self.content[1]) // 2

    def pixels(self, frame: np.ndarray) -> np.ndarray:
        """The frame, scaled and padded."""
        (left, top), (width, height) = self.offset, self.content
        borders = top, self.canvas[1] - height - top, left, self.canvas[0] - width - left
        scaled = cv2.resize(frame, self.content)
        return cv2.copyMakeBorder(scaled, *borders, cv2.BORDER_CONSTANT, value=[PADDING_GREY] * 3)

    def blob(self, frame: np.ndarray) -> np.ndarray:
        return as_blob(self.pixels(frame))

    def to_frame(self, boxes: Boxes) -> Boxes:
        left, top = self.offset
        scale = self.frame[0] / self.content[0], self.frame[1] / self.content[1]
        return boxes.shifted(-left, -top).scaled(*scale).clipped(*self.frame)


def as_blob(pixels: np.ndarray) -> np.ndarray:
    """A BGR picture as 1×3×H×W RGB floats from 0 to 1."""
    return np.multiply(np.array([cv2.split(pixels)[::-1]]), np.float32(1 / 255), dtype=np.float32)
