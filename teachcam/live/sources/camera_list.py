"""The cameras that are plugged in, and knowing one again after its index has changed."""

import functools
import itertools
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2

try:
    from cv2_enumerate_cameras import enumerate_cameras
except ImportError:  # it has no compiled part for Windows on Arm
    enumerate_cameras = None  # type: ignore[assignment]

PROBED_INDEXES = 10
# How the names of a Raspberry Pi's device files start
_PI_PROCESSORS = ("bcm2835-isp", "bcm2835-codec", "pispbe", "rpivid", "rpi-hevc")
_PI_CONNECTORS = ("unicam", "rp1-cfe")


@dataclass(frozen=True)
class CameraId:
    index: int  # as --source takes it
    name: str
    product: str = ""  # name and USB ids; empty for a camera that the system does not list
    port: str = ""
    has_twin: bool = False  # another of the same product was plugged in beside it
    directshow_index: int | None = None  # for one that Windows' Media Foundation does not know, such as OBS's

    @property
    def is_pi_processor(self) -> bool:
        """It gives video, but only what another program feeds it."""
        return self.name.startswith(_PI_PROCESSORS)

    @property
    def is_pi_module(self) -> bool:
        """It gives the sensor's raw data, which only libcamera makes into pictures."""
        return self.name.startswith(_PI_CONNECTORS)

    @property
    def address(self) -> tuple[int, int]:
        """OpenCV's index and back end."""
        return (self.index, _backend()) if self.directshow_index is None else (self.directshow_index, cv2.CAP_DSHOW)


def can_list() -> bool:
    return enumerate_cameras is not None


def list_cameras() -> list[CameraId]:
    if not can_list():
        return [camera_at(index) for index in _indexes_that_open()]
    if not (listed := _listed()):  # in a sandbox a device may open although nothing lists it
        return [camera_at(index) for index in range(PROBED_INDEXES) if Path(f"/dev/video{index}").exists()]
    # A module has several device files. It comes last, so that a USB camera is opened first.
    modules: dict[str, CameraId] = {}
    for module in (camera for camera in listed if camera.is_pi_module):
        modules.setdefault(module.port, module)
    return [camera for camera in listed if not (camera.is_pi_processor or camera.is_pi_module)] + [*modules.values()]


def camera_at(index: int) -> CameraId:
    return next((camera for camera in _listed() if camera.index == index), CameraId(index, f"Camera {index}"))


def find_again(wanted: CameraId) -> CameraId | None:
    """That very camera, where it is now. None if it is gone, even if another has taken its index."""
    cameras = _listed()
    if not wanted.product:
        return None if any(camera.index == wanted.index for camera in cameras) else wanted
    alike = [camera for camera in cameras if camera.product == wanted.product]
    matches = [camera for camera in alike if camera.port == wanted.port]
    if not matches and len(alike) == 1 and not wanted.has_twin:
        matches = alike
    return min(matches, key=lambda camera: camera.index != wanted.index, default=None)


def _backend() -> int:
    return {"win32": cv2.CAP_MSMF, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)


def _listed() -> list[CameraId]:
    if not can_list():
        return []
    cameras = [_identify(info) for info in sorted(enumerate_cameras(_backend()), key=lambda info: info.index)]
    if sys.platform == "win32":
        names = {camera.name for camera in cameras}
        for info in enumerate_cameras(cv2.CAP_DSHOW):
            if info.name not in names:
                cameras.append(replace(_identify(info), index=len(cameras), directshow_index=info.index))
    products = [camera.product for camera in cameras]
    return [
        replace(camera, name=f"{camera.name} ({camera.index})", has_twin=True)
        if products.count(camera.product) > 1
        else camera
        for camera in cameras
    ]


def _identify(info: Any) -> CameraId:
    port = Path(f"/sys/class/video4linux/video{info.index}/device").resolve() if sys.platform == "linux" else info.path
    return CameraId(info.index, info.name, f"{info.name} {info.vid}:{info.pid}", str(port))


@functools.cache
def _indexes_that_open() -> list[int]:
    """Tried only once, as it is slow and lights each camera's lamp."""
    return list(
        itertools.takewhile(lambda index: cv2.VideoCapture(index, _backend()).isOpened(), range(PROBED_INDEXES))
    )
