"""Where frames come from."""

import re
from pathlib import Path

from teachcam.errors import UserError
from teachcam.live.sources.base import Source
from teachcam.live.sources.camera import Camera, Mode
from teachcam.live.sources.camera_list import camera_at
from teachcam.live.sources.demo import Demo
from teachcam.live.sources.stills import Stills
from teachcam.pictures import is_still
from teachcam.system.addresses import looks_like_address, redact


def make_source(text: str, mode: Mode | None = None, trust_certificate: bool = False) -> Source:
    """From a camera's index or device file, a file, a folder, a URL or "demo". It is not opened yet."""
    path = Path(text)
    if text == "demo":
        return Demo()
    # The video modules are imported late, as PyAV would slow every start.
    if "://" in text:
        from teachcam.live.sources.stream import Stream

        return Stream(text, trust_certificate)
    if re.fullmatch(r"[0-9]{1,3}", text):
        return Camera(camera_at(int(text)), mode)
    if device := re.fullmatch(r"/dev/video(\d+)", path.resolve().as_posix()):
        return Camera(camera_at(int(device[1])), mode)
    if not path.exists():
        if looks_like_address(text):
            raise UserError(
                f"{redact(text)}: no such file; a stream's address starts with rtsp://, http:// or the like"
            )
        raise UserError(f"{text}: no such file or folder")
    if path.is_dir() or is_still(path):
        return Stills(path)
    from teachcam.live.sources.video import Video

    return Video(path)
