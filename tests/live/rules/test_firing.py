"""When rules fire, with the real tracker and counting behind a model that finds what it is told to."""

import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from teachcam.inference.detector import Timing
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.frames import Frame
from teachcam.live.outputs.event_output import event_record
from teachcam.live.regions import Line, Zone
from teachcam.live.rules.engine import RuleEngine
from teachcam.live.rules.rule import CameraLost, Happens, Numbers, Rule
from tests.traffic import NAMES, shot

LEFT, RIGHT = (40, 100, 120, 180), (500, 100, 580, 180)
REGIONS = Zone("shelf", [(0.6, 0), (1, 1)]), Line("door", [(0.5, 0), (0.5, 1)])
GONE, THERE = Numbers(0, 0, "cube"), Numbers(1, None, "cube")


class Scene:
    def __init__(self, *rules, fps=30, is_live=False):
        self.rules = tuple(rule if isinstance(rule, Rule) else Rule("it", rule) for rule in rules)
        self.model = SimpleNamespace(has_looks=False, info=SimpleNamespace(names=NAMES))
        self.tuning = Tuning(self.model, 0.5, count=True, regions=REGIONS)
        self.analyse, self.engine, self.fired = Analyser(), RuleEngine(), []
        self.fps, self.is_live, self.now, self.capture = fps, is_live, 0.0, None

    def show(self, seconds, *boxes, classes=None):
        self.model.timed = lambda *_: (shot(0, (640, 360), boxes, classes).boxes, Timing(1, 1, 1))
        for _ in range(round(seconds * self.fps)):
            frame = Frame(np.empty((360, 640, 0)), self.now, None if self.is_live else self.now)
            frame.capture = self.capture
            result = self.engine(self.analyse(frame, self.tuning), self.tuning, self.rules)
            self.fired += [(self.now, event) for event in result.events if event.event == "rule"]
            self.now += 1 / self.fps
        return self

    def cross(self, *rows):
        for left in range(200, 400, 20):
            self.show(1 / self.fps, *((left, top, left + 60, top + 60) for top in rows))
        return self.show(1.5)

    def assert_fired_at(self, *times):
        assert [now for now, _ in self.fired] == pytest.approx(times, abs=2.1 / self.fps)


@pytest.mark.parametrize("fps", [5, 30])
def test_seconds_count_from_when_the_object_went_or_came_and_not_from_when_the_tracker_was_sure(fps):
    scene = Scene(replace(GONE, seconds=3), fps=fps)
    scene.show(1, LEFT).show(2.4).show(1, LEFT).show(5).show(1, LEFT).show(3.6).assert_fired_at(7.4, 13.4)
    scene = Scene(replace(THERE, seconds=2), fps=fps)
    scene.show(1).show(1.6, LEFT).show(2).show(3, LEFT).assert_fired_at(6.6)


@pytest.mark.parametrize("fps", [10, 30])
def test_a_flicker_neither_fires_again_nor_restarts_the_time(fps):
    scene = Scene(replace(THERE, seconds=2), GONE, fps=fps)
    for _ in range(5):
        scene.show(0.5, LEFT).show(0.7)
    scene.assert_fired_at(2.4)
    scene = Scene(replace(GONE, seconds=3), fps=fps)
    scene.show(2).show(0.3, LEFT).show(2).show(0.5, LEFT).show(5).assert_fired_at(3.3)


def test_an_object_that_is_found_only_now_and_then_is_back():
    scene = Scene(replace(GONE, seconds=3), fps=10).show(2)
    for _ in range(4):
        scene.show(0.4, LEFT).show(0.4)
    scene.show(4).assert_fired_at(7.8)


def test_a_first_dark_frame_is_not_an_empty_scene():
    Scene(GONE).show(0.5).show(2, LEFT).assert_fired_at()
    Scene(GONE).show(2).assert_fired_at(1)


