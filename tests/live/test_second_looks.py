"""A video's boxes get their second looks when they are new and now and then after, and a camera waits for none."""

import itertools
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import teachcam
from teachcam import Boxes, Detector
from teachcam.boxes import Box
from teachcam.inference.judging import Candidates
from teachcam.live import looker, second_looks
from teachcam.live.analyser import Analyser, Companion, Tuning
from teachcam.live.frames import Frame
from teachcam.live.pipeline import Pipeline
from teachcam.live.regions import Line, Zone
from teachcam.live.rules.engine import RuleEngine
from teachcam.live.rules.rule import Numbers, Rule
from tests import toys
from tests.live.test_pipeline import HandCamera
from tests.painted import CUBE, JUNK, MUG, ColourModel, Film, painted
from tests.passing_cube import passing_cube
from tests.support import wait_for, write_video
from tests.traffic import traffic

GATE, SHELF = Line.parse("gate=0.5,0,0.5,1"), Zone.parse("shelf=0.6,0,0.9,1")
DELAYS = pytest.mark.parametrize("delay", [0, 1, 6], ids="looks take {} frames".format)


def at(x, y=100, side=60):
    return x, y, x + side, y + side


def told(film):
    return [event[:3] + event[4:6] for event in sorted(film.events, key=lambda event: event.time)]


@DELAYS
def test_a_moving_object_gets_one_look_and_in_fifteen_seconds_a_few(delay):
    film = Film(delay)
    for x in range(150):
        film.show((CUBE, at(20 + x)), (JUNK, at(20 + x, 250)), seconds=x / 10)
    assert all(result.boxes.labels == ["cube"] for result in film.results[delay:])
    assert [event[:4] for event in film.events] == [("appear", 0, "cube", 1)]
    assert 2 < film.model.looks < 8


@pytest.mark.parametrize("delay", [1, 4, 12, 60])
def test_late_looks_change_no_event_and_no_time_even_if_the_object_has_gone(delay):
    films = Film(0, GATE, SHELF), Film(delay, GATE, SHELF)
    for film in films:
        film.show(times=3)
        for x in range(100, 600, 70):
            film.show((MUG, at(x)), (JUNK, at(620 - x, 250)))
        film.show(times=70)
    assert [event.event for event in films[0].events] == ["appear", "cross", "enter", "exit", "disappear"]
    assert told(films[1]) == told(films[0]) and films[1].results[-1].counts == films[0].results[-1].counts


