"""Counts in real videos, against what their frames show."""

import itertools

import cv2
import numpy as np

import teachcam
from teachcam.boxes import Box, Boxes
from teachcam.inference.detector import Timing
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.frames import Frame
from teachcam.live.regions import Line, Zone
from teachcam.live.sources.video import read_video


class WhatIsNotRoad:
    """Stands in for a model of cars. Its boxes take in shadows, and grow and shrink at the picture's edge."""

    has_looks = False

    def __init__(self, pictures):
        self._road = np.median([self._levelled(picture) for picture in pictures], axis=0)

    def _levelled(self, picture):
        return picture / np.median(picture[::4, ::4], axis=(0, 1))

    def timed(self, picture, *_):
        mask = (np.abs(self._levelled(picture) - self._road).max(axis=2) > 0.4).astype(np.uint8)
        mask = cv2.morphologyEx(
            cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3))), cv2.MORPH_CLOSE, np.ones((15, 7))
        )
        blobs = cv2.connectedComponentsWithStats(mask)[2][1:]
        cars = [Box("car", (x, y, x + width, y + height)) for x, y, width, height, area in blobs if area > 500]
        return Boxes.of(cars, ["car"]), Timing(1, 1, 1)


def test_four_cars_pass_and_two_of_them_at_once(data):
    frames = [
        Frame(cv2.resize(frame.picture, (256, 144), interpolation=cv2.INTER_AREA), frame.captured, frame.position)
        for frame in read_video(data / "videos" / "cars.mp4")
    ]
    regions = Line.parse("line=0,0.5,1,0.5"), Zone.parse("zone=0,0.35,1,0.65")
    tuning = Tuning(WhatIsNotRoad(frame.picture for frame in frames[::10]), 0.5, count=True, regions=regions)
    analyse = Analyser()
    results = [analyse(frame, tuning) for frame in frames]
    crossings = [event for result in results for event in result.events if event.event == "cross"]
    assert [(int(event.time), event.direction) for event in crossings] == [
        (6, "up"),
        (16, "down"),
        (17, "up"),
        (26, "down"),
    ]
    assert [(count.now, count.total) for count in results[-1].counts] == [(0, 4), (None, 2), (None, 2), (0, 4)]


def test_a_cube_that_is_turned_over_a_line_appears_once_and_never_crosses(data, detector):
    sights = teachcam.watch(data / "videos" / "cube-in-hands.mp4", detector, lines={"line": [(0.5, 0), (0.5, 1)]})
    assert [event.event for sight in itertools.islice(sights, 200) for event in sight.events] == ["appear"]
