"""Decoding a video file from any place in it, and telling when it is cut off."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import av

from teachcam.live.sources.base import FrameError, SourceError
from teachcam.live.sources.decoding import ANY_METADATA, main_track, pixel_aspect
from teachcam.live.sources.joined_flv import WithoutHeaders, later_headers, recording_start
from teachcam.live.sources.timeline import Timeline, is_joinable
from teachcam.pictures import MAX_PIXELS
from teachcam.pictures.finding import RAW_SUFFIXES

_OPTIONS = {
    "protocol_whitelist": "file",  # a playlist must not make FFmpeg fetch anything
    "merge_pmt_versions": "1",  # joined MPEG-TS recordings may number their tracks differently
}
_PHOTO_BRANDS = {"heic": ".heic", "heix": ".heic", "mif1": ".heic", "avif": ".avif"}  # FFmpeg gives one tile of these
_UNKNOWN_AVI_LENGTH = 2**30  # what a writer puts when it cannot go back to the header
_SLACK_SECONDS = 0.05
_MOST_REORDERED = 16  # frames, by H.264 and H.265


class _KeyFrame(NamedTuple):
    seconds: float
    byte: int
    shift: int  # of its timestamps


class _Joined(NamedTuple):
    """What FFmpeg gets wrong about a file whose timestamps jump."""

    seconds: float
    key_frames: list[_KeyFrame]


class VideoFile:
    def __init__(self, path: Path, threads: int = 1) -> None:
        """With several `threads`, `decoded` raises FrameError at any sign of damage, and may not give all before it."""
        self._path, self._threads = path, threads
        if path.suffix.lower() in RAW_SUFFIXES:  # FFmpeg would give its thumbnail
            raise SourceError(f"{path}: a camera's RAW file, which teachcam cannot read; export it as JPEG")
        self._opened = ExitStack()
        self._flv_headers = later_headers(path) if path.is_file() else []
        self._container = self._open(self._opened)
        stream = main_track(self._container)
        if suffix := _PHOTO_BRANDS.get(self._container.metadata.get("major_brand", "")):
            self.close()
            raise SourceError(f"{path}: a photo under another name; rename it to end in {suffix}")
        if not stream or not 0 < stream.codec_context.width * stream.codec_context.height <= MAX_PIXELS:
            self.close()
            raise SourceError(f"{path}: it holds no video that can be played")
        self._stream, self._index = stream, stream.index  # the stream cannot be asked once the file is closed
        if threads > 1:
            stream.thread_type, stream.thread_count = "AUTO", threads
        self._time_base = stream.time_base or 1
        self._start = float((stream.start_time or 0) * self._time_base)
        # A bare stream, such as a Raspberry Pi's .h264, has no timestamps to take an average of.
        rate = stream.codec_context.framerate if stream.start_time is None else stream.average_rate
        self.fps = float(rate or stream.average_rate or stream.guessed_rate or 30)
        self.frame_count = stream.frames or None
        self.pixel_aspect = pixel_aspect(stream)
        stated = stream.duration
        self._stated = float(stated * self._time_base) if stated else (self._container.duration or 0) / av.time_base
        self._is_joinable = is_joinable(self._container) or bool(self._flv_headers)

    def _open(self, opened: ExitStack) -> av.container.InputContainer:
        try:
            with ExitStack() as opening:
                source: Any = str(self._path.absolute())
                if self._flv_headers:
                    source = WithoutHeaders(opening.enter_context(self._path.open("rb")), self._flv_headers)
                container = opening.enter_context(av.open(source, "r", options=_OPTIONS, **ANY_METADATA))
                opened.push(opening.pop_all())
            return container
        except (av.InvalidDataError, av.EOFError):
            cause = "it is cut off, damaged or of another kind"
            raise SourceError(f"{self._path}: not a readable video; {cause}") from None
        except av.FFmpegError as error:
            raise SourceError(f"{self._path}: not a readable video ({error.strerror})") from None

    @property
    def seconds(self) -> float:
        return self._joined.seconds if self._joined else self._stated

    @cached_property
    def _joined(self) -> _Joined | None:
        """It reads through the file, without decoding, so it is left until a length or a seek is asked for."""
        if not self._is_joinable:
            return None
        key_frames, has_jumped = [], False
        with ExitStack() as opened, suppress(av.FFmpegError):  # decoding reports the damage
            container = self._open(opened)
            stream = container.streams[self._index]
            timeline = Timeline(stream, self.fps, self._is_joinable)
            for packet in container.demux(stream):
                timeline.place(packet)
                has_jumped |= timeline.shift != 0
                if packet.is_keyframe and packet.pts is not None and packet.pos is not None:
                    key_frames.append(_KeyFrame(self._seconds_at(packet.pts), packet.pos, timeline.shift))
        return _Joined(self._seconds_at(timeline.end), key_frames) if has_jumped and key_frames else None

    def _seconds_at(self, ticks: int) -> float:
        return float(ticks * self._time_base) - self._start

    def _seek(self, seconds: float) -> Timeline:
        if not self._joined:
            self._container.seek(int((seconds + self._start) / self._time_base), stream=self._stream)
            return Timeline(self._stream, self.fps, self._is_joinable)
        key_frames = self._joined.key_frames
        key_frame = key_frames[max(0, bisect_right(key_frames, seconds, key=lambda each: each.seconds) - 1)]
        if self._flv_headers:  # each recording gives its codec's settings only once, with its first frame
            self._container.seek(recording_start(self._flv_headers, key_frame.byte), unsupported_byte_offset=True)
            self._stream.decode(next(self._container.demux(self._stream)))
        self._container.seek(key_frame.byte, unsupported_byte_offset=True)
        return Timeline(self._stream, self.fps, self._is_joinable, key_frame.shift)

    def decoded(self, start: float | None = None) -> Iterator[tuple[float, av.VideoFrame]]:
        """Seconds and frame, from the beginning or from the key frame before `start`."""
        seconds, damage = -1 / self.fps, ""
        reached, longest_step, owed = 0.0, 1 / self.fps, 0
        try:
            timeline = Timeline(self._stream, self.fps, self._is_joinable) if start is None else self._seek(start)
            for packet in self._container.demux():  # of every stream, as the sound may outlast the pictures
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream.index != self._index:
                    continue
                timeline.place(packet)
                try:
                    frames = self._stream.decode(packet)
                except av.InvalidDataError:  # the frames after it may be fine
                    if self._threads > 1:
                        raise
                    damage = damage or f"damaged frames were skipped, from {max(seconds, 0):.1f} s on"
                    continue
                owed += bool(packet.size and not packet.is_discard) - len(frames)
                # Among the last frames of several threads, PyAV drops an error and all that follows it.
                if self._threads > 1 and owed > (self._threads + _MOST_REORDERED if packet.size else 0):
                    raise FrameError(f"{self._path}: some packets gave no frame")
                for frame in frames:
                    now = seconds + 1 / self.fps if frame.time is None else frame.time - self._start
                    seconds, longest_step = now, max(longest_step, now - seconds)
                    yield seconds, frame
        except av.FFmpegError as error:
            damage = f"damaged after {max(seconds, 0):.1f} s ({error.strerror})"
        # A file need not say how long its last frame stays.
        if start is None and (promised := self._promised_beyond(reached + longest_step + _SLACK_SECONDS)):
            damage = f"cut off after {max(seconds, 0):.1f} s of {promised:.1f} s"
        if damage:
            raise FrameError(f"{self._path}: {damage}")

    def _promised_beyond(self, reached: float) -> float:
        """The length that the header states, if the file ends before it, or else 0. Some kinds of file state none."""
        stream, promised = self._stream, 0.0
        match self._container.format.name.split(",")[0]:
            case "mov":  # its index is exact, where its times are not: an edit list can hide frames
                size = self._path.stat().st_size
                return self._stated if any(entry.pos + entry.size > size for entry in stream.index_entries) else 0
            case "avi" if stream.frames < _UNKNOWN_AVI_LENGTH:
                promised = float(stream.frames * self._time_base)
            case "matroska" | "flv" if stream.duration is None:  # otherwise FFmpeg has guessed it from the bit rate
                promised = self._stated
        return promised if promised > reached else 0

    def close(self) -> None:
        self._opened.close()
