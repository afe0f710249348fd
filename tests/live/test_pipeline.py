"""The pipeline's taps, with a camera and a model that act only when the test lets them."""

import queue
import threading
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from teachcam.boxes import Boxes
from teachcam.inference.detector import Timing
from teachcam.live.analyser import Tuning
from teachcam.live.frames import Frame, Result
from teachcam.live.outputs import base
from teachcam.live.outputs.base import Output, Tap
from teachcam.live.outputs.recorder import Recorder
from teachcam.live.pipeline import Pipeline
from teachcam.live.sources.base import Source
from teachcam.live.taps import Taps
from tests.support import CUBE, MUG, json_lines, result_at, until, wait_for


class HandCamera(Source):
    name = "Hand"

    def __init__(self):
        super().__init__()
        self.frames = queue.SimpleQueue()

    def read(self):
        try:
            return self.frames.get(timeout=0.01)
        except queue.Empty:
            return None


class HeldModel:
    has_looks = False

    def __init__(self):
        self.calls, self.error, self.may_answer = 0, None, threading.Event()
        self.may_answer.set()

    def timed(self, *_):
        self.calls += 1
        self.may_answer.wait()
        if self.error:
            raise self.error
        return Boxes.of([CUBE]), Timing(1, 1, 1)


class Keeper(Output):
    def __init__(self, tap, on_each=lambda: None):
        super().__init__("keeper", tap)
        self.results, self._on_each = [], on_each

    def handle(self, result):
        self._on_each()
        self.results.append(result)


class Rig:
    def __init__(self):
        self.camera, self.model, self.outputs, self.filmed = HandCamera(), HeldModel(), [], 0
        self.pipeline = Pipeline(Tuning(self.model, 0.5))
        self.pipeline.switch_to(self.camera)

    def start(self, output):
        self.pipeline.start_output(output)
        self.outputs.append(output)
        return output

    def film(self, count=1):
        for _ in range(count):
            self.camera.frames.put(Frame(np.zeros((120, 200, 3), np.uint8), self.filmed / 30))
            self.filmed += 1
            wait_for(lambda: self.pipeline.frames_captured == self.filmed)

    def finish(self):
        self.model.may_answer.set()
        self.pipeline.close()
        for output in self.outputs:
            self.pipeline.stop_output(output)
            output.join()


@pytest.fixture
def rig():
    yield (result := Rig())
    result.finish()


def test_a_recording_and_a_take_get_every_frame_while_the_model_hangs(rig, monkeypatch):
    monkeypatch.setattr(base, "QUEUE_LENGTH", 100)  # so that a busy machine drops none
    monkeypatch.setattr(Recorder, "idle", lambda _: None)
    take, recorder = rig.start(Keeper(Tap.FRAMES)), rig.start(Recorder(Path("a.mp4"), log=True))
    rig.film()
    wait_for(rig.pipeline.results.take)
    rig.model.may_answer.clear()
    rig.film(30)
    wait_for(lambda: len(take.results) == 31 and recorder.frames > 25)
    assert rig.model.calls == 2
    rig.finish()
    assert [len(line["detections"]) for line in json_lines(Path("a.jsonl"))] == [1] * 31


def test_with_a_quick_model_each_frame_has_its_own_boxes():
    taps, offered = Taps(), []
    (output := Keeper(Tap.FRAMES_WITH_BOXES)).offer = offered.append
    taps.add(output)
    results = [result_at(index / 30, [box]) for index, box in enumerate((CUBE, MUG, CUBE))]
    taps.put_frame(Result.unboxed(results[0].frame, False))
    for result, following in pairwise(results):
        taps.put_frame(Result.unboxed(following.frame, False))
        taps.put_result(result)
    taps.put_result(results[-1])
    assert [(each.frame, each.boxes.labels) for each in offered] == [(r.frame, r.boxes.labels) for r in results]


def test_the_model_runs_only_if_something_needs_it(rig):
    rig.pipeline.shows_boxes = False
    rig.start(Keeper(Tap.FRAMES))
    rig.film(3)
    assert wait_for(rig.pipeline.results.take).is_unboxed and rig.model.calls == 0
    results = rig.start(Keeper(Tap.RESULTS))
    rig.film()
    assert wait_for(lambda: results.results)[0].boxes.labels == ["cube"]


def test_a_frozen_picture_that_is_being_judged_again_does_not_show_over_the_next_source(rig):
    rig.film()
    wait_for(rig.pipeline.results.take)
    rig.pipeline.paused = True
    rig.model.may_answer.clear()
    rig.pipeline.tune(conf=0.6)
    wait_for(lambda: rig.model.calls == 2)
    rig.pipeline.switch_to(HandCamera())
    rig.finish()
    assert rig.pipeline.results.take() is None and not rig.pipeline.paused


@pytest.mark.parametrize(("error", "words"), [(MemoryError(), "out of memory"), (RuntimeError("\nbad\nsize"), "bad")])
def test_any_error_of_the_model_is_shown_and_survived(rig, error, words):
    rig.model.error = error
    rig.film()
    assert words in wait_for(lambda: rig.pipeline.fault)
    rig.model.error = None
    rig.film()
    assert wait_for(rig.pipeline.results.take).boxes.labels == ["cube"] and not rig.pipeline.fault


@pytest.mark.parametrize("trouble", ["raises", "stalls"])
def test_an_output_in_trouble_is_named_and_harms_nothing_else(trouble, window, qtbot, monkeypatch):
    def misbehave():
        if trouble == "raises":
            raise MemoryError
        release.wait()

    release, live = threading.Event(), window.live
    bad, good = Keeper(Tap.RESULTS, misbehave), Keeper(Tap.RESULTS)
    bad.name = "doorbell"
    monkeypatch.setattr(base, "STALL_SECONDS", 0.5)
    live.outputs.start(bad, lambda: bad.error and window.state.messages.problem(bad.failure_message))
    live.outputs.start(good, lambda: None)
    window.state.messages.went_wrong.connect((said := []).append)
    live.open("demo")
    try:
        words = "doorbell stopped. out of memory" if trouble == "raises" else "doorbell has stalled"
        until(qtbot, lambda: any(words in text for text in said))
        count = len(good.results)
        until(qtbot, lambda: len(good.results) > count + 3)
        assert not live.pipeline.fault
    finally:
        release.set()
