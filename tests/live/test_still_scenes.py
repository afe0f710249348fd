"""The model rests while nothing moves, and nothing is reported late or falsely for that."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from app.pages.live.details import REUSED
from teachcam.boxes import Boxes
from teachcam.inference.detector import Timing
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.frames import Frame
from teachcam.live.loop import every_result
from teachcam.live.outputs.clips import ClipRecorder, Trigger
from teachcam.live.sources.base import Need, Source
from teachcam.live.sources.demo import Demo
from teachcam.live.sources.video import Video
from teachcam.live.stats import Stats
from teachcam.live.stillness import Stillness
from tests.still_scenes import SENSORS, room, with_cube, with_tint
from tests.support import CUBE, blotches, json_lines, played, result_at, teachcam, until, write_video


@pytest.mark.parametrize("sensor", SENSORS)
def test_noise_is_no_change_and_20_pixels_are(sensor):
    is_still = Stillness()
    pictures = [room()] * 36 + [with_tint()] * 8 + [room()] * 8 + [with_cube(20)]
    verdicts = [is_still(SENSORS[sensor].frame(picture, index).thumbnail()) for index, picture in enumerate(pictures)]
    assert sum(verdicts[18:36]) >= 15
    assert not any(verdicts[index] for index in (36, 44, 52))


@pytest.mark.parametrize(
    "scene", [lambda index: with_cube(20, 600 + 0.25 * index), lambda index: with_cube(opacity=index / 150)]
)
def test_what_creeps_or_fades_in_keeps_the_model_running(scene):
    is_still = Stillness()
    verdicts = [is_still(SENSORS["ordinary"].frame(scene(max(0, i - 10)), i).thumbnail()) for i in range(45)]
    assert verdicts[10] and "TTTT" not in "".join("T" if verdict else "F" for verdict in verdicts[22:])


class Scene:
    """It stands still, and the model gives the answers that are queued, and then the usual one."""

    def __init__(self, *usual):
        self.usual, self.queued, self.frames, self.picture = usual, [], 0, blotches(0)
        model = SimpleNamespace(has_looks=False, timed=self._answer)
        self.tuning, self._analyse = Tuning(model, 0.5, track=True, count=True), Analyser(may_reuse=True)

    def _answer(self, *_):
        return Boxes.of(self.queued.pop(0) if self.queued else self.usual, ["cube"]), Timing(1, 1, 1)

    def run(self, count):
        frames = [Frame(self.picture, (self.frames + index) / 30) for index in range(count)]
        self.frames += count
        return [self._analyse(frame, self.tuning) for frame in frames]


def events(results):
    return [(index, event.event) for index, result in enumerate(results) for event in result.events]


@pytest.mark.parametrize(("usual", "once"), [((), [CUBE]), ((CUBE,), [])])
def test_one_wrong_answer_makes_no_event(usual, once):
    scene = Scene(*usual)
    scene.run(10)
    scene.queued = [once]
    results = scene.run(90)
    assert not scene.queued and events(results) == []
    assert 3 <= sum(not result.is_reused for result in results) <= 5


def test_events_come_as_early_as_with_no_reuse():
    scene = Scene()
    scene.run(10)
    scene.picture, scene.usual = blotches(1), (CUBE,)
    assert events(scene.run(40)) == [(1, "appear")]
    scene.picture, scene.usual = blotches(0), ()
    results = scene.run(40)
    ((gone, kind),) = events(results)
    assert kind == "disappear" and gone <= 31 and not any(result.is_reused for result in results[:gone])


@pytest.mark.parametrize("passing", [7, 40, 130])
def test_a_faint_object_appears_as_early_as_with_no_reuse(passing):
    scene = Scene()
    scene.run(10)
    scene.picture, scene.usual = blotches(1), (CUBE._replace(score=0.4),)
    scene.queued = [scene.usual] * passing + [[CUBE._replace(score=0.55)]]
    assert events(scene.run(passing + 2)) == [(passing + 1, "appear")]


def test_the_model_rests_beside_a_candidate_that_never_passes_until_a_better_one_comes():
    scene = Scene(CUBE._replace(score=0.3))
    scene.run(160)
    assert sum(not result.is_reused for result in scene.run(90)) <= 3
    scene.usual = (CUBE._replace(score=0.45),)
    assert not any(result.is_reused for result in scene.run(90)[31:])


def test_new_settings_or_another_size_run_the_model():
    scene = Scene()
    assert scene.run(5)[-1].is_reused
    scene.tuning = replace(scene.tuning, conf=0.4)
    assert [result.is_reused for result in scene.run(2)] == [False, True]
    scene.picture = scene.picture.repeat(2, axis=0).repeat(2, axis=1)  # whose thumbnail is the same
    assert not scene.run(1)[0].is_reused


def test_a_file_is_never_reused():
    video = Video(write_video(Path("a.mp4"), [blotches(0)] * 10))
    assert [result.is_reused for result in every_result(video, Scene().tuning)] == [False] * 10


def test_reused_frames_are_counted_and_not_timed():
    stats = Stats()
    stats.painted(replace(result_at(0), is_reused=True))
    summary = stats.to_json(1)
    assert (summary["frames_reused"], summary["detect_ms"]["p50"], summary["latency_ms"]["p50"]) == (1, None, None)


def test_a_clip_of_a_still_scene_has_few_frames_and_keeps_its_times(tmp_path):
    saved = []
    clips = ClipRecorder(tmp_path, Trigger(before=2, after=1), saved.append)
    for tenth in range(200):
        clips.handle(replace(result_at(tenth / 10, [CUBE] * (105 <= tenth < 148)), is_still=True))
    clips.finish()
    frames = played(*saved)
    shown = next(seconds for seconds, picture in frames if picture.std() > 3)
    hidden = next(seconds for seconds, picture in frames if seconds > shown and picture.std() < 3)
    assert 2 <= shown <= 3 and len(frames) < 15
    assert (hidden - shown, frames[-1][0] - hidden) == pytest.approx((4.3, 1), abs=0.11)


def test_watch_marks_reused_lines_and_decodes_its_clip_whole(camera):
    camera.fill([with_cube()] * 6)
    assert not teachcam("watch", "--jsonl", "a.jsonl", "--out", "clips", "--duration", 3, env=camera.env).returncode
    lines = json_lines(Path("a.jsonl"))
    assert {(line.get("reused", False), line["ms"] > 0) for line in lines} == {(False, True), (True, False)}
    assert {(line["width"], len(line["detections"])) for line in lines} == {(1280, 1)}
    assert np.abs(played(*Path("clips").glob("*.mp4"))[-1][1][:200] - room()[:200].astype(int)).mean() < 3


class StillCamera(Source):
    name = "Still"

    def read(self):
        self.stopping.wait(0.03)
        return Frame(blotches(0), 0)


def test_the_window_says_so_and_asks_only_for_what_it_shows(window, qtbot):
    live, source, shown = window.live, StillCamera(), []
    live.show_source(source)
    window.live_page.panel.open(window.live_page.panel.details)
    until(qtbot, lambda: REUSED in window.live_page.panel.details.timing.text() and source.need is Need.PICTURES)
    window.showMinimized()
    until(qtbot, lambda: source.need is Need.THUMBNAILS)
    live.result_changed.connect(lambda: shown.append(live.result))
    last = live.result
    until(qtbot, lambda: live.result is not last)
    assert not shown
    window.showNormal()
    until(qtbot, lambda: shown and source.need is Need.PICTURES)
    window.show_page("train")
    until(qtbot, lambda: source.need is Need.NOTHING)


def test_frames_that_nobody_needs_are_not_made(monkeypatch):
    monkeypatch.setattr("teachcam.live.sources.base.RESTING_SECONDS", 1000)
    demo = Demo()
    demo.need = Need.NOTHING
    assert demo.read() and not demo.read()
    demo.need = Need.THUMBNAILS
    assert demo.read()
