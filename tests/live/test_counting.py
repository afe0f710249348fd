"""Events and counts, from boxes whose paths are known."""

import csv
import io
import math
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from teachcam import UserError
from teachcam.boxes import Box, Boxes
from teachcam.inference.detector import Timing
from teachcam.inference.ensemble import joint_names
from teachcam.live.analyser import Analyser, Companion, Tuning
from teachcam.live.events import KINDS, Count, Event, counts_as_csv
from teachcam.live.frames import Frame, Result, Slot
from teachcam.live.outputs.base import Tap
from teachcam.live.outputs.clips import ClipRecorder, Trigger
from teachcam.live.regions import Line, Zone, distinct
from teachcam.live.taps import Taps
from tests.support import played, result_at

PICTURE = np.zeros((500, 1000, 3), np.uint8)
GATE, SHELF = Line.parse("gate=0.5,0,0.5,1"), Zone.parse("shelf=0.5,0,0.9,1")


class Puppet:
    """A model that finds what it is told to."""

    has_looks = False

    def __init__(self, *names):
        self.info, self.boxes = SimpleNamespace(names=names), []

    def timed(self, _, conf, iou):
        return Boxes.of([box for box in self.boxes if box.score > conf], self.info.names), Timing(1, 1, 1)


class Stage:
    def __init__(self, *regions, **changes):
        self.model, self._analyse, self._frames = Puppet("cup", "cat"), Analyser(), 0
        self.capture = None
        self.tuning = replace(Tuning(self.model, 0.5, count=True, regions=regions), **changes)

    def show(self, *boxes):
        self.model.boxes, seconds = boxes, self._frames / 30
        self._frames += 1
        frame = Frame(PICTURE, seconds, seconds)
        frame.capture = self.capture
        self.result = self._analyse(frame, self.tuning)
        return [(event.event, event.where, event.direction) for event in self.result.events]

    def walk(self, *stops):
        """From each centre to the next, at up to 10 px a frame."""
        ways = (np.linspace(a, b, 2 + int(math.dist(a, b) / 10)) for a, b in pairwise(stops))
        return [event for way in ways for x, y in way for event in self.show(at(x, y))]

    def wait(self, frames=40):
        return [event for _ in range(frames) for event in self.show()]


def at(x, y, label="cup", score=0.9):
    return Box(label, (x - 40, y - 40, x + 40, y + 40), score)


def crossings(events):
    return [direction for kind, _, direction in events if kind == "cross"]


def test_a_passage_gives_each_event_once_and_the_counts():
    stage = Stage(GATE, SHELF)
    assert stage.walk((100, 250), (700, 250)) == [
        ("appear", None, None),
        ("cross", "gate", "right"),
        ("enter", "shelf", None),
    ]
    assert Count("shelf", "cup", "", 1, 1, 0) in stage.result.counts
    assert stage.wait() == [("exit", "shelf", None), ("disappear", None, None)]
    assert [count for count in stage.result.counts if count.total or count.now] == [
        Count("", "cup", "", 0, 1, 1),
        Count("gate", "cup", "right", None, 1),
        Count("shelf", "cup", "", 0, 1, 1),
    ]


@pytest.mark.parametrize("sway", [3, 15, 30])
def test_hovering_on_an_edge_counts_once(sway):
    stage, hovering = Stage(GATE, SHELF), [(500 + sway, 250), (500 - sway, 250)] * 20
    events = stage.walk((100, 250), *hovering, (700, 250))
    assert events[1:] == [("cross", "gate", "right"), ("enter", "shelf", None)]
    assert crossings(stage.walk((700, 250), *hovering, (100, 250))) == ["left"]


def test_a_large_object_that_sways_over_a_line_has_not_crossed_it():
    stage, lefts = Stage(GATE), [*range(150, 450, 10), *range(450, 150, -10)] * 3
    assert not crossings([event for x in lefts for event in stage.show(Box("cup", (x, 50, x + 400, 450), 0.9))])


def test_what_stands_on_a_line_has_not_crossed_and_what_turns_back_has_crossed_twice():
    stage = Stage(GATE)
    assert not crossings(stage.walk(*[(495, 250), (505, 250)] * 10, (300, 250)))
    assert crossings(stage.walk((300, 250), (520, 250), (300, 250))) == ["right", "left"]


