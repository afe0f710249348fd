"""Camera faults, through OpenCV's real V4L2 code and the real window."""

import json
import shutil
from pathlib import Path

import pytest

from app.state.settings import Settings
from teachcam.live.sources import camera_list
from teachcam.live.sources.camera_list import CameraId, find_again
from tests.fakecam import FakeCamera
from tests.probe import Probe
from tests.support import cube_frames, played, teachcam


def test_boxes_stats_and_a_recording_at_true_speed(camera):
    done = teachcam("--source", 0, "--duration", 3, "--record", "a.mp4", "--stats", "stats.json", env=camera.env)
    stats, frames = json.loads(Path("stats.json").read_text()), played("a.mp4")
    assert done.returncode == 0
    assert stats["frames_captured"] >= stats["frames_shown"] == stats["frames_with_detections"] > 0
    assert 0 < stats["detect_ms"]["p50"] <= stats["latency_ms"]["p50"] <= stats["latency_ms"]["p95"]
    assert frames[0][1].shape == (720, 1280, 3)
    assert frames[-1][0] == pytest.approx(3, abs=0.7)


@pytest.mark.parametrize(
    ("marker", "present", "cause"),
    [("plugged", False, "unplugged"), ("busy", True, "busy"), ("denied", True, "permitted")],
)
def test_a_camera_that_was_asked_for_and_cannot_open_is_an_error(marker, present, cause, camera):
    camera.set(marker, present)
    done = teachcam("--source", 0, "--duration", 1, env=camera.env)
    assert done.returncode == 1 and "Camera 0" in done.stderr and cause in done.stderr


def test_each_fault_is_named_and_recovered_from_in_one_recording(camera):
    FakeCamera(camera.folder.with_name("video1")).fill(cube_frames(1))  # which must never stand in
    with Probe("--source", 0, "--record", "a.mp4", env=camera.env) as app:
        assert app.wait_for_frames()["source"] == "Giving 1280×720, 30 fps, MJPG"

        camera.set("stall", True)
        app.wait(lambda state: "stalled" in state["fault"])
        camera.set("stall", False)
        app.wait_for_frames()

        camera.set("plugged", False)
        shown = app.wait(lambda state: "unplugged" in state["fault"])["shown"]
        for marker, cause in (("busy", "busy"), ("denied", "not permitted")):
            camera.set(marker, True)
            camera.set("plugged", True)
            assert app.wait(lambda state, cause=cause: cause in state["fault"])["shown"] <= shown + 2
        shutil.rmtree(next(camera.folder.glob("*MJPG_1280x720*")))
        camera.set("busy", False)
        camera.set("denied", False)
        app.wait(lambda state: "changed its resolution" in state["notice"] and "640×480" in state["source"])

        for frame, content in zip(sorted(camera.folder.glob("*MJPG*/*")), (b"", b"\xff\xd8 junk"), strict=False):
            frame.write_bytes(content)
        app.wait(lambda state: "damaged frame" in state["notice"])
        recorded = app.wait_for_frames()["recorded"]
    frames = played("a.mp4")
    assert app.process.returncode == 0
    assert frames[-1][0] >= recorded and {picture.shape for _, picture in frames} == {(720, 1280, 3)}


def test_the_remembered_mode_is_asked_for_and_what_came_is_shown(camera):
    Settings(width=640, height=480, fps=60).save()
    with Probe(env=camera.env) as app:
        state = app.wait_for_frames()
    assert (state["source"], state["demo"]) == ("Giving 640×480, 30 fps, MJPG", "")


def test_with_no_camera_the_demo_runs_under_a_banner(camera):
    camera.set("plugged", False)
    with Probe(env=camera.env) as app:
        assert "No camera was found" in app.wait(lambda state: state["with_boxes"])["demo"]


def test_a_camera_is_known_again_under_another_index_and_never_confused(monkeypatch):
    def index_among(wanted, *cameras):
        monkeypatch.setattr(camera_list, "_listed", lambda: list(cameras))
        found = find_again(wanted)
        return found and found.index

    mine, other = CameraId(0, "C270", "C270 1:2", "usb1"), CameraId(0, "Built-in", "Built-in 3:4", "usb9")
    assert index_among(mine, other, CameraId(2, "C270", "C270 1:2", "usb2")) == 2
    assert index_among(mine, other) is None
    assert index_among(CameraId(0, "Camera 0"), other) is None
    twin = CameraId(0, "C270 (0)", "C270 1:2", "usb1", has_twin=True)
    assert index_among(twin, CameraId(0, "C270", "C270 1:2", "usb2")) is None
