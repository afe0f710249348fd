"""A USB camera through OpenCV, with a plain cause for each way that it fails."""

import errno
import os
import sys
import threading
import time
from concurrent.futures import Future, wait
from typing import NamedTuple

import cv2
import numpy as np

from teachcam.live.frames import Deferred, Frame
from teachcam.live.sources.base import FrameError, Need, Source, SourceError
from teachcam.live.sources.camera_list import CameraId, can_list, find_again
from teachcam.live.sources.mac_permission import require_camera_permission

STALL_SECONDS = 0.9  # a read that fails after this long has timed out
WAKING_SECONDS = 3.0  # for the first frame
FAILURES_BEFORE_REOPENING = 5
MAX_FRAME_AGE = 1.0
PI_STREAM = "tcp://127.0.0.1:8888"
PI_STREAM_COMMAND = f"rpicam-vid -t 0 -n --codec mjpeg --listen -o {PI_STREAM}"
_MJPG = cv2.VideoWriter.fourcc(*"MJPG")


class Mode(NamedTuple):
    width: int = 1280
    height: int = 720
    fps: int = 30


class _Grab:
    """One `grab`. Media Foundation's waits 10 s for a stalled camera, with no setting, so there it gets a thread."""

    def __init__(self, capture: cv2.VideoCapture, backend: int) -> None:
        self.started = time.perf_counter()
        self.outcome: Future[bool] = Future()
        if backend == cv2.CAP_MSMF:
            threading.Thread(target=self._run, args=(capture,), name="grab", daemon=True).start()
        else:
            self._run(capture)

    def ends_within(self, seconds: float) -> bool:
        return bool(wait([self.outcome], seconds).done)

    def _run(self, capture: cv2.VideoCapture) -> None:
        try:
            self.outcome.set_result(capture.grab())
        except Exception as error:
            self.outcome.set_exception(error)