@pytest.mark.parametrize(
    ("ends", "way", "expected"),
    [
        ("0.5,1,0.5,0", [(100, 250), (900, 250)], ["right"]),
        ("0,0.5,1,0.5", [(500, 60), (500, 440), (400, 60)], ["down", "up"]),
        ("1,0.6,0,0.4", [(500, 60), (500, 440)], ["down"]),
        ("0.4,0,0.6,1", [(900, 250), (100, 250)], ["left"]),
        ("0.5,0,0.5,0.3", [(100, 400), (900, 400)], []),
        ("0.5,0,0.5,0.3", [(100, 400), (900, 400), (900, 60), (100, 60)], ["left"]),
    ],
)
def test_direction_is_as_on_screen_and_only_between_the_ends(ends, way, expected):
    assert crossings(Stage(Line.parse(f"a={ends}")).walk(*way)) == expected


def test_a_mirror_swaps_left_and_right():
    assert crossings(Stage(GATE, mirror=True).walk((100, 250), (900, 250))) == ["left"]


def test_a_zone_may_be_hollow_or_smaller_than_the_object():
    letter_u, tiny = "u=.2,0,.3,0,.3,.8,.7,.8,.7,0,.8,0,.8,1,.2,1", "tiny=.48,.46,.52,.54"
    events = Stage(Zone.parse(letter_u), Zone.parse(tiny)).walk((50, 250), (950, 250))
    assert [f"{kind} {where}" for kind, where, _ in events[1:]] == [
        f"{kind} {where}" for where in ("u", "tiny", "u") for kind in ("enter", "exit")
    ]


def test_flicker_gaps_and_changed_settings_count_nothing_twice():
    stage = Stage(SHELF)
    assert stage.wait(2) + stage.show(at(700, 250)) + stage.wait() == []
    stage.walk((700, 250), (720, 250))
    assert stage.wait(20) + stage.walk((720, 250), (700, 250)) == []
    stage.tuning = replace(stage.tuning, hidden=frozenset({"cat"}), track=True, regions=(SHELF, GATE))
    assert stage.walk((700, 250), (720, 250)) == []
    stage.tuning = replace(stage.tuning, resets=1)
    assert stage.show(at(720, 250)) == [] and Count("shelf", "cup", "", 1, 0, 0) in stage.result.counts
    stage.tuning = replace(stage.tuning, regions=())
    assert stage.show(at(720, 250)) == [("exit", "shelf", None)]


def test_a_zone_that_is_moved_starts_from_nothing():
    stage = Stage(SHELF)
    stage.walk((700, 250), (720, 250))
    stage.tuning = replace(stage.tuning, regions=(Zone.parse("shelf=0.6,0,0.9,1"),))
    assert stage.show(at(720, 250)) == [("exit", "shelf", None), ("enter", "shelf", None)]
    assert Count("shelf", "cup", "", 1, 1, 0) in stage.result.counts


def test_totals_carry_on_from_an_earlier_run():
    earlier = Count("gate", "cup", "right", None, 7), Count("shelf", "cup", "", 2, 5, 3), Count("", "dog", "", 0, 4)
    stage = Stage(GATE, SHELF, earlier_counts=earlier)
    stage.walk((100, 250), (950, 250))
    expected = Count("gate", "cup", "right", None, 8), Count("shelf", "cup", "", 0, 6, 4), Count("", "dog", "", 0, 4, 0)
    assert set(expected) <= set(stage.result.counts)


def test_what_was_in_the_last_source_is_not_counted_in_the_next():
    stage = Stage(GATE, SHELF)
    stage.walk((560, 250), (550, 250))
    stage.capture = object()
    assert [kind for kind, _, _ in stage.show(at(450, 250))] == ["exit", "disappear", "appear"]
    assert [count for count in stage.result.counts if any(count[3:])] == [Count("", "cup", "", 1, 1, 0)]


def test_a_box_that_is_only_carried_on_crosses_nothing():
    stage = Stage(GATE)
    assert not crossings(stage.walk((100, 250), (490, 250)) + stage.wait())


def test_one_box_with_two_classes_is_one_object():
    stage = Stage(GATE)
    pairs = [(at(x, 250, "cup", 0.7), at(x + 2, 250, "cat", 0.8 if x % 70 < 30 else 0.6)) for x in range(100, 900, 10)]
    assert [kind for pair in pairs for kind, _, _ in stage.show(*pair)] == ["appear", "cross"]


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_model_says_only_what_came_can_go(seed):
    rng, stage, present = np.random.default_rng(seed), Stage(GATE, SHELF), set()
    for index in range(300):
        if index % 50 == 49:
            hidden, regions = frozenset(["cat"][: rng.integers(2)]), (SHELF, GATE)[rng.integers(2) :]
            stage.tuning = replace(stage.tuning, hidden=hidden, regions=regions)
        places = rng.uniform((-30, 200), (1030, 300), (rng.integers(4), 2))
        stage.show(*(at(x, y, rng.choice(["cup", "cat"]), rng.uniform(0.3, 0.9)) for x, y in places))
        for kind, _, label, track_id, where, *_ in stage.result.events:
            if kind != "cross":
                assert ((where, label, track_id) in present) == (kind in ("exit", "disappear"))
                present ^= {(where, label, track_id)}
        stays = [count for count in stage.result.counts if not count.direction]
        assert all(count.now == count.total - count.exits for count in stays)
        assert sum(count.now for count in stays) == len(present)
    assert sum(count.exits for count in stays) > 10