@pytest.mark.parametrize(
    ("when", "times"),
    [
        (Numbers(2, None), [2]),
        (Numbers(2, 2, "CUBE"), [4]),
        (Numbers(1, 1, "mug", "shelf"), [2]),
        (Numbers(0, 0, "cube", "shelf"), [1]),
        (Numbers(0, 1), [1]),
        (Happens("enter", "cube", "shelf"), [4]),
        (Happens("appear"), [0, 2, 4]),
        (Happens("disappear", "mug"), [5]),
    ],
)
def test_labels_zones_and_bounds(when, times):
    scene = Scene(when, fps=10).show(2, LEFT).show(2, LEFT, RIGHT, classes=[0, 1])
    scene.show(2, LEFT, (420, 260, 500, 340)).assert_fired_at(*times)


def test_two_that_cross_at_once_fire_twice_and_left_is_as_in_the_mirror():
    scene = Scene(*(Rule(way, Happens("cross", "", "door", way)) for way in ("left", "right"))).cross(20, 200)
    scene.tuning = replace(scene.tuning, mirror=True)
    records = [event_record(event) for _, event in scene.cross(20).fired]
    assert [record["name"] for record in records] == ["right", "right", "left"]
    assert len({record["event_id"] for record in records}) == 3
    assert list(records[0]) == ["event", "name", "time", "event_id"]


def test_a_rest_passes_over_events_and_puts_off_a_count():
    for when, times in ((Happens("appear"), [0, 9]), (THERE, [0, 4, 9])):
        scene = Scene(Rule("it", when, rest=4), fps=10)
        scene.show(1, LEFT).show(2).show(3, LEFT).show(3).show(1, LEFT).assert_fired_at(*times)


def test_an_event_that_comes_late_keeps_its_time():
    scene = Scene(Happens("appear")).show(1)
    analyse = scene.analyse
    scene.analyse = lambda *given: replace(
        result := analyse(*given), events=tuple(event._replace(time=0.5) for event in result.events)
    )
    assert [event.time for _, event in scene.show(1, LEFT).fired] == [0.5]


def test_time_with_no_camera_does_not_count_but_a_videos_held_frame_does():
    for is_live, fired in ((True, 63), (False, 62)):
        scene = Scene(replace(GONE, seconds=3), is_live=is_live).show(2)
        scene.now += 60
        scene.show(2).assert_fired_at(fired)


def test_a_lost_camera_fires_once_for_each_loss(monkeypatch):
    scene = Scene(Rule("lost", CameraLost(5)), GONE, Happens("disappear"), is_live=True).show(2, LEFT)

    def dark(seconds, has_fault=True):
        last, fired = scene.now, []
        for second in range(1, seconds + 1):
            scene.now = last + second + 1e-3
            with monkeypatch.context() as patch:
                patch.setattr(time, "perf_counter", lambda: scene.now)
                fired += [second for _ in scene.engine.without_frame(last, has_fault, scene.rules)]
        return fired

    assert dark(4) == [] and scene.show(1, LEFT) and dark(20) == [5]
    assert scene.show(0.1, LEFT) and dark(20) == []
    assert scene.show(1, LEFT) and dark(20, has_fault=False) == [8]
    scene.show(2, LEFT).assert_fired_at()


@pytest.mark.parametrize("change", [{"hidden": frozenset({"cube"})}, {"regions": ()}, "source"])
def test_what_is_no_longer_looked_for_has_not_gone(change):
    scene = Scene(Numbers(0, 0, "cube", "shelf"), Rule("b", Happens("exit")), Rule("c", Happens("disappear")))
    scene.show(2, RIGHT)
    if change == "source":
        scene.capture = object()
    else:
        scene.tuning = replace(scene.tuning, **change)
    scene.show(2, RIGHT).assert_fired_at()


def test_changing_one_rule_restarts_no_other_and_a_new_one_knows_what_is_there():
    scene = Scene(THERE).show(1, LEFT)
    scene.rules = (replace(scene.rules[0], rest=1), Rule("new", THERE), Rule("off", THERE, is_enabled=False))
    assert [event.name for _, event in scene.show(1, LEFT).fired] == ["it", "new"]
