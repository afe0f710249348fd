"""The crops that an object keeps of itself, and views of them to learn from."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from teachcam.boxes import Boxes, areas
from teachcam.inference.objects import MAX_CROP_SIDE, Crop, KnownObject
from teachcam.pictures import encode_jpeg

SURROUNDINGS = 0.5  # of the box's longer side, all round it
OBJECT_SIDE = 176  # pixels at most
SMALLEST_VIEWED = 36
QUALITY = 88


class View(NamedTuple):
    """All of the objects in `boxes.names` are labelled."""

    picture: np.ndarray
    boxes: Boxes
    side: int  # the finder sees it at this size


def crop_of(picture: np.ndarray, xyxy: np.ndarray, is_object: bool = True) -> Crop:
    """Around the first of the boxes."""
    size, side = np.tile(picture.shape[1::-1], 2), (xyxy[0, 2:] - xyxy[0, :2]).max()
    reach = xyxy[0] + (SURROUNDINGS * side + 1) * np.array([-1, -1, 1, 1])
    left, top, right, bottom = reach.clip(0, size).astype(int)
    inside = xyxy.clip((left, top) * 2, (right, bottom) * 2)
    inside = inside[areas(inside) > 0.3 * areas(xyxy)] - (left, top) * 2
    crop, boxes = _resized(picture[top:bottom, left:right], inside, min(1, OBJECT_SIDE / side))
    return Crop(encode_jpeg(crop, QUALITY), boxes, is_object)


def varied_views(known: KnownObject, crops: Sequence[Crop], count: int, rng: np.random.Generator) -> Iterator[View]:
    """Near and far, turned, and in other light. Harsher changes than these made heads worse."""
    decoded = [(crop, crop.picture()) for crop in crops[:count]]
    for crop, original in itertools.islice(itertools.cycle(decoded), count):
        side = np.exp(rng.uniform(np.log(SMALLEST_VIEWED), np.log(200)))
        picture, xyxy = _resized(original, crop.xyxy, side / (crop.xyxy[0, 2:] - crop.xyxy[0, :2]).max())
        boxes = Boxes(xyxy, np.zeros(len(xyxy), np.int64), np.ones(len(xyxy), np.float32), (known.name,))
        for _ in range(rng.integers(1, 4) if known.may_turn and rng.random() < 0.5 else 0):
            boxes = boxes.mirrored(picture.shape[1])
            picture, boxes = cv2.rotate(picture, cv2.ROTATE_90_COUNTERCLOCKWISE), boxes.at(boxes.xyxy[:, [1, 0, 3, 2]])
        light = np.exp(rng.normal(0, 0.25)) * rng.normal(1, 0.05, 3)
        yield View(cv2.transform(picture, np.diag(light)), boxes, max(picture.shape))


def _resized(picture: np.ndarray, xyxy: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    old = np.array(picture.shape[1::-1])
    new = np.rint(old * scale).clip(1, MAX_CROP_SIDE).astype(int)
    resized = cv2.resize(picture, new.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    return resized, (xyxy * np.tile(new / old, 2)).astype(np.float32)
