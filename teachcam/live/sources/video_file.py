"""Decoding a video file into pictures as a player would show them, and telling when it is cut off."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from teachcam.live.sources.base import FrameError, SourceError
from teachcam.pictures import MAX_PIXELS
from teachcam.pictures.finding import RAW_SUFFIXES
from teachcam.pictures.tones import HLG, PQ, tone_mapped

# For `av.open`. Before PyAV 19 a title that is not UTF-8 raises; from 19 on, the argument does.
ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_PHOTO_BRANDS = {"heic": ".heic", "heix": ".heic", "mif1": ".heic", "avif": ".avif"}  # FFmpeg gives one tile of these
_MAX_PIXEL_ASPECT = 8
_UNKNOWN_AVI_LENGTH = 2**30  # what a writer puts when it cannot go back to the header
_SLACK_SECONDS = 0.05


def upright(frame: av.VideoFrame, pixel_aspect: float = 1) -> np.ndarray:
    """With square pixels and ordinary tones. A phone stores its video sideways, with a flag for how to turn it."""
    picture: np.ndarray = frame.to_ndarray(format="bgr24", width=max(1, round(frame.width * pixel_aspect)))
    if frame.color_trc in (PQ, HLG):
        picture = tone_mapped(picture, frame.color_trc)
    return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))


def pixel_aspect(stream: av.VideoStream) -> float:
    """A pixel's width over its height, which is not 1 on DVDs, camcorders and CCTV recorders."""
    aspect = float(stream.sample_aspect_ratio or 1)
    return aspect if 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT else 1


class VideoFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        if path.suffix.lower() in RAW_SUFFIXES:  # FFmpeg would give its thumbnail
            raise SourceError(f"{path}: a camera's RAW file, which teachcam cannot read; export it as JPEG")
        try:
            # A playlist must not make FFmpeg fetch anything.
            self._container = av.open(str(path.absolute()), "r", options={"protocol_whitelist": "file"}, **ANY_METADATA)
        except (av.InvalidDataError, av.EOFError):
            raise SourceError(f"{path}: not a readable video; it is cut off, damaged or of another kind") from None
        except av.FFmpegError as error:
            raise SourceError(f"{path}: not a readable video ({error.strerror})") from None
        if refusal := self._refusal():
            self.close()
            raise SourceError(f"{path}: {refusal}")
        self._stream = stream = self._container.streams.video[0]
        self._time_base = stream.time_base or 1
        self._start = float((stream.start_time or 0) * self._time_base)
        # A bare stream, such as a Raspberry Pi's .h264, has no timestamps to take an average of.
        rate = stream.codec_context.framerate if stream.start_time is None else stream.average_rate
        self.fps = float(rate or stream.average_rate or stream.guessed_rate or 30)
        self.frame_count = stream.frames or None
        self.pixel_aspect = pixel_aspect(stream)
        stated = stream.duration
        self.seconds = float(stated * self._time_base) if stated else (self._container.duration or 0) / av.time_base

    def _refusal(self) -> str:
        if suffix := _PHOTO_BRANDS.get(self._container.metadata.get("major_brand", "")):
            return f"a photo under another name; rename it to end in {suffix}"
        streams = self._container.streams.video
        codec = streams[0].codec_context if streams else None
        if not codec or not 0 < codec.width * codec.height <= MAX_PIXELS:
            return "it holds no video that can be played"
        return ""

    def decoded(self, start: float | None = None) -> Iterator[tuple[float, av.VideoFrame]]:
        """Seconds and frame, from the beginning or from the key frame before `start`."""
        seconds, damage = -1 / self.fps, ""
        reached, longest_step = 0.0, 1 / self.fps
        try:
            if start is not None:
                self._container.seek(int((start + self._start) / self._time_base), stream=self._stream)
            for packet in self._container.demux():  # of every stream, as the sound may outlast the pictures
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream.index != self._stream.index:
                    continue
                try:
                    frames = self._stream.decode(packet)
                except av.InvalidDataError:  # the frames after it may be fine
                    damage = damage or f"damaged frames were skipped, from {max(seconds, 0):.1f} s on"
                    continue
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
                size = self._container.size
                return self.seconds if any(entry.pos + entry.size > size for entry in stream.index_entries) else 0
            case "avi" if stream.frames < _UNKNOWN_AVI_LENGTH:
                promised = float(stream.frames * self._time_base)
            case "matroska" | "flv" if stream.duration is None:  # otherwise FFmpeg has guessed it from the bit rate
                promised = self.seconds
        return promised if promised > reached else 0

    def close(self) -> None:
        self._container.close()