def test_a_judged_objects_events_do_not_wait_for_another():
    film = Film(5, GATE)
    film.show((CUBE, at(240)), times=8)
    film.show((CUBE, at(275)), (MUG, at(50, 250)))
    result = film.show((CUBE, at(310)), (MUG, at(50, 250)))
    assert [event.event for event in result.events] == ["cross"] and result.boxes.labels == ["cube"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("delay", [0, 3])
def test_traffic_is_counted_as_with_no_looks(seed, delay):
    shots, lanes = traffic(seed)
    film = Film(delay, *(line for line, _, _ in lanes))
    for seconds, size, boxes in shots:
        things = [((CUBE, MUG)[class_id], xyxy) for class_id, xyxy in zip(boxes.class_ids, boxes.xyxy, strict=True)]
        film.show(*things, size=size, seconds=seconds)
    counted = Counter((event.where, event.direction) for event in film.events if event.event == "cross")
    assert counted == {(line.name, direction): count for line, direction, count in lanes}


@DELAYS
@pytest.mark.parametrize(("first", "then", "labels"), [(JUNK, CUBE, ["cube"]), (CUBE, JUNK, []), (CUBE, MUG, ["mug"])])
def test_a_thing_put_in_the_very_place_of_another_is_judged_anew(delay, first, then, labels):
    film = Film(delay, track=False, may_reuse=True)
    film.show((first, at(100)), times=40)
    assert film.show((then, at(100)), times=delay + 1).boxes.labels == labels


def test_so_is_one_that_looks_much_like_the_other():
    film = Film(track=False)
    film.show(((0, 90, 160), at(100)), times=5)
    assert film.show(((0, 120, 120), at(100))).boxes.labels == [] != film.results[-2].boxes.labels


def test_a_rejected_thing_leaves_no_trace_on_an_object_that_turns_up_near_it():
    film = Film(3, GATE)
    film.show()
    film.show((JUNK, at(250)))
    film.show((CUBE, at(330)), times=10)
    assert [event[:4] for event in film.events] == [("appear", 3 / 30, "cube", 1)]


def test_an_object_that_is_judged_does_not_wait_long_for_a_look_at_an_earlier_sighting():
    film = Film(100)
    film.show((MUG, at(100)))
    film.looker.delay = 1
    assert film.show((CUBE, at(100)), times=6).boxes.labels == ["cube"]


@DELAYS
def test_one_frame_of_flicker_is_no_object(delay):
    film = Film(delay)
    film.show()
    film.show((CUBE, at(100)))
    film.show(times=10)
    assert film.events == []


def test_a_box_that_flickers_is_known_again():
    film = Film()
    for _ in range(10):
        film.show((JUNK, at(100)))
        film.show(times=8)
    assert film.model.looks == 1


def test_an_object_that_was_cut_off_by_the_border_is_looked_at_again_when_it_is_in():
    film = Film()
    film.show((JUNK, at(0)), times=5)
    film.show((JUNK, at(5)), times=5)
    assert film.model.looks == 2


def test_the_model_rests_only_when_all_is_judged():
    film = Film(20, may_reuse=True)
    film.show((CUBE, at(100)), times=30)
    assert not any(result.is_reused for result in film.results[:21])
    assert film.results[-1].is_reused and film.results[-1].boxes.labels == ["cube"]


def test_a_look_on_another_thread_is_in_the_time_of_one_frame():
    film = Film(3, may_reuse=True)
    film.show((CUBE, at(100)), times=4)
    assert film.results[3].timing.looks >= 7 and not film.results[3].is_reused


@DELAYS
def test_weak_candidates_get_a_bounded_share_of_looks_and_a_promising_one_does_not_wait(delay):
    film, rng = Film(delay), np.random.default_rng(0)
    film.model.score = 0.2
    for _ in range(30):
        film.show(*[((255, 0, 0), at(*rng.uniform(0, 300, 2), rng.uniform(10, 60))) for _ in range(12)], times=2)
    assert 0 < film.model.looks <= second_looks.MOST_SPARE_LOOKS + 2 * second_looks.SPARE_LOOKS_A_SECOND
    film.model.score = 0.8
    assert film.show((CUBE, at(500)), times=delay + 2).boxes.labels == ["cube"]


@pytest.mark.parametrize(("track", "delay", "score"), list(itertools.product([True, False], [0, 3], [0.6, 0.2])))
def test_a_tracked_object_does_not_blink_when_its_finder_begins_to_doubt(track, delay, score):
    film = Film(delay, track=track)
    film.model.score = score
    find, sure = (
        film.model.find,
        Candidates(Boxes.of([Box("cube", at(100))], ("cube", "mug")), *np.zeros((2, 1), bool)),
    )
    film.model.find = lambda *_: (sure, find()[1])
    film.show((CUBE, at(100)), times=5)
    assert film.model.looks == 0
    film.model.find = find
    film.show((CUBE, at(100)), times=30)
    assert all(result.boxes.labels == ["cube"] for result in film.results) and film.model.looks == 1
    assert [event.event for event in film.events] == ["appear"]


def test_another_model_uses_the_looks_that_there_are_or_that_are_under_way():
    film = Film(3)
    film.show((CUBE, at(100)), times=5)
    film.show((CUBE, at(100)), (JUNK, at(300)))
    film.tuning = replace(film.tuning, detector=(corrected := ColourModel(block=CUBE, pen=JUNK)))
    assert film.show((CUBE, at(100)), (JUNK, at(300))).boxes.labels == ["block"]
    assert sorted(film.show((CUBE, at(100)), (JUNK, at(300)), times=2).boxes.labels) == ["block", "pen"]
    assert corrected.looks == 0


def test_a_look_at_the_last_source_counts_nothing_in_the_next():
    film = Film(3)
    film.show((CUBE, at(100)), times=2)
    film.capture = object()
    film.show(times=10)
    assert film.events == [] and film.model.looks == 0


def test_a_class_that_is_hidden_while_its_look_is_under_way_is_not_counted():
    film = Film(3)
    film.show((CUBE, at(100)), times=2)
    film.tuning = replace(film.tuning, hidden=frozenset({"cube"}))
    assert not film.show((CUBE, at(100)), times=10).boxes and film.events == []


@DELAYS
def test_two_models_share_each_look_and_count_a_shared_class_once(delay):
    other = ColourModel(Cube=CUBE, pen=JUNK)
    film = Film(delay, companions=(Companion(other, 0.3),))
    film.show((CUBE, at(100)), (JUNK, at(300)), times=10)
    assert sorted(event.label for event in film.events) == ["cube", "pen"] and film.model.looks + other.looks == 2


def test_a_rule_for_none_in_view_waits_for_the_first_verdicts():
    film, engine, rules = Film(45), RuleEngine(), [Rule("gone", Numbers(0, 0, "cube", "", 0))]
    film.show((CUBE, at(100)), times=60)
    assert [event.event for result in film.results for event in engine(result, film.tuning, rules).events] == ["appear"]


class Camera:
    """The pipeline and its threads, with looks that wait until they are allowed."""

    def __init__(self):
        self.model, self.source, self.may_look, self.error = ColourModel(), HandCamera(), threading.Event(), None
        describe, self.frames = self.model.describe, 0

        def slowly(*arguments):
            if threading.current_thread().name == "second looks":
                self.may_look.wait()
            if self.error:
                raise self.error
            return describe(*arguments)

        self.model.describe = slowly
        self.pipeline = Pipeline(Tuning(self.model, 0.5, track=True, count=True))
        self.pipeline.switch_to(self.source)

    def show(self, *things):
        self.source.frames.put(Frame(painted([self.model], things), self.frames / 300))
        self.frames += 1
        return self.pipeline.results.take(timeout=60)


@pytest.fixture
def camera():
    yield (camera := Camera())
    camera.may_look.set()
    camera.pipeline.close()
    assert "second looks" not in [thread.name for thread in threading.enumerate()]


def test_a_cameras_pictures_go_on_while_a_look_hangs(camera):
    assert all(
        result and not (result.boxes or result.events) for result in [camera.show((CUBE, at(9))) for _ in range(9)]
    )
    camera.may_look.set()
    wait_for(lambda: camera.show((CUBE, at(9))).boxes.labels == ["cube"])


def test_a_look_that_fails_is_named_and_tried_again(camera):
    camera.error = RuntimeError("no memory")
    camera.may_look.set()
    wait_for(lambda: camera.show((CUBE, at(9))) and "second look failed" in camera.pipeline.fault)
    assert "no memory" in camera.pipeline.fault
    camera.error = None
    wait_for(lambda: camera.show((CUBE, at(9))).boxes.labels == ["cube"] and not camera.pipeline.fault)


def test_a_paused_frame_gets_all_of_its_looks(camera):
    assert not camera.show((CUBE, at(9))).boxes
    camera.pipeline.paused = True
    assert camera.pipeline.results.take(timeout=60).boxes.labels == ["cube"]


def test_the_most_urgent_look_is_taken_first():
    taker, order = looker.Looker(), []
    looks = [looker.Look(np.array([priority]), np.zeros(0), 0, 0, priority) for priority in (1, 3, 2)]
    taker.ask(looks, lambda crops, _: order.append(crops[0][0]) or crops)
    wait_for(lambda: all(look.is_over for look in looks))
    taker.close()
    assert order == [3, 2, 1]


@pytest.fixture(scope="module")
def cube_and_toys():
    cube = passing_cube()[0][150:320, 20:190]
    sprites = {"cube": np.dstack([cube, np.full(cube.shape[:2], 255, np.uint8)]), "toy": toys.toy(0)}
    return sprites, Detector(toys.taught(sprites))


def test_a_taught_model_counts_a_belt_as_the_bundled_one_does_and_alike_on_every_run(cube_and_toys, detector):
    sprites, taught = cube_and_toys
    room, names = np.full((240, 480, 3), 130, np.uint8), ["cube", "cube", "toy", "cube", "toy", "cube"]
    write_video(Path("belt.mp4"), list(toys.belt(room, sprites, names, size=90, speed=0.4, spacing=2.2)))
    first, second, bundled = (
        list(teachcam.watch("belt.mp4", model, lines={"gate": GATE.points})) for model in (taught, taught, detector)
    )
    ours, theirs = ([e for sight in run for e in sight.events if e.event == "cross"] for run in (first, bundled))
    assert [(event.label, event.direction) for event in ours] == [(name, "right") for name in names]
    assert [event.time for event in ours if event.label == "cube"] == pytest.approx([e.time for e in theirs], abs=0.05)
    assert [list(sight.boxes) for sight in first] == [list(sight.boxes) for sight in second]


def test_pictures_that_follow_each_other_agree_with_the_detector(cube_and_toys):
    sprites, taught = cube_and_toys
    analyse, tuning = Analyser(spares_looks=False), Tuning.of(taught)
    for number, size in enumerate((90, 94)):
        picture = toys.placed(np.full((240, 480, 3), 130, np.uint8), sprites, [("toy", 200, 120, size)])[0]
        assert list(analyse(Frame(picture, number / 30), tuning).boxes) == list(taught(picture)) != []
