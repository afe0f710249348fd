"""Scenes in which objects are easily lost or mixed up, at several sizes, speeds and rates, and in each direction."""

import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from app import watch
from teachcam.live.frame_clock import FrameClock
from teachcam.live.frames import Frame
from teachcam.live.regions import Line, Zone
from tests.support import json_lines
from tests.traffic import crossing_errors, events_of, shot

LENGTH, BREADTH = 640, 360
WAYS = "right", "left", "down", "up"
VIDEOS = Path(__file__).parent / "hard_videos"  # of drawn squares, which its model finds by their colour


class Road:
    """Scenes are written as if all went to the right. A box is its two ends along the road, and perhaps a class."""

    def __init__(self, way):
        self.way, self._is_upright, self._is_reversed = way, way in ("up", "down"), way in ("left", "up")

    def _turned(self, along, across, length=1):
        along = length - along if self._is_reversed else along
        return (across, along) if self._is_upright else (along, across)

    def _shot(self, seconds, boxes, scale):
        corners = [[self._turned(box[0], 140, LENGTH), self._turned(box[1], 200, LENGTH)] for box in boxes]
        edges = np.sort(np.reshape(corners, (-1, 2, 2)), axis=1) * scale
        size = tuple(int(side * scale) for side in (LENGTH, BREADTH)[:: -1 if self._is_upright else 1])
        return shot(seconds, size, edges, [box[2] if len(box) > 2 else 0 for box in boxes])

    def count(self, frames, times, scales=None, door=0.5, **how):
        shots = map(self._shot, times, frames, scales or itertools.repeat(1))
        line = Line("door", [self._turned(door, 0), self._turned(door, 1)])
        zone = Zone("shelf", [self._turned(0.1, 0.2), self._turned(0.4, 0.8)])
        return Counter(event.direction or event.event for event in events_of(shots, line, zone, **how))

    def assert_passed(self, counts, objects):
        assert (counts["appear"], {way: counts[way] for way in WAYS if counts[way]}) == (objects, {self.way: objects})


@pytest.fixture(params=WAYS)
def road(request):
    return Road(request.param)


def passing(side, speed):
    return [[(left, left + side)] for left in np.arange(-side, LENGTH + speed, speed)]


def evenly(fps):
    return (index / fps for index in itertools.count())


@pytest.mark.parametrize(
    ("side", "speed", "fps", "hidden_seconds"), [(60, 10, 30, 0.33), (100, 4, 30, 0.8), (40, 25, 10, 0.6)]
)
def test_behind_a_post(road, side, speed, fps, hidden_seconds):
    near, far = LENGTH / 2 + np.array([-0.5, 0.5]) * (side + speed * fps * hidden_seconds)
    parts = [[(rear, min(front, near)), (max(rear, far), front)] for ((rear, front),) in passing(side, speed)]
    frames = [[(rear, front) for rear, front in both if rear < front] for both in parts]
    road.assert_passed(road.count(frames * 2, evenly(fps)), 2)


@pytest.mark.parametrize(
    ("side", "speed", "gaps", "fps"),
    [
        (60, 48, (16, 40), 15),
        (60, 48, (20, 20), 30),
        (30, 30, (8, 30), 10),
        (90, 60, (10, 60), 60),
        (50, 9, (5, 9), 25),
    ],
)
def test_a_belt(road, side, speed, gaps, fps):
    rears = -np.cumsum(side + np.random.default_rng(side).uniform(*gaps, 10))
    moves = np.arange(0, LENGTH - rears[-1], speed)
    road.assert_passed(road.count([[(x, x + side) for x in rears + move] for move in moves], evenly(fps)), 10)


