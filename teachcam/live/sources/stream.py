"""A network camera. Its URL may hold a password, so neither it nor FFmpeg's own messages are ever shown."""

import time

import av

from teachcam.live.frames import Frame
from teachcam.live.sources.base import FrameError, LoginError, Source, SourceError, without_password
from teachcam.live.sources.video import upright

OPEN_TIMEOUT, READ_TIMEOUT = 4.0, 2.0
_OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "200000", "fpsprobesize": "0"}


class Stream(Source):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.name = without_password(url)
        self._url = url

    def open(self) -> None:
        try:
            self._container = av.open(self._url, options=_OPTIONS, timeout=(OPEN_TIMEOUT, READ_TIMEOUT))
        except (av.ExitError, av.error.TimeoutError):
            raise SourceError(f"{self.name} does not answer.") from None
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            raise LoginError(f"{self.name} refused the user name or password.") from None
        except av.FFmpegError as error:
            raise SourceError(f"{self.name} cannot be opened: {error.strerror}.") from None
        super().open()
        if not self._container.streams.video:
            self.close()
            raise SourceError(f"{self.name} sends no video.")
        self._packets = self._container.demux(video=0)
        self._clock_offset: float | None = None

    def read(self) -> Frame | None:
        try:
            packet = next(self._packets)
        except (av.ExitError, av.error.TimeoutError):
            raise SourceError(f"{self.name} has stalled: it sends no pictures.") from None
        except (StopIteration, av.FFmpegError):
            raise SourceError(f"The connection to {self.name} dropped.") from None
        try:
            frames = [frame for frame in packet.decode() if isinstance(frame, av.VideoFrame)]
        except av.FFmpegError:
            raise FrameError(f"{self.name} sent a damaged frame, which was skipped.") from None
        if not frames:
            return None
        frame = frames[-1]
        if frame.time is not None and (self._container.duration or self._container.format.name == "hls"):
            self._wait_for(frame.time)
        self.description = f"{frame.width}×{frame.height}"
        return Frame(upright(frame), time.perf_counter())

    def _wait_for(self, seconds: float) -> None:
        """A file behind a URL arrives faster than it plays."""
        if self._clock_offset is None or abs(self._clock_offset + seconds - time.perf_counter()) > 1:
            self._clock_offset = time.perf_counter() - seconds
        self.stopping.wait(self._clock_offset + seconds - time.perf_counter())

    def close(self) -> None:
        if self.is_open:
            self._container.close()
        super().close()
