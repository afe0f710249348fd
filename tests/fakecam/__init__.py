"""A V4L2 camera for tests and benchmarks, with no driver and no root. Linux with glibc only.

Preloading fakecam.c makes /dev/videoN appear for each folder $FAKECAM_DIR/videoN. A subfolder
`<n>_<FOURCC>_<W>x<H>_<fps>` is a mode, whose files are looped as frames. The marker files `plugged`, `stall`, `busy`
and `denied` set its state. It models a UVC driver, and nothing lists it: it is opened by index.
"""

import os
import subprocess
from pathlib import Path

import cv2

# The first is the power-on default. As on a USB 2 webcam, raw 720p is slow.
MODES = [("YUYV", 640, 480, 30), ("YUYV", 1280, 720, 10), ("MJPG", 640, 480, 30), ("MJPG", 1280, 720, 30)]


def build(folder):
    library = Path(folder, "fakecam.so")
    flags = ["-O2", "-fno-delete-null-pointer-checks", "-U_FORTIFY_SOURCE", "-shared", "-fPIC"]
    source = Path(__file__).with_name("fakecam.c")
    subprocess.run(["gcc", *flags, "-o", library, source, "-ldl", "-lpthread"], check=True, capture_output=True)
    return library


def environment(library, cameras):
    return os.environ | {"LD_PRELOAD": str(library), "FAKECAM_DIR": str(cameras)}


class FakeCamera:
    def __init__(self, folder):
        self.folder = Path(folder)

    def fill(self, frames, modes=MODES):
        for number, (code, width, height, fps) in enumerate(modes):
            mode = self.folder / f"{number}_{code}_{width}x{height}_{fps}"
            mode.mkdir(parents=True, exist_ok=True)
            for index, frame in enumerate(frames if code == "MJPG" else frames[:2]):
                sized = cv2.resize(frame, (width, height))
                data = cv2.imencode(".jpg", sized)[1] if code == "MJPG" else cv2.cvtColor(sized, cv2.COLOR_BGR2YUV_YUYV)
                (mode / f"{index:05}").write_bytes(data.tobytes())
        self.set("plugged", True)
        return self

    def set(self, marker, present):
        path = self.folder / marker
        path.touch() if present else path.unlink(missing_ok=True)
