"""H.264 in an MP4 that plays however its writer ends."""

import io
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np

from teachcam.boxes import Boxes
from teachcam.system.files import claim_free_path

TICKS = 90_000  # a second
KEY_FRAME_SECONDS = 1.0
# Fragments reach the disk as they are made. A clean close then turns them into an ordinary MP4.
_CRASH_SAFE = {"movflags": "hybrid_fragmented+frag_keyframe", "frag_duration": "400000", "flush_packets": "1"}
FIRST_WRITE_SECONDS = 0.5  # just over one fragment
_BT601 = 6  # what OpenCV converts to; untagged, players would assume BT.709 for 720p


class Encoded(NamedTuple):
    data: bytes
    seconds: float
    is_key: bool


class Encoder:
    """Each picture in gives one packet out. The first picture sets the size."""

    def __init__(self, first: np.ndarray) -> None:
        self.size = max(2, first.shape[1] // 2 * 2), max(2, first.shape[0] // 2 * 2)  # H.264 needs even sides
        self._template = av.open(io.BytesIO(), "w", format="mp4")  # never written to: files copy its stream's header
        options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23", "forced-idr": "1"}
        self.stream = self._template.add_stream("libx264", rate=30, options=options)
        codec = self.stream.codec_context
        codec.width, codec.height = self.size
        codec.pix_fmt, codec.colorspace, codec.thread_count = "yuv420p", _BT601, 1
        codec.time_base = self.stream.time_base = Fraction(1, TICKS)
        self._template.start_encoding()
        self._last_tick: int | None = None
        self._last_key = -np.inf

    def fit(self, picture: np.ndarray, boxes: Boxes) -> tuple[np.ndarray, Boxes]:
        """A picture of another size gets black bars, so that nothing is stretched."""
        (height, width), (across, down) = picture.shape[:2], self.size
        if 0 <= width - across <= 1 and 0 <= height - down <= 1:
            return picture[:down, :across], boxes.clipped(across, down)
        scale = min(across / width, down / height)
        left, top = (across - width * scale) / 2, (down - height * scale) / 2
        fitted = cv2.warpAffine(picture, np.array([[scale, 0, left], [0, scale, top]]), self.size)
        return fitted, boxes.scaled(scale, scale).shifted(left, top)

    def is_key_due(self, seconds: float) -> bool:
        return seconds - self._last_key >= KEY_FRAME_SECONDS

    def encode(self, fitted: np.ndarray, seconds: float) -> Encoded:
        tick = round(seconds * TICKS)
        self._last_tick = tick if self._last_tick is None else max(tick, self._last_tick + TICKS // 1000)
        planes: np.ndarray = cv2.cvtColor(fitted, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        frame.pts, frame.time_base = self._last_tick, Fraction(1, TICKS)
        if self.is_key_due(seconds):
            frame.pict_type, self._last_key = av.video.frame.PictureType.I, seconds
        (packet,) = self.stream.encode(frame)
        return Encoded(bytes(packet), self._last_tick / TICKS, packet.is_keyframe)

    def close(self) -> None:
        self._template.close()


class _Disk(io.FileIO):
    """After one failed write it ignores the rest. Finishing on a full disk would spoil the fragments that play."""

    error: OSError | None = None
    _whole_bytes = 0

    def check(self) -> None:
        """Call between fragments. Half a fragment is cut off, as it can make the whole file unreadable."""
        if self.error:
            with suppress(OSError):
                self.truncate(self._whole_bytes)
            raise self.error
        self._whole_bytes = self.tell()

    def write(self, data: Any, /) -> int:
        rest = whole = memoryview(data)
        try:
            while rest and self.error is None:
                rest = rest[super().write(rest) :]
        except OSError as error:
            error.filename = str(self.name)
            self.error = error
        return len(whole)


class Mp4File:
    """Its clock starts at the first packet, which must be a key frame.

    The file is made only once there is a fragment to put in it, so that a kill leaves none that cannot be played.
    """

    def __init__(
        self, path: Path, encoder: Encoder, on_created: Callable[[Path], object] = lambda _: None, comment: str = ""
    ) -> None:
        """Files that go with it take their names in `on_created`, as its own is certain only then."""
        self.path = path  # it gets a number, if that name has been taken by then
        self.seconds = 0.0
        self.size = 0  # of the packets, in bytes
        self._on_created, self._comment = on_created, comment
        self._template = encoder.stream
        self._start: float | None = None
        self._unwritten: deque[av.Packet] = deque()
        self._disk: _Disk | None = None

    def write(self, encoded: Encoded) -> None:
        is_first = self._start is None
        self._start = encoded.seconds if self._start is None else self._start
        earlier, self.seconds = self.seconds, encoded.seconds - self._start
        packet = av.Packet(encoded.data)
        packet.time_base, packet.is_keyframe = Fraction(1, TICKS), encoded.is_key
        packet.pts = packet.dts = round(self.seconds * TICKS)
        packet.duration = TICKS // 30 if is_first else round(min(self.seconds - earlier, 0.1) * TICKS)
        self._unwritten.append(packet)
        self.size += len(encoded.data)
        if self.seconds >= FIRST_WRITE_SECONDS:
            self._flush()

    def close(self) -> None:
        try:
            self._flush()
        finally:
            if self._disk:
                try:
                    with self._disk:
                        self._container.close()
                        self._disk.check()
                finally:
                    if self.path.is_file() and not self.path.stat().st_size:  # the disk was full
                        self.path.unlink()

    def _flush(self) -> None:
        while self._unwritten:
            disk = self._disk or self._create()
            packet = self._unwritten.popleft()
            packet.stream = self._stream
            self._container.mux(packet)
            disk.check()

    def _create(self) -> _Disk:
        self.path = claim_free_path(self.path)
        self._disk = _Disk(self.path, "w")
        self._container = av.open(self._disk, "w", format="mp4", options=_CRASH_SAFE)
        self._stream = self._container.add_stream_from_template(self._template, opaque=True)
        if self._comment:
            self._container.metadata["comment"] = self._comment
        self._on_created(self.path)
        return self._disk
