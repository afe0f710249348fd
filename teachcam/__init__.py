"""What the app and the trainer share, and the library interface.

>>> from teachcam import Detector
>>> boxes = Detector()(bgr_frame)  # doctest: +SKIP
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

# These libraries read their switches once, on import or first use.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # FFmpeg's log would print passwords in stream URLs
os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "1")
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")

if TYPE_CHECKING:
    from teachcam.boxes import Boxes
    from teachcam.errors import UserError
    from teachcam.inference.detector import Detector
    from teachcam.live.events import Count, Event
    from teachcam.live.loop import Sight, watch

__all__ = ["Boxes", "Count", "Detector", "Event", "Sight", "UserError", "watch"]
_MODULES = {
    "Boxes": "boxes",
    "Count": "live.events",
    "Detector": "inference.detector",
    "Event": "live.events",
    "Sight": "live.loop",
    "UserError": "errors",
    "watch": "live.loop",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command can explain a system library that OpenCV lacks."""
    if name not in _MODULES:
        raise AttributeError(f"module 'teachcam' has no attribute {name!r}")
    return getattr(importlib.import_module(f"teachcam.{_MODULES[name]}"), name)
