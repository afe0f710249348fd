"""A network camera. Its URL may hold a password, so neither it nor a library's own messages are ever shown."""

import math
import ssl
import time
import zlib
from contextlib import ExitStack
from http import HTTPStatus
from http.client import responses
from urllib.error import HTTPError

import av

from teachcam.live.frames import Frame
from teachcam.live.sources import hls
from teachcam.live.sources.base import FrameError, LoginError, Need, Remote, SourceError
from teachcam.live.sources.decoding import deferred, upright
from teachcam.live.sources.feeds import Feed, container_feed, web_feed
from teachcam.live.sources.rtsp import open_with_ffmpeg
from teachcam.live.sources.web import NETWORK_ERRORS, WebClient
from teachcam.system.addresses import Address

_FAULTS = (av.FFmpegError, *NETWORK_ERRORS)
_TIMEOUTS = (av.ExitError, TimeoutError)
_END_SLACK_SECONDS = 1  # the sound may outlast the pictures


class Stream(Remote):
    def __init__(self, url: str, trust_certificate: bool = False) -> None:
        super().__init__(Address.parse(url), trust_certificate)
        self._opened = ExitStack()
        self._client: WebClient | None = None
        self._was_silent = False
        self._is_used_up = False  # the connection, so playing again takes a new one
        self._played_until = -math.inf  # by the stream's own clock

    @property
    def key(self) -> str:
        """The path tells one recorder's cameras apart. It may hold a password, which 16 bits cannot give away."""
        return f"{self.name} {zlib.crc32(self.address.tail.partition('/')[2].encode()) & 0xFFFF:04x}"

    def open(self) -> None:
        self.certificate_refused = False
        try:
            with ExitStack() as opened:
                self._feed = self._connect(opened)
                self._opened = opened.pop_all()
        except _FAULTS as error:
            raise self._why_not_opened(self._cause_of(error)) from None
        self._clock_offset: float | None = None
        self.is_finite = bool(self._feed.file or self._feed.seconds)
        super().open()

    def read(self) -> Frame | None:
        if self.ended:
            self.stopping.wait(0.02)
            return None
        if self._is_used_up:
            self.close()
            self._is_used_up, self._played_until = False, -math.inf
            return None
        try:
            packet = next(self._feed.packets)
        except (StopIteration, *_FAULTS) as error:
            if isinstance(self._cause_of(error), StopIteration) and self._has_played_all():
                self.ended = self._is_used_up = True
                return None
            if isinstance(self._cause_of(error), _TIMEOUTS):
                raise SourceError(f"{self.name} has stalled: it sends no pictures.") from None
            raise SourceError(f"The connection to {self.name} dropped.") from None
        self._was_silent = False
        try:
            frames = self._feed.decoder.decode(packet)
        except av.FFmpegError:
            raise FrameError(f"{self.name} sent a damaged frame, which was skipped.") from None
        if not frames:
            return None
        frame = frames[-1]
        if frame.time is not None and self._feed.is_stored:
            if self._is_repeat(frame.time):
                return None
            self._wait_for(frame.time)
        if self._skips_frame():
            return None
        self.description = f"{frame.width}×{frame.height}"
        content = upright if self.need is Need.PICTURES else deferred
        return Frame(content(frame, self._feed.pixel_aspect), time.perf_counter())

    def close(self) -> None:
        self._opened.close()
        super().close()

    def _connect(self, opened: ExitStack) -> Feed:
        if self.address.scheme in ("http", "https"):
            self._client = WebClient(self.address, self.trust_certificate, self.stopping)
            return web_feed(self._client, self.address, opened)
        # Some cameras agree to TCP and then send nothing, so after a silent session the other transport is tried.
        prefer_udp, self._was_silent = self._was_silent, False
        container = open_with_ffmpeg(self.address, self.trust_certificate, prefer_udp)
        self._was_silent = not prefer_udp
        return container_feed(container, self.address, opened)

    def _cause_of(self, error: Exception) -> Exception:
        return (self._client and self._client.fault) or error

    def _why_not_opened(self, error: Exception) -> SourceError:
        status = error.code if isinstance(error, HTTPError) else None
        if isinstance(error, _TIMEOUTS):
            return SourceError(f"{self.name} does not answer.")
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) or isinstance(
            error, av.HTTPUnauthorizedError | av.HTTPForbiddenError
        ):
            return LoginError(f"{self.name} refused the user name or password.")
        if isinstance(error, ssl.SSLCertVerificationError):
            self.certificate_refused = True
            fault = (getattr(error, "verify_message", "") or "the system refuses it").rstrip(".")
            advice = 'If it is your own camera, press "Trust this camera" in the window, or add --trust-certificate.'
            return SourceError(f"The certificate of {self.name} is not trusted ({fault}). {advice}")
        if status:
            return SourceError(
                f"{self.name} cannot be opened: it answers {status} {responses.get(status, '')}".rstrip() + "."
            )
        cause = getattr(error, "strerror", None) or "it hung up, or its answer is not understood"
        return SourceError(f"{self.name} cannot be opened: {cause}.")

    def _has_played_all(self) -> bool:
        if self._feed.file:
            return not self._feed.file.is_cut_off
        return 0 < self._feed.seconds <= self._played_until + _END_SLACK_SECONDS

    def _is_repeat(self, seconds: float) -> bool:
        """What passed in the seconds before a reconnection must not be counted twice."""
        is_starting = self._clock_offset is None
        how_far_back = math.inf if self.is_finite else hls.PATIENCE if self._feed.may_repeat else 0
        return is_starting and 0 <= self._played_until - seconds < how_far_back

    def _wait_for(self, seconds: float) -> None:
        self._played_until = seconds
        if self._clock_offset is None or abs(self._clock_offset + seconds - time.perf_counter()) > 1:
            self._clock_offset = time.perf_counter() - seconds
        self.stopping.wait(self._clock_offset + seconds - time.perf_counter())
