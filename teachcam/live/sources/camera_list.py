"""The cameras that are plugged in, and knowing one again after its index has changed."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
from cv2_enumerate_cameras import enumerate_cameras

BACKEND = {"win32": cv2.CAP_MSMF, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
PROBED_INDEXES = 10


@dataclass(frozen=True)
class CameraId:
    index: int
    name: str
    product: str = ""  # name and USB ids; empty for a camera that the system does not list
    port: str = ""
    has_twin: bool = False  # another of the same product was plugged in beside it


def _listed() -> list[CameraId]:
    cameras = []
    for info in sorted(enumerate_cameras(BACKEND), key=lambda info: info.index):
        port = (
            Path(f"/sys/class/video4linux/video{info.index}/device").resolve() if sys.platform == "linux" else info.path
        )
        cameras.append(CameraId(info.index, info.name, f"{info.name} {info.vid}:{info.pid}", str(port)))
    products = [camera.product for camera in cameras]
    return [
        replace(camera, name=f"{camera.name} ({camera.index})", has_twin=True)
        if products.count(camera.product) > 1
        else camera
        for camera in cameras
    ]


def list_cameras() -> list[CameraId]:
    """In a sandbox a device may open although nothing lists it."""
    return _listed() or [camera_at(index) for index in range(PROBED_INDEXES) if Path(f"/dev/video{index}").exists()]


def camera_at(index: int) -> CameraId:
    return next((camera for camera in _listed() if camera.index == index), CameraId(index, f"Camera {index}"))


def current_index(wanted: CameraId) -> int | None:
    """Where that very camera is now. None if it is gone, even if another has taken its index."""
    cameras = _listed()
    if not wanted.product:
        return None if any(camera.index == wanted.index for camera in cameras) else wanted.index
    alike = [camera for camera in cameras if camera.product == wanted.product]
    matches = [camera for camera in alike if camera.port == wanted.port]
    if not matches and len(alike) == 1 and not wanted.has_twin:
        matches = alike
    return min((camera.index for camera in matches), key=lambda index: index != wanted.index, default=None)
