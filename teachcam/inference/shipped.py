"""The networks that every taught object stands on: the general finder, and DINOv2 for the second look.

weights/README.md says how they are made. Both may be called from several threads at once.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime

from teachcam.inference.model_info import BUNDLED_FOLDER
from teachcam.inference.onnx_network import default_threads, open_session
from teachcam.inference.quick_network import anchors
from teachcam.pictures.letterbox import INPUT_SIZE, Letterbox

GENERAL_FINDER, SECOND_LOOK, WORLD = (BUNDLED_FOLDER / name for name in ("general.onnx", "look.onnx", "world.npz"))
FEATURE_LENGTH, DESCRIPTION_LENGTH = 224, 320
SMALLEST_CANVAS = 128  # a smaller one has fewer cells than the finder sorts
LOOK_SIDE = 112
LOOK_MARGIN = 0.08  # of the box, on each side
NO_BOXES = np.zeros((0, 4), np.float32)


class Proposals(NamedTuple):
    """Boxes around things of any kind, the surest first. Those that were asked for come last, and have no logit."""

    xyxy: np.ndarray
    logits: np.ndarray
    features: np.ndarray


class GeneralFinder:
    def __init__(self, session: onnxruntime.InferenceSession) -> None:
        self._session = session

    def __call__(self, picture: np.ndarray, asked: np.ndarray = NO_BOXES, side: int = INPUT_SIZE) -> Proposals:
        """The picture's longer side is scaled to `side`."""
        letterbox = Letterbox.fit((picture.shape[1], picture.shape[0]), (side, side))
        width, height = (max(SMALLEST_CANVAS, extent) for extent in letterbox.canvas)
        letterbox = replace(letterbox, canvas=(width, height))
        scale, offset = np.tile(np.divide(letterbox.content, letterbox.frame), 2), np.tile(letterbox.offset, 2)
        inputs = {
            "pixels": letterbox.pixels(picture),
            "anchors": anchors(height, width),
            "content": np.float32(np.add(offset, (0, 0, *letterbox.content))),
            "asked": np.float32(asked * scale + offset),
        }
        xyxy, logits, features = map(np.asarray, self._session.run(None, inputs))
        return Proposals(((xyxy - offset) / scale).astype(np.float32), logits, features)


class SecondLook:
    """It describes each crop alone, as the rounding of a batch would make one's description depend on the others."""

    def __init__(self, session: onnxruntime.InferenceSession) -> None:
        self._session = session

    def __call__(self, picture: np.ndarray, xyxy: np.ndarray, threads: int | None = 1) -> np.ndarray:
        return self.describe([crop_for_look(picture, box) for box in xyxy], threads)

    def describe(self, crops: Sequence[np.ndarray], threads: int | None = None) -> np.ndarray:
        """A row for each crop."""
        if (workers := min(threads or default_threads(), len(crops))) < 2:
            rows = list(map(self._describe, crops))
        else:
            with ThreadPoolExecutor(workers) as pool:
                rows = list(pool.map(self._describe, crops))
        return np.concatenate(rows) if rows else np.zeros((0, DESCRIPTION_LENGTH), np.float32)

    def _describe(self, crop: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {"crop": crop})[0])


def crop_for_look(picture: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    size, margin = np.array(picture.shape[1::-1]), LOOK_MARGIN * (xyxy[2:] - xyxy[:2])
    left, top = start = (xyxy[:2] - margin).clip(0, size - 1).astype(int)
    right, bottom = (xyxy[2:] + margin + 1).clip(start + 1, size).astype(int)
    crop = picture[top:bottom, left:right]
    is_shrunk = max(crop.shape[:2]) > LOOK_SIDE
    return cv2.resize(crop, (LOOK_SIDE, LOOK_SIDE), interpolation=cv2.INTER_AREA if is_shrunk else cv2.INTER_LINEAR)


@cache
def general_finder(threads: int | None = None) -> GeneralFinder:
    return GeneralFinder(open_session(GENERAL_FINDER, threads))


@cache
def second_look() -> SecondLook:
    return SecondLook(open_session(SECOND_LOOK, 1))


@cache
def edition() -> str:
    """It names the three shipped files together. Heads that were fitted on another edition do not suit them."""
    with np.load(WORLD) as arrays:
        return str(arrays["edition"])
