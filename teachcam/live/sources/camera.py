"""A USB camera through OpenCV, with a plain cause for each way that it fails."""

import errno
import os
import sys
import time
from typing import NamedTuple

import cv2

from teachcam.live.frames import Frame
from teachcam.live.sources.base import FrameError, Source, SourceError
from teachcam.live.sources.camera_list import BACKEND, CameraId, current_index

STALL_SECONDS = 0.9  # a read that fails after this long has timed out
FAILURES_BEFORE_REOPENING = 5
MAX_FRAME_AGE = 1.0
_PRIVACY_SETTINGS = {
    "win32": "Settings > Privacy & security > Camera",
    "darwin": "System Settings > Privacy & Security > Camera",
}


class Mode(NamedTuple):
    width: int = 1280
    height: int = 720
    fps: int = 30


class Camera(Source):
    def __init__(self, identity: CameraId, mode: Mode | None = None) -> None:
        super().__init__()
        self.identity = identity
        self.name = identity.name
        self.mode = mode or Mode()
        self._index = identity.index
        self._failures = 0

    def open(self) -> None:
        index = current_index(self.identity)
        if index is None:
            raise self._unplugged()
        self._index = index
        self._check_device()
        self._capture = cv2.VideoCapture(index, BACKEND)
        if not self._capture.isOpened():
            self._check_device()
            raise self._unavailable()
        super().open()
        # Without MJPG, USB 2 carries 720p at 10 fps. A buffer of one frame would halve the rate.
        self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, self.mode.width)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self.mode.height)
        self._capture.set(cv2.CAP_PROP_FPS, self.mode.fps)
        self._failures = 0
        self._size: tuple[int, ...] = ()

    def read(self) -> Frame:
        started = time.perf_counter()
        if not self._capture.grab():
            self._check_device()
            if time.perf_counter() - started < STALL_SECONDS:
                raise self._unplugged() if self._size else self._unavailable()
            raise self._lost_frame(f"{self.name} has stalled: it sends no pictures.")
        captured = time.perf_counter()
        # V4L2 stamps frames on the same clock, which also counts their wait in the driver's queue.
        stamped = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if sys.platform == "linux" and 0 <= captured - stamped < MAX_FRAME_AGE:
            captured = stamped
        try:
            decoded, picture = self._capture.retrieve()
        except cv2.error:  # as for an empty MJPG frame
            decoded = False
        if not decoded or picture is None or not picture.size:
            raise self._lost_frame(f"{self.name} sent a damaged frame, which was skipped.")
        self._failures = 0
        if picture.shape != self._size:
            self._size = picture.shape
            self.description = self._describe(picture.shape[1], picture.shape[0])
        return Frame(picture, captured)

    def close(self) -> None:
        if self.is_open:
            self._capture.release()
        super().close()

    def _describe(self, width: int, height: int) -> str:
        """`set` reports success for modes that it did not set, so this is read back."""
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        code = (int(self._capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little")
        parts = [f"{width}×{height}", f"{fps:.3g} fps" if fps > 0 else "", code.decode() if code.isalnum() else ""]
        return ", ".join(filter(None, parts))

    def _lost_frame(self, message: str) -> Exception:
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
        if settings := _PRIVACY_SETTINGS.get(sys.platform):
            if not self.identity.product:
                return self._unplugged()
            return SourceError(f"{self.name} is busy in another program, or is not permitted in {settings}.")
        return SourceError(f"{self.name} is busy: another program is using it.")
