import errno
import io
import os
import signal
import subprocess
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from app import watch
from teachcam import UserError
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.live.outputs import mp4
from teachcam.live.outputs.base import QUEUE_LENGTH
from teachcam.live.outputs.clips import ClipRecorder, Trigger
from teachcam.live.outputs.recorder import Recorder
from teachcam.live.outputs.snapshots import list_clips
from tests.probe import Probe
from tests.support import (
    CUBE,
    MUG,
    TEACHCAM,
    blotches,
    cube_frames,
    json_lines,
    played,
    put,
    refusing,
    result_at,
    teachcam,
    until,
    wait_for,
    write_video,
)


def record(results, **options):
    recorder = Recorder(Path("a.mp4"), **options)
    for result in results:
        recorder.handle(result)
    recorder.finish()
    return played("a.mp4")


def test_it_is_timed_by_the_capture_clock_and_the_log_lines_up():
    times = [0, 0.03, 0.5, 0.5, 2.25, 10]
    frames = record([result_at(100 + seconds, [CUBE] * (seconds > 1), (321, 181)) for seconds in times], log=True)
    lines = json_lines(Path("a.jsonl"))
    assert [seconds for seconds, _ in frames] == pytest.approx(times, abs=0.002)
    assert [(line["frame"], line["time"]) for line in lines] == [
        (i, pytest.approx(t)) for i, (t, _) in enumerate(frames)
    ]
    assert [len(line["detections"]) for line in lines] == [int(picture.std() > 3) for _, picture in frames]


def test_clean_video_keeps_its_colours_and_another_size_gets_bars():
    orange = np.full((90, 90, 3), (20, 120, 230), np.uint8)
    first, second = record([result_at(0, [CUBE]), result_at(1, [CUBE], picture=orange)], annotate=False, log=True)
    assert first[1].std() < 2
    np.testing.assert_allclose(second[1][90, [10, 160]], [(0, 0, 0), (20, 120, 230)], atol=6)
    assert json_lines(Path("a.jsonl"))[1]["detections"][0]["box"] == [110, 20, 250, 120]


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_however_it_ends_the_file_plays(ending, camera, tmp_path):
    other = put(tmp_path / "other.onnx", BUNDLED_MODEL.read_bytes())
    with Probe("--source", 0, "--record", "a.mp4", env=camera.env) as app:
        app.wait_for_frames()
        app.open_model(other)
        app.wait(lambda state: state["model"] == str(other) and state["recorded"] > 2)
        app.process.send_signal(getattr(signal, ending))
        status = app.process.wait(60)
    lost = app.states[-1]["recorded"] - played("a.mp4")[-1][0]
    assert lost < 1 if ending == "SIGKILL" else (status, lost <= 0.001) == (0, True)


def test_no_file_is_there_for_a_kill_to_leave_until_it_plays(window, home):
    window.live.recording.start()
    assert not list((home / "videos" / "teachcam").iterdir())
    recorder = Recorder(Path("a.mp4"))
    for index in range(20):
        recorder.handle(result_at(index / 30))
        assert not Path("a.mp4").exists() or played("a.mp4")
    assert played("a.mp4")
    recorder.finish()


def test_a_file_that_took_its_name_meanwhile_is_kept():
    recorder = Recorder(Path("a.mp4"))
    recorder.handle(result_at(0))
    put(Path("a.mp4"), "precious")
    recorder.finish()
    assert Path("a.mp4").read_text() == "precious" and len(played(recorder.path)) == 1


def test_two_recordings_started_at_once_each_get_a_file_and_its_log():
    put(Path("a.mp4"), "")  # as a third has just claimed it
    recorders = [Recorder(Path("a.mp4"), log=True) for _ in range(2)]
    for recorder, frames in zip(recorders, (2, 3), strict=True):
        for index in range(frames):
            recorder.handle(result_at(index / 30))
    for recorder in reversed(recorders):
        recorder.finish()
    for recorder, frames in zip(recorders, (2, 3), strict=True):
        assert [line["source"] for line in json_lines(recorder.path.with_suffix(".jsonl"))] == [
            recorder.path.name
        ] * frames
        assert len(played(recorder.path)) == frames
    assert Path("a.mp4").read_bytes() == b""


def test_a_full_disk_stops_it_with_a_message_and_leaves_a_file_that_plays(window, qtbot, monkeypatch):
    class SmallDisk(io.FileIO):
        def write(self, data):
            if self.tell() >= window.room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data[: window.room - self.tell()])

    window.room = 10**9
    monkeypatch.setattr(mp4, "_Disk", type("Disk", (mp4._Disk, SmallDisk), {}))
    window.live.open("demo")
    window.live.recording.start(Path("a.mp4"))
    until(qtbot, lambda: window.live.recording.recorder.seconds > 2)
    window.room = Path("a.mp4").stat().st_size + 100
    until(qtbot, window.problems.isVisible)
    assert "a.mp4: No space left" in window.problems.text.text()
    assert played("a.mp4")[-1][0] > 1 and not window.live_page.record.isChecked()


def test_a_folder_that_cannot_be_written_gets_a_message(window, home):
    put(home / "videos", "a file where the folder should be")
    window.live_page.record.click()
    assert "Cannot record" in window.problems.text.text() and not window.live_page.record.isChecked()


def test_record_never_overwrites():
    done = teachcam("--source", "demo", "--record", put(Path("a.mp4"), "precious"), "--duration", 1)
    assert (done.returncode, Path("a.mp4").read_text()) == (1, "precious")


