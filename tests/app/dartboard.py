"""A camera that shows a red dartboard, and a stand-in for the segmenter that knows red when it sees it."""

import time

import cv2
import numpy as np

from teachcam.labelling.footage import iou
from teachcam.labelling.segmenter import Answer, Picked
from teachcam.live.frames import Frame
from teachcam.live.sources.base import Source
from teachcam.pictures import read_picture
from teachcam.synthesis.cube.scenes import random_room

RED = (30, 30, 220)


def draw_dartboard(picture, centre, radius):
    for ring in range(4):
        cv2.circle(picture, centre, radius * (4 - ring) // 4, (240, 240, 240) if ring % 2 else RED, -1)
    return picture


def red_boxes(picture):
    outlines = cv2.findContours(
        cv2.inRange(picture, (0, 0, 190), (70, 70, 255)), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    boxes = [(x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, outlines) if width > 8]
    return sorted(boxes, key=lambda box: box[0] - box[2])


def true_box(picture):
    return next(iter(red_boxes(picture)), None)


def centre_of(box):
    return tuple(np.reshape(box, (2, 2)).mean(axis=0))


class Room(Source):
    """The dartboard is waved about."""

    name = "Room"

    def __init__(self, seed, with_object=True):
        super().__init__()
        self._room, self.with_object, self._step = random_room(np.random.default_rng(seed), 480, 270), with_object, 0

    def read(self):
        self.stopping.wait(0.03)
        self._step += 1
        picture, turn = np.roll(self._room, 0 if self.with_object else self._step, axis=1), self._step / 35
        if self.with_object:
            centre = round(240 + 150 * np.sin(turn)), round(135 + 50 * np.cos(turn))
            draw_dartboard(picture, centre, round(42 + 12 * np.sin(turn)))
        return Frame(picture, time.perf_counter())


class ColourSegmenter:
    def pick(self, picture, clicks):
        """The box around the red things that were clicked, less those that were taken away."""
        chosen = set()
        for click in clicks:
            boxes = red_boxes(read_picture(picture))
            hit = {box for box in boxes if box[0] <= click.x <= box[2] and box[1] <= click.y <= box[3]}
            chosen = chosen | hit if click.on_object else chosen - hit
        corners = np.reshape(list(chosen), (-1, 2))
        return Picked((*corners.min(axis=0), *corners.max(axis=0)), np.ones((1, 1))) if chosen else None

    def find(self, name, still, window, expected=None):
        """The red thing nearest to the middle of the window, if that has one."""
        boxes = np.reshape(red_boxes(read_picture(still.path)), (-1, 4)) / np.tile(still.size, 2)
        inside = [box for box in boxes if (window[:2] < centre_of(box)).all() and (centre_of(box) < window[2:]).all()]
        if not inside:
            return Answer(presence=-5)
        nearest = min(inside, key=lambda box: np.abs(np.subtract(centre_of(box), centre_of(window))).sum())
        return Answer(nearest.tolist(), quality=0.8, presence=9, likeness=1)

    def find_twin(self, name, still, window, expected, size, taken):
        boxes = np.reshape(red_boxes(read_picture(still.path)), (-1, 4)) / np.tile(still.size, 2)
        free = [box for box in boxes if all(iou(box, other) < 0.5 for other in taken)]
        return Answer(free[0].tolist(), quality=0.8, presence=9, likeness=1) if free else Answer(presence=-5)

    def _ignore(self, *_, **__):
        pass

    warm_up = show = remember = learn = _ignore
