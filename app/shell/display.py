"""Saying what to do when a window cannot open. Qt itself aborts, and blames the wrong library."""

import ctypes
import os
import sys

from teachcam.errors import UserError

# Each library that Qt needs on Linux, with its package on Debian and Ubuntu.
_FOR_QT = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_FOR_X11 = {
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
}
_NO_WINDOW = 'Run it on a desktop, or use "teachcam detect" or "teachcam watch", which need no window.'


def forget_opencv_qt() -> None:
    """Importing cv2 points Qt at the plug-ins of OpenCV's own Qt 5."""
    for name in ("QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR"):
        if "cv2" in os.environ.get(name, ""):
            del os.environ[name]


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _x_server_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    return not xcb.xcb_connection_has_error(connection)  # left open: a server resets when its last client leaves


def prepare_display() -> None:
    forget_opencv_qt()
    if sys.platform != "linux":
        return
    platform = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb")
    if platform == "xcb" and not os.environ.get("DISPLAY"):
        raise UserError(f"there is no display to open a window on. {_NO_WINDOW}")
    needed = _FOR_QT | (_FOR_X11 if platform == "xcb" else {})
    if missing := [package for library, package in needed.items() if not _loads(library)]:
        raise UserError(f"Qt lacks system libraries. On Debian or Ubuntu, run: sudo apt install {' '.join(missing)}")
    if platform == "xcb" and not _x_server_answers():
        raise UserError(f"the display {os.environ['DISPLAY']} does not answer. {_NO_WINDOW}")
