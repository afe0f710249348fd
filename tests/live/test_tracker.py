from types import SimpleNamespace

import numpy as np

from teachcam.boxes import Box, Boxes
from teachcam.inference.detector import Timing
from teachcam.live.analyser import Analyser, Companion, Tuning
from teachcam.live.frames import Frame
from teachcam.live.tracker import Tracker


def at(x, score=0.9, label="cube", y=100):
    return Box(label, (x, y, x + 60, y + 60), score)


def track(frames):
    tracker = Tracker()
    return [
        tracker.update(Boxes.of(boxes, ["cube", "mug"]), 0.5, Frame(np.empty((720, 2000, 0)), index / 30)).shown
        for index, boxes in enumerate(frames)
    ]


def ids(shown):
    return [[box.track_id for box in boxes] for boxes in shown]


def test_a_fast_object_is_not_trailed_and_missed_frames_are_bridged():
    shown = track([[] if 10 <= index < 13 else [at(50 * index)] for index in range(30)])
    assert ids(shown) == [[1]] * 30
    np.testing.assert_allclose([boxes.xyxy[0, 0] for boxes in shown], 50 * np.arange(30), atol=2)


def test_jitter_is_smoothed():
    noisy = 300 + np.random.default_rng(0).normal(0, 0.8, 100)
    steady = [boxes.xyxy[0, 0] for boxes in track([[at(x)] for x in noisy])]
    assert np.diff(steady).std() < 0.7 * np.diff(noisy).std()


def test_one_frame_blips_and_weak_boxes_start_nothing():
    assert ids(track([[], [at(0)], [], [at(500, 0.3)], [at(500, 0.3)], [at(500, 0.3)]])) == [[]] * 6


def test_no_box_shows_a_score_below_the_threshold_in_a_dip_or_once_it_is_raised():
    def shown(index, score, conf):
        detector.timed = lambda *_: (Boxes.of([at(0, score)]), Timing(1, 1, 1))
        frame = Frame(np.empty((720, 2000, 0)), index / 30)
        return analyser(frame, Tuning(detector, conf, track=True)).boxes.scores.tolist()

    analyser, detector = Analyser(), SimpleNamespace(has_looks=False, info=SimpleNamespace(names=("cube",)))
    assert [shown(index, score, 0.5) for index, score in enumerate([0.75, 0.75, 0.3, 0.3, 0.3])] == [[0.75]] * 5
    assert shown(5, 0.75, 0.8) == []
    beside = SimpleNamespace(has_looks=False, info=SimpleNamespace(names=("mug", "Cube")))
    assert Tuning(detector, 0.75, companions=(Companion(beside, 0.25),)).thresholds.tolist() == [0.25, 0.25]


def test_a_dip_in_score_does_not_flicker_but_a_lasting_one_hides_the_box():
    shown = ids(track([[at(0)]] * 3 + [[at(0, 0.3)]] * 10 + [[at(0)]] + [[at(0, 0.3)]] * 40))
    assert shown[:14] == [[1]] * 14 and shown[-1] == []


def test_an_object_that_leaves_is_dropped_and_a_later_one_gets_a_new_id():
    shown = ids(track([[at(0)]] * 3 + [[]] * 40 + [[at(0)]] * 2))
    assert (shown[9], shown[-1]) == ([], [2])


def test_crossing_objects_keep_their_ids():
    shown = track([[at(20 * index, 0.9), at(600 - 20 * index, 0.8, y=110)] for index in range(30)])
    assert [(box.track_id, round(box.xyxy[0])) for box in shown[-1]] == [(1, 580), (2, 20)]


def test_blips_far_apart_start_nothing():
    assert ids(track([[], [at(500)], [at(680)], [at(500, y=250)], []])) == [[]] * 5


def test_a_class_that_flickers_is_one_object_under_its_usual_name():
    shown = track([[at(300, label="cube" if index % 5 == 0 else "mug")] for index in range(90)])
    assert ids(shown) == [[1]] * 90 and {boxes.labels[0] for boxes in shown[3:]} == {"mug"}


def test_another_class_put_in_the_same_place_is_another_object():
    cube, mug = [[at(300)]] * 20, [[at(300, label="mug")]]
    for frames in (cube + [[]] * 8 + mug * 2, cube + mug * 32):
        assert [(box.label, box.track_id) for box in track(frames)[-1]] == [("mug", 2)]


def test_a_picture_of_another_size_has_its_boxes_at_once():
    tracker = Tracker()
    tracker.update(Boxes.of([at(0)]), 0.5, Frame(np.empty((720, 2000, 0)), 0))
    assert len(tracker.update(Boxes.of([at(500)]), 0.5, Frame(np.empty((900, 600, 0)), 0.03)).seen) == 1