class Camera(Source):
    def __init__(self, identity: CameraId, mode: Mode | None = None) -> None:
        super().__init__()
        self.identity = identity
        self.name = identity.name
        self.mode = mode or Mode()
        self._index, self._backend = identity.address
        self._failures = 0
        self._grab: _Grab | None = None  # under way, or not yet looked at

    def open(self) -> None:
        if self.identity.is_pi_processor:
            raise SourceError(f"{self.name} is a part of the Raspberry Pi's video hardware, and not a camera.")
        found = find_again(self.identity)
        if found is None:
            raise self._unplugged()
        if self._grab and not self._grab.ends_within(STALL_SECONDS):  # it still holds the device
            raise SourceError(self._stall)
        self._grab = None
        self._index, self._backend = found.address
        self._check_device()
        if sys.platform == "darwin":
            require_camera_permission(self.stopping)
        self._capture = cv2.VideoCapture(self._index, self._backend)
        if not self._capture.isOpened():
            self._check_device()
            raise self._unavailable()
        super().open()
        # Without MJPG, USB 2 carries 720p at 10 fps. A buffer of one frame would halve the rate.
        self._capture.set(cv2.CAP_PROP_FOURCC, _MJPG)
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, self.mode.width)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self.mode.height)
        self._capture.set(cv2.CAP_PROP_FPS, self.mode.fps)
        # Only V4L2 is known to hand over the camera's own JPEG. The others might give bare pixels in any layout.
        is_mjpg = sys.platform == "linux" and self._capture.get(cv2.CAP_PROP_FOURCC) == _MJPG
        self._gives_jpeg = is_mjpg and self._capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        self._failures = 0
        self._size: tuple[int, int] | None = None

    def read(self) -> Frame | None:
        started = self._wait_for_grab()
        if self._backend != cv2.CAP_DSHOW and self._skips_frame():  # whose `grab` does not wait, and would spin
            return None
        captured = time.perf_counter()
        # V4L2 stamps frames on the same clock, which also counts their wait in the driver's queue.
        stamped = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if sys.platform == "linux" and 0 <= captured - stamped < MAX_FRAME_AGE:
            captured = stamped
        picture = self._retrieve()
        if self._backend == cv2.CAP_DSHOW:  # which waits for the frame only in `retrieve`
            captured = time.perf_counter()
            if picture is None and captured - started >= STALL_SECONDS:
                raise self._lost_frame(self._stall)
        if picture is None:
            raise self._lost_frame(f"{self.name} sent a damaged frame, which was skipped.")
        self._failures = 0
        frame = Frame(picture, captured)
        if frame.size != self._size:
            self._size, self.description = frame.size, self._describe(*frame.size)
        return frame

    def close(self) -> None:
        if self.is_open:
            capture = self._capture
            if self._grab:  # releasing it under a grab would crash
                self._grab.outcome.add_done_callback(lambda _: capture.release())
            else:
                capture.release()
        super().close()

    def _wait_for_grab(self) -> float:
        """Returns when the grab began. One that hangs is waited for again by the next read."""
        grab = self._grab = self._grab or _Grab(self._capture, self._backend)
        if not grab.ends_within(STALL_SECONDS if self._size else WAKING_SECONDS):
            raise self._lost_frame(self._stall)
        self._grab = None
        if grab.outcome.result():
            return grab.started
        self._check_device()
        if time.perf_counter() - grab.started < STALL_SECONDS:
            raise self._unplugged() if self._size else self._unavailable()
        raise self._lost_frame(self._stall)

    def _retrieve(self) -> np.ndarray | Deferred | None:
        try:
            retrieved, data = self._capture.retrieve()
            if not (retrieved and data is not None and data.size):
                return None
            return self._decode(data) if self._gives_jpeg else data
        except cv2.error:  # as for an empty MJPG frame
            return None

    def _decode(self, jpeg: np.ndarray) -> np.ndarray | Deferred | None:
        if self._size and self.need is not Need.PICTURES and (undecoded := Deferred.of_jpeg(jpeg, self._size)):
            return undecoded
        return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)

    @property
    def _stall(self) -> str:
        return f"{self.name} has stalled: it sends no pictures."

    def _describe(self, width: int, height: int) -> str:
        """`set` reports success for modes that it did not set, so this is read back."""
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        code = (int(self._capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little")
        parts = [f"{width}×{height}", f"{fps:.3g} fps" if fps > 0 else "", code.decode() if code.isalnum() else ""]
        return ", ".join(filter(None, parts))

    def _lost_frame(self, message: str) -> Exception:
        if self.identity.is_pi_module and not self._size:
            return self._unavailable()
        self._failures += 1
        return SourceError(message) if self._failures >= FAILURES_BEFORE_REOPENING else FrameError(message)

    def _check_device(self) -> None:
        """OpenCV fails alike for every cause. On Linux the device file tells them apart."""
        if sys.platform != "linux":
            return
        device = f"/dev/video{self._index}"
        try:
            os.close(os.open(device, os.O_RDWR | os.O_NONBLOCK))
        except PermissionError:
            advice = 'Join the "video" group (sudo usermod -aG video $USER) and log in again.'
            raise SourceError(f"You are not permitted to use {self.name} ({device}). {advice}") from None
        except OSError as error:
            raise self._unavailable() if error.errno == errno.EBUSY else self._unplugged() from None

    def _unplugged(self) -> SourceError:
        return SourceError(f"{self.name} is unplugged or not connected.")

    def _unavailable(self) -> SourceError:
        if self.identity.is_pi_module:  # it is tried first, as a capture card on that connector does give pictures
            return SourceError(
                f"{self.name} is a Raspberry Pi camera module, which gives pictures only through libcamera. "
                f'Run "{PI_STREAM_COMMAND}", and open the stream {PI_STREAM}.'
            )
        if sys.platform != "linux" and can_list() and not self.identity.product:
            return self._unplugged()
        if sys.platform == "win32":
            causes = "busy in another program" if can_list() else "not connected, busy in another program"
            return SourceError(f"{self.name} is {causes}, or not permitted in Settings > Privacy & security > Camera.")
        return SourceError(f"{self.name} is busy: another program is using it.")
