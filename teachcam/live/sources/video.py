"""Video files: upright, with their own timestamps."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from teachcam.live.frames import Frame
from teachcam.live.sources.base import FrameError, Recorded, SourceError
from teachcam.pictures import MAX_PIXELS

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".flv", ".3gp", ".ogv"}
)
MAX_LAG = 0.25  # seconds behind, beyond which playing carries on from where it is
_EPSILON = 1e-4
# For `av.open`. Before PyAV 19 a title that is not UTF-8 raises; from 19 on, the argument does.
ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def upright(frame: av.VideoFrame) -> np.ndarray:
    """A phone stores its video sideways, with a flag that says how to turn it."""
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="bgr24"), round(frame.rotation / 90)))


class VideoFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            # A playlist must not make FFmpeg fetch anything.
            self._container = av.open(str(path.absolute()), options={"protocol_whitelist": "file"}, **ANY_METADATA)
        except av.FFmpegError as error:
            raise SourceError(f"{path}: not a readable video ({error.strerror})") from None
        streams = self._container.streams.video
        if not streams or not streams[0].codec_context or not 0 < streams[0].width * streams[0].height <= MAX_PIXELS:
            self.close()
            raise SourceError(f"{path}: it holds no video that can be played")
        self._stream = streams[0]
        self._time_base = self._stream.time_base or 1
        self._start = float((self._stream.start_time or 0) * self._time_base)
        self.fps = float(self._stream.average_rate or self._stream.guessed_rate or 30)
        self.frame_count = self._stream.frames or None
        stated = self._stream.duration
        self.seconds = float(stated * self._time_base) if stated else (self._container.duration or 0) / av.time_base

    def decoded(self, start: float | None = None) -> Iterator[tuple[float, av.VideoFrame]]:
        """Seconds and frame, from the beginning or from the key frame before `start`."""
        seconds, damage = -1 / self.fps, ""
        try:
            if start is not None:
                self._container.seek(int((start + self._start) / self._time_base), stream=self._stream)
            for packet in self._container.demux(self._stream):
                try:
                    frames = self._stream.decode(packet)
                except av.InvalidDataError:  # the frames after it may be fine
                    damage = damage or f"damaged frames were skipped, from {max(seconds, 0):.1f} s on"
                    continue
                for frame in frames:
                    seconds = seconds + 1 / self.fps if frame.time is None else frame.time - self._start
                    yield seconds, frame
        except av.FFmpegError as error:
            damage = f"damaged after {max(seconds, 0):.1f} s ({error.strerror})"
        if damage:
            raise FrameError(f"{self._path}: {damage}")

    def close(self) -> None:
        self._container.close()


def read_video(path: Path) -> Iterator[Frame]:
    """Every frame, as fast as it decodes. `captured` is the video's own clock."""
    video, seconds = VideoFile(path), None
    try:
        for seconds, frame in video.decoded():
            yield Frame(upright(frame), seconds, seconds)
    finally:
        video.close()
    if seconds is None:
        raise SourceError(f"{path}: it holds no frames")


class Video(Recorded):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.name = path.name
        self.path = path
        self._waiting: tuple[float, av.VideoFrame] | None = None  # decoded, and not yet due
        self._clock_offset: float | None = None

    def open(self) -> None:
        self._file = VideoFile(self.path)
        self._frames = self._file.decoded()
        self.length = max(0.0, self._file.seconds - 1 / self._file.fps)
        super().open()

    def close(self) -> None:
        if self.is_open:
            self._file.close()
        super().close()

    def _next(self, on_time: bool) -> Frame | None:
        self._waiting = self._waiting or next(self._frames, None)
        if self._waiting is None:
            self.ended = True
            return None
        seconds, frame = self._waiting
        if not on_time or self._clock_offset is None or time.perf_counter() - self._clock_offset - seconds > MAX_LAG:
            self._clock_offset = time.perf_counter() - seconds
        if not self._is_due(self._clock_offset + seconds):
            return None
        self._waiting = None
        return self._emit(seconds, frame)

    def _at(self, position: float) -> Frame | None:
        return self._last_before(position + _EPSILON)

    def _before(self, position: float) -> Frame | None:
        return self._last_before(max(position - _EPSILON, _EPSILON))

    def _last_before(self, limit: float) -> Frame | None:
        for margin in (0, 2, limit):  # some containers seek to a key frame after the place asked for
            self._frames = self._file.decoded(max(0.0, limit - margin))
            found = next(self._frames, None)
            if found and found[0] < limit:
                break
        self._waiting = self._clock_offset = None
        for later in self._frames:
            if later[0] >= limit:
                self._waiting = later
                break
            found = later
        return self._emit(*found) if found else None

    def _emit(self, seconds: float, frame: av.VideoFrame) -> Frame:
        picture = upright(frame)
        self.description = f"{picture.shape[1]}×{picture.shape[0]}, {self._file.fps:.4g} fps"
        return Frame(picture, time.perf_counter(), seconds)