@pytest.mark.parametrize("cup", ["cup", "Cup", "C-UP"])
def test_each_of_several_models_keeps_its_threshold_and_one_object_gets_one_box(cup):
    other = Puppet("dog", cup)
    stage = Stage(companions=(Companion(other, 0.2),))
    other.boxes = [at(100, 100, "dog", 0.3), at(302, 100, cup, 0.3), at(502, 100, cup, 0.3)]
    stage.show(at(300, 100, "cup", 0.9), at(500, 100, "cup", 0.4), at(700, 100, "cat", 0.4))
    assert [(box.label, box.xyxy[0] + 40) for box in stage.result.boxes] == [("cup", 300), ("dog", 100), ("cup", 502)]
    assert stage.result.boxes.names == ("cup", "cat", "dog") and "dog" not in stage.result.candidates.labels
    assert [count.label for count in stage.result.counts] == ["cup", "cat", "dog"]


def test_two_classes_of_one_model_stay_apart_however_alike_their_names():
    assert joint_names([("a", "A"), ("b", "A", "B", "a ")]) == ("a", "A", "b", "B")


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        (Zone, "a=0,0,640,480", "fractions"),
        (Zone, "a=0,0,nan,1", "fractions"),
        (Zone, "a=0,0,1", "an x and a y"),
        (Zone, "a=0,0,.5,.5,1,1", "area"),
        (Zone, "0,0,1,1", "name"),
        (Line, "a=.5,.5,.5,.5", "two different ends"),
        (Line, "a=0,0,1,1,0,1", "two different ends"),
    ],
)
def test_a_bad_zone_or_line_is_explained(kind, text, words):
    with pytest.raises(UserError, match=words):
        kind.parse(text)


def test_names_may_hold_anything_but_not_twice():
    zone = Zone.parse("Tür = a,b=0.1,0.2,0.3,0.4")
    assert zone.name == "Tür = a,b" and Zone.parse(str(zone)) == zone
    with pytest.raises(UserError, match="own name"):
        distinct([GATE, Zone.parse("gate=0,0,1,1")])


def test_names_stay_text_in_a_spreadsheet():
    names = ["=1+1", "@SUM(A1)", "-x", "007", "1-2", 'a,"b"', "猫"]
    text = counts_as_csv(Count(name, name, "", 1, 2) for name in names)
    header, *rows = csv.reader(io.StringIO(text.encode().decode("utf-8-sig")))
    assert header == ["where", "label", "direction", "now", "total", "exits"]
    assert [row[0] for row in rows] == [row[1] for row in rows] == [f"'{name}" for name in names[:5]] + names[5:]


def with_event(seconds, kind, label="cube"):
    return replace(result_at(seconds), events=(Event(kind, seconds, label, 1),))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_event_can_start_a_clip(kind, tmp_path):
    saved, others = [], [other for other in KINDS if other != kind]
    clips = ClipRecorder(tmp_path, Trigger(frozenset({"cube"}), 1, 1, frozenset({kind})), saved.append)
    happenings = {5: (others[0],), 10: (kind, "mug"), 40: (kind,), 70: (others[-1],)}
    for tenth in range(80):
        clips.handle(with_event(tenth / 10, *happenings[tenth]) if tenth in happenings else result_at(tenth / 10))
    clips.finish()
    assert len(saved) == 1 and 2 <= played(saved[0])[-1][0] <= 3.2


def test_no_event_is_lost_or_doubled_with_a_skipped_frame():
    results, slot = [with_event(index, kind) for index, kind in enumerate(KINDS)], Slot(Result.in_place_of)
    taps, offered = Taps(), []
    taps.add(SimpleNamespace(tap=Tap.FRAMES_WITH_BOXES, offer=offered.append))
    for result in results:
        slot.put(result)
        taps.put_result(result)
    for second in range(5, 9):
        taps.put_frame(result_at(second))
    newest = slot.take()
    assert newest.frame is results[-1].frame and tuple(event.event for event in newest.events) == KINDS
    assert tuple(event.event for result in offered for event in result.events) == KINDS