def test_a_slow_disk_drops_counted_frames_and_never_blocks(monkeypatch):
    disk_is_ready, write = threading.Event(), mp4._Disk.write
    monkeypatch.setattr(mp4._Disk, "write", lambda disk, data: disk_is_ready.wait(60) and write(disk, data))
    recorder = Recorder(Path("a.mp4"))
    recorder.handle(result_at(time.perf_counter() - 1))  # the disk is first needed for the frame after this
    recorder.start()
    for index in range(100):
        recorder.offer(result_at(time.perf_counter() + index / 30))
    recorder.stop()
    disk_is_ready.set()
    recorder.join()
    assert recorder.dropped >= 99 - QUEUE_LENGTH
    assert len(played("a.mp4")) == 101 - recorder.dropped


def test_each_event_gets_a_clip_with_the_seconds_around_it(tmp_path):
    saved = []
    clips = ClipRecorder(tmp_path, Trigger(frozenset({"cube"}), before=2, after=1), saved.append)
    for tenth in range(400):
        seen = [CUBE] if 100 <= tenth < 120 or 125 <= tenth < 130 or 300 <= tenth < 310 else [MUG] * (tenth == 200)
        clips.handle(result_at(tenth / 10, seen))
        assert sum(map(len, clips._recent)) <= 32
    clips.finish()
    assert len(saved) == 2 and list_clips(tmp_path) == saved[::-1]
    for path, length in zip(saved, (3, 1), strict=True):
        frames = played(path)
        boxed = [seconds for seconds, picture in frames if picture.std() > 3]
        assert 2 <= boxed[0] <= 3.1 and boxed[-1] - boxed[0] == pytest.approx(length - 0.1)
        assert frames[-1][0] - boxed[-1] == pytest.approx(1, abs=0.15)
        assert path.with_suffix(".jpg").stat().st_size


@pytest.mark.parametrize(("total", "short", "enough"), [(500e9, 0.9e9, 1.2e9), (2e9, 90e6, 120e6)])
def test_clips_leave_a_reserve_free_say_so_and_start_again(total, short, enough, tmp_path, monkeypatch):
    saved, disk = [], SimpleNamespace(total=total, free=enough)
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk)
    old = put(tmp_path / "clip-20200101-000000.mp4", "old")
    clips = ClipRecorder(tmp_path, Trigger(), saved.append)
    for start, disk.free, files in ((0, enough, 0), (10, short, 1), (20, short, 1), (30, enough, 1)):
        for half in range(20):
            clips.handle(result_at(start + half / 2, [CUBE]))
        assert len(saved) == files and ("nearly full" in clips.trouble) == (disk.free == short) != clips.is_recording
    with pytest.raises(UserError, match="cut short or not saved"):
        clips.finish()
    assert len(saved) == 2 and all(map(played, saved)) and old.exists()


def test_clips_start_again_after_the_disk_has_refused_one(tmp_path, monkeypatch):
    saved = []
    clips = ClipRecorder(tmp_path, Trigger(), saved.append)
    with monkeypatch.context() as full:
        full.setattr(mp4, "claim_free_path", refusing(errno.ENOSPC))
        for seconds in range(3):
            clips.handle(result_at(seconds, [CUBE]))
    assert "No space left" in clips.trouble and not list(tmp_path.iterdir())
    for seconds in range(3, 15):
        clips.handle(result_at(seconds, [CUBE] * (seconds < 9)))
    assert not clips.trouble and played(*saved)


def test_under_a_limit_only_the_oldest_clips_go_also_while_the_class_stays_in_view(tmp_path):
    theirs = [put(tmp_path / name, bytes(200_000)) for name in ("clip-of-the-fox.mp4", "recording-20200101-000000.mp4")]
    old = [put(tmp_path / f"clip-20200101-000000{suffix}", bytes(40_000)) for suffix in (".mp4", ".jpg")]
    saved = []
    clips = ClipRecorder(tmp_path, Trigger(), saved.append, limit_gb=100_000 / 1e9)
    for half in range(80):
        clips.handle(result_at(half / 2, [CUBE], picture=blotches(half, (64, 48))))
        assert half or all(path.exists() for path in old)
    clips.finish()
    kept = set(tmp_path.iterdir()) - set(theirs)
    assert 70_000 < sum(path.stat().st_size for path in kept) <= 100_000 and played(saved[-1])
    assert all(path.exists() for path in theirs) and not kept & set(old)
    assert {path.with_suffix(".jpg") for path in kept} | {path.with_suffix(".mp4") for path in kept} == kept


def test_watch_finds_the_event_in_a_video(tmp_path):
    blank = [np.full((360, 640, 3), 90, np.uint8)] * 20
    video = write_video(tmp_path / "a.mp4", blank + cube_frames(6, 640, 360) + blank, fps=10)
    watch.main(["--source", str(video), "--class", "Rubix Cube", "--out", "clips", "--before", "0.5", "--after", "0.5"])
    (clip,) = list_clips(Path("clips"))
    assert 1.5 <= played(clip)[-1][0] <= 3


def test_watch_runs_with_no_display_and_finishes_its_clip(camera):
    env = {name: value for name, value in camera.env.items() if name not in ("DISPLAY", "QT_QPA_PLATFORM")}
    with subprocess.Popen([*TEACHCAM, "watch", "--out", "clips"], env=env, stdout=subprocess.PIPE, text=True) as child:
        wait_for(lambda: list(Path("clips").glob("*.jpg")))
        camera.set("plugged", False)
        next(line for line in child.stdout if "unplugged" in line)
        child.terminate()
        assert "Saved" in child.stdout.read() and child.wait() == 0
    assert played(list_clips(Path("clips"))[0])
