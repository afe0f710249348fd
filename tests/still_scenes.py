"""A room at 720p as poor cameras see it, and things that arrive in it."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from teachcam.live.frames import Deferred, Frame
from teachcam.synthesis.cube.scenes import random_room
from tests.passing_cube import passing_cube

SIZE = WIDTH, HEIGHT = 1280, 720
FPS = 30


class Sensor(NamedTuple):
    noise: float  # its deviation, in levels
    grain: int = 1  # in pixels
    light: float = 1
    flicker: float = 0  # the depth of the bands that roll down the picture
    drift: float = 0  # of the exposure, a second
    quality: int = 85

    def jpeg(self, picture, index):
        top, left = np.random.default_rng(index).integers(200, size=2)
        bands = 1 + self.flicker * np.sin(np.arange(HEIGHT) / 40 + index * 2.1)
        gains = (self.light * (1 + self.drift * index / FPS) * bands).astype(np.float32)
        lit = picture.reshape(HEIGHT, -1) * gains[:, None]
        noise = _noise(self.noise, self.grain)[top : top + HEIGHT, left : left + WIDTH]
        seen = cv2.add(lit.reshape(picture.shape), noise, dtype=cv2.CV_8U)
        return cv2.imencode(".jpg", seen, [cv2.IMWRITE_JPEG_QUALITY, self.quality])[1]

    def frame(self, picture, index):
        jpeg = self.jpeg(picture, index)
        return Frame(Deferred.of_jpeg(jpeg, SIZE), index / FPS)


SENSORS = {
    "ordinary": Sensor(4),
    "dim": Sensor(8, grain=2, light=0.5),
    "flickering": Sensor(4, flicker=0.03, drift=0.02),
    "much compressed": Sensor(3, quality=40),
}


@functools.cache
def _noise(deviation, grain):
    shape = (HEIGHT + 200) // grain, (WIDTH + 200) // grain, 3
    noise = deviation * np.random.default_rng(0).standard_normal(shape, np.float32)
    return cv2.resize(noise, None, fx=grain, fy=grain, interpolation=cv2.INTER_NEAREST)


@functools.cache
def room():
    return random_room(np.random.default_rng(5), *SIZE)


def with_cube(side=170, left=603.0, opacity=1.0):
    """`left` may be a fraction, or outside the picture."""
    cube = cv2.resize(passing_cube()[0][150:320, 20:190], (side, side), interpolation=cv2.INTER_AREA)
    picture = room().copy()
    rows = picture[301 : 301 + side]
    place = np.array([[1, 0, left], [0, 1, 0]])
    pasted = cv2.warpAffine(cube, place, (WIDTH, side), rows.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    rows[:] = cv2.addWeighted(pasted, opacity, rows, 1 - opacity, 0)
    return picture


def with_tint(side=20):
    """A patch that is as bright as what it covers."""
    picture = room().copy()
    patch = picture[301 : 301 + side, 603 : 603 + side]
    patch[:] = cv2.cvtColor(cv2.add(cv2.cvtColor(patch, cv2.COLOR_BGR2YCrCb), (0, 40, 0, 0)), cv2.COLOR_YCrCb2BGR)
    return picture
