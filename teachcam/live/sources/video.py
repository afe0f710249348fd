"""A video file as a source, or frame by frame."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import av

from teachcam.live.frames import Frame
from teachcam.live.sources.base import FrameError, Recorded, SourceError
from teachcam.live.sources.decoding import upright
from teachcam.live.sources.video_file import VideoFile
from teachcam.system.processes import usable_cores

MAX_LAG = 0.25  # seconds behind, beyond which playing carries on from where it is
MAX_DECODING_THREADS = 8  # each holds a frame
_EPSILON = 1e-4


def read_video(path: Path) -> Generator[Frame, None, None]:
    """Every frame, as fast as it decodes. `captured` is the video's own clock.

    A file that is damaged or cut off gives the frames that it has, and then raises a UserError that says so.
    """
    given = 0
    with suppress(FrameError):
        for frame in _frames(path, min(usable_cores() + 1, MAX_DECODING_THREADS)):
            given += 1
            yield frame
        if not given:
            raise SourceError(f"{path}: it holds no frames")
        return
    yield from _frames(path, 1, given)  # only one thread saves every frame around the damage, and says where that is


def _frames(path: Path, threads: int, first: int = 0) -> Iterator[Frame]:
    with closing(VideoFile(path, threads)) as video:
        for seconds, frame in islice(video.decoded(), first, None):
            yield Frame(upright(frame, video.pixel_aspect), seconds, seconds)


class Video(Recorded):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.name = path.name
        self.path = path
        self._waiting: tuple[float, av.VideoFrame] | None = None  # decoded, and not yet due
        self._clock_offset: float | None = None

    @property
    def key(self) -> str:
        return str(self.path.resolve())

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
        picture = upright(frame, self._file.pixel_aspect)
        self.description = f"{picture.shape[1]}×{picture.shape[0]}, {self._file.fps:.4g} fps"
        return Frame(picture, time.perf_counter(), seconds)