def test_a_belt_that_is_full_from_the_start_and_stops_for_a_while(road):
    rears = 330 - np.cumsum(60 + np.random.default_rng(0).uniform(16, 50, 12))
    moves = np.cumsum([0] + [48] * 8 + [36, 24, 12] + [0] * 20 + [12, 24, 36] + [48] * 20)
    counts = road.count([[(x, x + 60) for x in rears + move] for move in moves], evenly(15))
    assert [counts[way] for way in WAYS] == [12 * (way == road.way) for way in WAYS]


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize(("bunch", "apart", "fps", "speed"), [(4, 0.002, 30, 12), (2, 0.008, 15, 40), (10, 0, 25, 25)])
def test_frames_that_come_in_bunches(road, bunch, apart, fps, speed, is_live):
    times = (index // bunch * bunch / fps + index % bunch * apart for index in itertools.count())
    road.assert_passed(road.count((passing(70, speed) + [[]] * 10) * 2, times, is_live=is_live), 2)


def test_frames_that_a_slow_model_skips_are_not_taken_for_a_bunch():
    frames = []
    for number in (number for number in range(40) if number % 4 in (0, 3)):
        frames.append(Frame(np.empty((9, 9, 0)), number // 4 * 4 / 30 + number % 4 * 0.008))
        frames[-1].number = number
    clock = FrameClock(frames[0])
    assert [clock.tick(frame).steps[0] for frame in frames[1:]][2:] == [3, 1] * 8 + [3]


@pytest.mark.parametrize(("cubes", "mugs", "speed"), [(4, 3, 14), (1, 1, 50), (2, 12, 6)])
def test_a_class_that_flickers(road, cubes, mugs, speed):
    classes = itertools.cycle([0] * cubes + [1] * mugs)
    frames = [[(*box, next(classes))] for (box,) in passing(70, speed) * 2]
    road.assert_passed(road.count(frames, evenly(30)), 2)


@pytest.mark.parametrize(("side", "speed", "door"), [(40, 68, 0.5), (20, 65, 0.5), (60, 130, 0.5), (40, 68, 0.1)])
def test_a_fast_object(road, side, speed, door):
    frames = [[]] * 5 + [[(left, left + side)] for left in range(4, LENGTH, speed)]
    road.assert_passed(road.count(frames * 4, evenly(15), door=door), 4)


@pytest.mark.parametrize(("rest", "speed"), [(3, 15), (0.7, 30), (600, 5)])
def test_a_screen_recording_has_no_frames_while_nothing_changes(road, rest, speed):
    frames = passing(70, speed)
    times = [
        index / 30 + rest * sum(rear > stop for stop in (90, 150, 260)) for index, ((rear, _),) in enumerate(frames)
    ]
    counts = road.count(frames, times)
    road.assert_passed(counts, 1)
    assert counts["enter"] == 1


def test_an_empty_frame_that_a_video_holds_shows_that_the_object_has_gone():
    frames, times = [[(120, 190)]] * 3 + [[]] + [[(120, 190)]] * 2, [0, 0.1, 0.2, 0.3, 5, 5.1]
    assert [Road("right").count(frames, times, is_live=is_live)["enter"] for is_live in (False, True)] == [2, 1]


@pytest.mark.parametrize(("pause", "fps"), [(1.5, 15), (60, 30), (5, 2)])
def test_a_stream_that_pauses(road, pause, fps):
    parked = [[(120, 190)]] * 12
    frames = parked * 3 + [[]] * int(1.8 * fps) + parked
    times = [index / fps + pause * min(index // 12, 2) for index in range(len(frames))]
    counts = road.count(frames, times, is_live=True)
    assert (counts["enter"], counts["exit"]) == (2, 1)


def test_what_moves_on_while_a_stream_pauses_is_still_counted(road):
    kept = [(index / 30, frame) for index, frame in enumerate(passing(60, 5)) if not 45 < index < 90]
    times, frames = zip(*kept, strict=True)
    road.assert_passed(road.count(frames, times, is_live=True), 1)


@pytest.mark.parametrize(("scale", "speed"), [(0.5, 12), (3, 30)])
def test_a_stream_that_changes_its_size(road, scale, speed):
    frames = passing(70, speed)
    counts = road.count(frames, evenly(25), [scale if 130 < rear < 285 else 1 for ((rear, _),) in frames])
    road.assert_passed(counts, 1)
    assert counts["enter"] == 1


@pytest.mark.parametrize(
    ("name", "objects"),
    [
        ("behind-a-post.mp4", 3),
        ("belt.mp4", 10),
        ("bunched-times.mkv", 3),
        ("class-flicker.mp4", 5),
        ("fast-object.mp4", 4),
        ("still-screen.mkv", 1),
        ("stream-resized.ts", 1),
    ],
)
def test_the_command_counts_each_square_of_a_video_once(name, objects):
    regions = ["--line", "door=0.5,0,0.5,1", "--zone", "shelf=0.1,0.2,0.4,0.8"]
    watch.main(["--source", str(VIDEOS / name), "--model", str(VIDEOS / "squares.onnx"), *regions, "--events", "e"])
    counts = Counter(event.get("direction", event["event"]) for event in json_lines(Path("e")))
    assert [counts[key] for key in ("appear", "enter", "right", "left")] == [objects, objects, objects, 0]


def test_99_in_100_crossings_of_simulated_traffic_are_right():
    due, wrong = np.sum([crossing_errors(seed) for seed in range(40)], axis=0)
    assert due > 500 and wrong <= 0.01 * due
