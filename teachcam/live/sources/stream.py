"""A network camera. Its URL may hold a password, so neither it nor FFmpeg's own messages are ever shown."""

import time
import zlib

import av

from teachcam.live.frames import Frame
from teachcam.live.sources.base import FrameError, LoginError, Remote, SourceError, without_password
from teachcam.live.sources.certificates import certificate_fault, tls_options
from teachcam.live.sources.decoding import ANY_METADATA, pixel_aspect, upright

OPEN_TIMEOUT, READ_TIMEOUT = 4.0, 2.0
_OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "200000", "fpsprobesize": "0"}


class Stream(Remote):
    def __init__(self, url: str, trust_certificate: bool = False) -> None:
        super().__init__(trust_certificate)
        self.name = without_password(url)
        self._url = url

    @property
    def key(self) -> str:
        """The path tells one recorder's cameras apart. It may hold a password, which 16 bits cannot give away."""
        path = self._url.partition("://")[2].rpartition("@")[2].partition("/")[2]
        return f"{self.name} {zlib.crc32(path.encode(errors='replace')) & 0xFFFF:04x}"

    def open(self) -> None:
        options = _OPTIONS | tls_options(self.trust_certificate)
        try:
            self._container = av.open(self._url, options=options, timeout=(OPEN_TIMEOUT, READ_TIMEOUT), **ANY_METADATA)
        except (av.ExitError, av.error.TimeoutError):
            raise SourceError(f"{self.name} does not answer.") from None
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            raise LoginError(f"{self.name} refused the user name or password.") from None
        except av.FFmpegError as error:
            raise self._why_not_opened(error) from None
        self.certificate_refused = False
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
        if self._skips_frame():
            return None
        self.description = f"{frame.width}×{frame.height}"
        return Frame(upright(frame, pixel_aspect(self._container.streams.video[0])), time.perf_counter())

    def _why_not_opened(self, error: av.FFmpegError) -> SourceError:
        fault = "" if self.trust_certificate else certificate_fault(self._url, READ_TIMEOUT)
        self.certificate_refused = bool(fault)
        if fault:
            advice = 'If it is your own camera, press "Trust this camera" in the window, or add --trust-certificate.'
            return SourceError(f"The certificate of {self.name} is not trusted ({fault}). {advice}")
        message = f"{self.name} cannot be opened: {error.strerror}."
        if isinstance(error, av.InvalidDataError) and self._url.startswith("https") and ".m3u8" in self._url:
            message += " FFmpeg may have refused the certificate for the playlist's parts: see Platforms in the manual."
        return SourceError(message)

    def _wait_for(self, seconds: float) -> None:
        """A file behind a URL arrives faster than it plays."""
        if self._clock_offset is None or abs(self._clock_offset + seconds - time.perf_counter()) > 1:
            self._clock_offset = time.perf_counter() - seconds
        self.stopping.wait(self._clock_offset + seconds - time.perf_counter())

    def close(self) -> None:
        if self.is_open:
            self._container.close()
        super().close()
