"""What files and streams share: choosing the track, and making its frames look as they do in a player."""

import re
from typing import Any

import av
import cv2
import numpy as np
from av.stream import Disposition
from av.video.reformatter import ColorRange

from teachcam.live.frames import Deferred, halved_to_thumbnail
from teachcam.pictures.tones import HLG, PQ, tone_mapped

# For `av.open`. Before PyAV 19 a title that is not UTF-8 raises; from 19 on, the argument does.
ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_MAX_PIXEL_ASPECT = 8


def open_container(source: Any, options: dict[str, str], **more: Any) -> av.container.InputContainer:
    """Of a stream, which is probed only briefly, as its first pictures wait meanwhile."""
    brief = {"analyzeduration": "200000", "fpsprobesize": "0"}
    return av.open(source, "r", options=brief | options, **more, **ANY_METADATA)


def main_track(container: av.container.InputContainer) -> av.VideoStream | None:
    """The film, and not a cover picture, a still or a preview that is stored beside it."""
    best = container.streams.best("video")

    def rank(track: av.VideoStream) -> tuple[bool, ...]:
        is_cover = bool(track.disposition & (Disposition.attached_pic | Disposition.still_image))
        return not is_cover, not _is_still(track), track is best  # FFmpeg would take a still that is the default

    return max((track for track in container.streams.video if track.codec_context), key=rank, default=None)


def _is_still(track: av.VideoStream) -> bool:
    if length := re.fullmatch(r"00:00:(\d\d\.\d+)", track.metadata.get("DURATION", "")):  # Matroska counts no frames
        return round(float(length[1]) * (track.average_rate or 0)) <= 1
    return track.frames == 1


def upright(frame: av.VideoFrame, pixel_aspect: float = 1) -> np.ndarray:
    """With square pixels and ordinary tones. A phone stores video sideways or mirrored, with a matrix to undo it."""
    picture: np.ndarray = frame.to_ndarray(format="bgr24", width=max(1, round(frame.width * pixel_aspect)))
    if frame.color_trc in (PQ, HLG):
        picture = tone_mapped(picture, frame.color_trc)
    if matrix := frame.side_data.get("DISPLAYMATRIX"):
        # A stored point (x, y) is shown at (ax + cy, bx + dy). `frame.rotation` takes a mirror for half a turn.
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            picture, a, d = picture.swapaxes(0, 1), c, b
        picture = picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.ascontiguousarray(picture)


def deferred(frame: av.VideoFrame, pixel_aspect: float) -> Deferred | np.ndarray:
    """As `upright`. An ordinary frame's thumbnail comes from its planes, at a third of the cost."""
    is_plain = frame.format.name in ("yuv420p", "yuvj420p") and frame.color_trc not in (PQ, HLG)
    if not is_plain or pixel_aspect != 1 or frame.side_data.get("DISPLAYMATRIX"):
        return upright(frame, pixel_aspect)
    planes = (np.frombuffer(memoryview(p), np.uint8).reshape(p.height, -1)[:, : p.width] for p in frame.planes)
    luma, blue, red = map(halved_to_thumbnail, planes)
    colours = (cv2.resize(plane, luma.shape[::-1]) for plane in (red, blue))
    thumbnail = cv2.cvtColor(cv2.merge([luma, *colours]), cv2.COLOR_YCrCb2BGR)
    if frame.color_range != ColorRange.JPEG:  # so black is 16, and white 235
        thumbnail = cv2.addWeighted(thumbnail, 255 / 219, thumbnail, 0, -16 * 255 / 219)
    return Deferred(lambda: upright(frame), (frame.width, frame.height), thumbnail)


def pixel_aspect(stream: av.VideoStream) -> float:
    """A pixel's width over its height, which is not 1 on DVDs, camcorders and CCTV recorders."""
    aspect = float(stream.sample_aspect_ratio or 1)
    return aspect if 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT else 1
