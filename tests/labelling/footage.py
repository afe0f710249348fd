"""A drawn clip to carry boxes through, and quick stand-ins for the segmenter."""

import re

import cv2
import numpy as np

from teachcam.boxes import Box, pairwise_iou
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling.segmenter import Answer
from teachcam.pictures import read_picture
from tests.support import blotches, put, put_labelled

POSTER = Box("poster", (380, 10, 470, 50))


def moving_object(index, is_there=None):
    """It drifts right and doubles in size, and by default it is gone from frame 40."""
    picture, side = cv2.GaussianBlur(blotches(1, (480, 270)) // 2, (0, 0), 9), 50 + round(1.3 * index)
    picture[10:50, 380:470] = blotches(5, (90, 40))
    left, top = 40 + 6 * index, 60
    if index < 40 if is_there is None else is_there:
        picture[top : top + side, left : left + side] = cv2.resize(blotches(2, (8, 8)), (side, side), interpolation=0)
    return picture, Box("thing", (left, top, left + side, top + side))


def thing(index):
    return moving_object(index)[1]


def iou(first, second):
    return pairwise_iou(np.array([first]), np.array([second])).item()


def clip(folder, count, labels, hidden=range(40, 99)):
    for index in range(count):
        picture = moving_object(index, index not in hidden)[0]
        if index in labels:
            put_labelled(folder / f"frame{index}.jpg", labels[index], picture)
        else:
            put(folder / f"frame{index}.jpg", picture)
    return Workspace(folder)


def number_of(still):
    return int(re.search(r"\d+$", still.path.stem)[0])


def seen_through(window, still, truth):
    if truth is not None:
        box = still.fractions_of(truth).clip(np.tile(window[:2], 2), np.tile(window[2:], 2))
        if (box[2:] > box[:2]).all():
            return Answer(box.tolist(), quality=0.8, presence=9, likeness=0.9)
    return Answer(presence=-5)


class KnowingSegmenter:
    """It knows where a `clip` has its poster, and its thing."""

    def remember(self, name, still, window, box, *, is_first):
        self._wants_poster = iou(box, still.fractions_of(POSTER)) > 0.5

    def learn(self, name):
        pass

    def find(self, name, still, window, expected=None):
        truth = POSTER if self._wants_poster else thing(number_of(still))
        left, top, right, bottom = truth.xyxy
        is_there = read_picture(still.path)[top:bottom, left:right].max() > 150  # the wall is darker
        return seen_through(window, still, truth if is_there else None)
