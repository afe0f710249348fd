"""Cameras on Windows, macOS and a Raspberry Pi, with stand-ins that behave as OpenCV's and the lister's source say."""

import runpy
import sys
import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from teachcam.live.capture import Capture
from teachcam.live.sources import camera, camera_list, mac_permission, make_source
from teachcam.live.sources.base import FrameError, SourceError
from teachcam.live.sources.camera_list import list_cameras
from tests.support import PATIENCE, blotches, put, wait_for, write_video

UNDECIDED, DENIED, ALLOWED = 0, 2, 3


class Devices:
    """The lister and cv2.VideoCapture of a system whose cameras are `names`, by back end."""

    def __init__(self, monkeypatch, system, names):
        self.names, self.opened, self.released = names, [], []
        self.flowing = threading.Event()
        self.flowing.set()
        for module in (camera, camera_list):
            monkeypatch.setattr(module, "sys", SimpleNamespace(platform=system))
        monkeypatch.setattr(camera_list, "enumerate_cameras", self.enumerate)
        monkeypatch.setattr(cv2, "VideoCapture", self.open)

    def enumerate(self, backend):
        names = enumerate(self.names[backend])
        return [SimpleNamespace(index=index, name=name, path=name, vid=None, pid=None) for index, name in names]

    def open(self, index, backend):
        self.opened.append((index, backend))
        return SimpleNamespace(
            isOpened=lambda: index < len(self.names[backend]),
            set=lambda *_: True,
            get=lambda _: 0,
            grab=lambda: backend == cv2.CAP_DSHOW or self.flowing.wait(PATIENCE),
            retrieve=lambda: (self.flowing.wait(0.1), np.zeros((48, 64, 3), np.uint8)),
            release=lambda: self.released.append(index),
        )


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(camera, "STALL_SECONDS", 0.05)
    return Devices(monkeypatch, "win32", {cv2.CAP_MSMF: ["C270"], cv2.CAP_DSHOW: ["Snap Camera", "C270", "OBS"]})


def test_cameras_that_only_directshow_knows_are_listed_and_open(windows):
    assert [(found.index, found.name) for found in list_cameras()] == [(0, "C270"), (1, "Snap Camera"), (2, "OBS")]
    source = make_source("2")
    del windows.names[cv2.CAP_DSHOW][0]
    source.open()
    assert source.read().picture.shape == (48, 64, 3) and windows.opened == [(1, cv2.CAP_DSHOW)]
    windows.flowing.clear()
    with pytest.raises(FrameError, match="OBS has stalled"):
        source.read()


def test_a_grab_that_hangs_is_named_and_recovered_from_and_holds_up_no_close(windows):
    frames = []
    capture = Capture(make_source("0"), frames.append, lambda _: None)

    def stall():
        wait_for(lambda: frames and not capture.fault)
        windows.flowing.clear()
        wait_for(lambda: "C270 has stalled" in capture.fault and not capture.source.is_open)
        assert len(windows.released) == len(windows.opened) - 1, "released or reopened under a grab"

    stall()
    windows.flowing.set()
    stall()
    capture.stop()
    capture.join(PATIENCE / 2)
    assert not capture.is_running
    windows.flowing.set()
    wait_for(lambda: len(windows.released) == len(windows.opened))


def test_with_no_lister_the_cameras_are_still_found(windows, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2_enumerate_cameras", None)
    assert not runpy.run_path(camera_list.__file__)["can_list"]()
    monkeypatch.setattr(camera_list, "enumerate_cameras", None)
    assert [found.name for found in list_cameras()] == ["Camera 0"]
    with pytest.raises(SourceError, match=r"not connected, busy .* not permitted"):
        make_source("1").open()


@pytest.mark.parametrize(("answer", "fault"), [(ALLOWED, ""), (DENIED, "not permitted"), (UNDECIDED, "no answer")])
def test_macos_is_given_time_to_ask_for_permission(answer, fault, monkeypatch):
    mac, questions, turns = Devices(monkeypatch, "darwin", {cv2.CAP_AVFOUNDATION: ["FaceTime"]}), [], []
    framework = SimpleNamespace(
        AVMediaTypeVideo="vide",
        AVAuthorizationStatusNotDetermined=UNDECIDED,
        AVAuthorizationStatusAuthorized=ALLOWED,
        AVCaptureDevice=SimpleNamespace(
            authorizationStatusForMediaType_=lambda _: answer if questions and len(turns) >= 5 else UNDECIDED,
            requestAccessForMediaType_completionHandler_=lambda kind, _: questions.append(kind),
        ),
        NSRunLoop=SimpleNamespace(currentRunLoop=lambda: SimpleNamespace(runUntilDate_=turns.append)),
        NSDate=SimpleNamespace(date=time.time),
    )
    monkeypatch.setitem(sys.modules, "AVFoundation", framework)
    monkeypatch.setattr(mac_permission, "POLL_SECONDS", 0.001)
    monkeypatch.setattr(mac_permission, "ANSWER_SECONDS", 0.01)
    if fault:
        with pytest.raises(SourceError, match=fault):
            make_source("0").open()
    else:
        make_source("0").open()
    assert questions == ["vide"] and bool(mac.opened) == (answer == ALLOWED)


@pytest.mark.parametrize("text", ["0", "2", "demo", "a.jpg", "a.mp4"])
def test_frames_are_stamped_by_the_fine_clock(text, windows, monkeypatch, home):
    """Before Python 3.13, Windows' time.monotonic() ticks in 15.6 ms. The other is moved, to tell them apart."""
    put(home / "a.jpg", blotches(0))
    write_video(home / "a.mp4", [blotches(0)] * 2)
    fine = time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: fine() + 1e6)
    source, before = make_source(text), time.perf_counter()
    source.open()
    assert before <= wait_for(source.read).captured <= time.perf_counter()
    source.close()


PI_4 = ["unicam-image", "C270", "bcm2835-isp-capture0", "bcm2835-isp-capture1", "bcm2835-isp-capture0"]
PI_5 = ["rp1-cfe-csi2_ch0", "rp1-cfe-csi2_ch2", "rp1-cfe-fe_image0", "C270", "pispbe-output0"]


@pytest.fixture
def pi(request, monkeypatch):
    def identify(info):
        return camera_list.CameraId(info.index, info.name, info.name, port=info.name.split("-")[0])

    monkeypatch.setattr(camera_list, "_identify", identify)
    monkeypatch.setattr(camera.Camera, "_check_device", lambda _: None)
    return Devices(monkeypatch, "linux", {cv2.CAP_V4L2: list(request.param)})


@pytest.mark.parametrize("pi", [PI_4, PI_5], indirect=True)
def test_a_raspberry_pi_lists_only_cameras_and_its_module_last(pi):
    names = pi.names[cv2.CAP_V4L2]
    assert [found.name for found in list_cameras()] == ["C270", names[0]]
    with pytest.raises(SourceError, match="video hardware, and not a camera"):
        make_source("4").open()
    del names[:4]
    assert list_cameras() == []


@pytest.mark.parametrize("pi", [PI_4, PI_5], indirect=True)
@pytest.mark.parametrize("failing", ["isOpened", "grab", "retrieve"])
def test_a_raspberry_pis_module_is_not_called_busy(pi, failing, monkeypatch):
    capture = pi.open(0, cv2.CAP_V4L2)
    setattr(capture, failing, lambda: (False, None) if failing == "retrieve" else False)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    source = make_source("0")
    with pytest.raises(SourceError, match=r"camera module.*rpicam-vid.*tcp://127\.0\.0\.1"):
        source.open()
        source.read()
