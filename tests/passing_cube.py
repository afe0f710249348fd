"""A cube that comes, crosses the picture from left to right, and goes."""

import functools

import cv2
import numpy as np

from teachcam.synthesis.cube.scenes import DemoScene

REGIONS = ["--line", "gate=0.4,0,0.4,1", "--zone", "shelf=0.6,0,1,1"]
STORY = [
    ("appear", None, None),
    ("cross", "gate", "right"),
    ("enter", "shelf", None),
    ("exit", "shelf", None),
    ("disappear", None, None),
]


@functools.cache
def passing_cube(moving=20, empty=20):
    picture, boxes = DemoScene(1280, 720).at(0)
    x0, y0, x1, y1 = boxes.xyxy[0].round().astype(int)
    cube = cv2.resize(picture[y0:y1, x0:x1], (170, 170), interpolation=cv2.INTER_AREA)
    frames = [np.full((480, 640, 3), 150, np.uint8) for _ in range(moving + empty)]
    for frame, left in zip(frames, np.linspace(20, 450, moving).astype(int), strict=False):
        frame[150:320, left : left + 170] = cube
    return frames


def told(events):
    return [(event["event"], event.get("where"), event.get("direction")) for event in events]


def has_whole_story(events):
    """A camera loops, and may be joined at any point."""
    heard = told(events)
    return any(heard[start : start + len(STORY)] == STORY for start in range(len(heard)))
