"""A clip for each time that a class is in view or an event happens, with the seconds before and after."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from teachcam.boxes import Boxes
from teachcam.dataset.class_match import class_key
from teachcam.drawing import annotated
from teachcam.errors import UserError
from teachcam.live.events import Event
from teachcam.live.frames import NO_FRAME, Result
from teachcam.live.outputs.base import Output, Tap
from teachcam.live.outputs.clip_space import ClipSpace
from teachcam.live.outputs.mp4 import KEY_FRAME_SECONDS, Encoded, Encoder, Mp4File
from teachcam.live.outputs.snapshots import new_video_path
from teachcam.pictures import encode_jpeg, shrink
from teachcam.system.failures import describe
from teachcam.system.files import write_new

MAX_BUFFER_BYTES = 64_000_000
THUMBNAIL_SIDE = 320
RETRY_SECONDS = 5.0  # after the disk has failed or filled


@dataclass(frozen=True)
class Trigger:
    classes: frozenset[str] = frozenset()  # empty for any
    before: float = 3.0
    after: float = 3.0
    kinds: frozenset[str] = frozenset()  # of events. With none, a clip runs for as long as the class is in view.


class ClipRecorder(Output):
    """It encodes all the time, so the seconds before an event take little memory and leave no backlog.

    Encoding costs more than all else, so of a scene that stands still it takes one frame a second, which players hold.
    """

    def __init__(
        self,
        folder: Path,
        trigger: Trigger,
        on_saved: Callable[[Path], None],
        *,
        annotate: bool = True,
        is_live: bool = True,
        limit_gb: float = 0.0,
    ) -> None:
        """Unless it `is_live`, time passes only with the frames, and a full disk is not waited out.

        Beyond `limit_gb`, the folder's oldest clips are deleted. Zero is no limit. Once it has a `destination`, only
        rules start its clips.
        """
        super().__init__("clip recorder", Tap.FRAMES_WITH_BOXES)
        self._folder, self._trigger, self._on_saved, self._annotate = folder, trigger, on_saved, annotate
        self._is_live = is_live
        self._space = ClipSpace(folder, limit_gb)
        self._cause = ""  # of the last fault
        self._missed = ""  # and of the last that cost a clip
        self._thumbnail = b""
        self._resumes = -math.inf
        self._wanted = set(map(class_key, trigger.classes))
        self._encoder: Encoder | None = None
        self._size: tuple[int, ...] = ()
        self._recent: deque[list[Encoded]] = deque()  # each run starts with a key frame
        self._recent_bytes = 0
        self._clip: Mp4File | None = None
        self._last_sighting = 0.0
        self._last: Result | None = None
        self._last_time = 0.0  # as events tell it
        self._untold: tuple[Event, ...] = ()  # those of a frame that was dropped

    @property
    def is_recording(self) -> bool:
        return self._clip is not None

    def offer(self, result: Result) -> None:
        events, dropped = tuple(filter(self._is_wanted, self._untold + result.events)), self.dropped
        super().offer(replace(result, events=events))
        self._untold = events[-1:] if self.dropped > dropped else ()

    def offer_events(self, result: Result) -> None:
        if result.frame is not NO_FRAME and any(map(self._is_wanted, result.events)):
            self.offer(result)

    def handle(self, result: Result) -> None:
        if self.destination or self._trigger.kinds:
            is_sighted = any(map(self._is_wanted, result.events))
        else:
            is_sighted = any(map(self._is_wanted_class, result.boxes.labels))
        now = result.frame.captured
        if is_sighted:
            self._last_sighting = now
        starts_or_ends = self._is_over(now) if self._clip else is_sighted
        if starts_or_ends or not self._adds_nothing(result):
            self._take(result, now, is_sighted)

    def idle(self) -> None:
        if self._is_live and self._clip and self._last:
            self._take(self._last, time.perf_counter(), is_sighted=False)

    def finish(self) -> None:
        try:
            self._end_clip()
        finally:
            self._drop_encoder()
        if self._missed:
            raise UserError(f"Some clips were cut short or not saved. {self._missed}")

    def _is_wanted(self, event: Event) -> bool:
        if self.destination:
            return bool(self.actions_in(event))
        return event.event in self._trigger.kinds and (not event.label or self._is_wanted_class(event.label))

    def _is_wanted_class(self, label: str) -> bool:
        return not self._wanted or class_key(label) in self._wanted

    def _is_over(self, now: float) -> bool:
        return now - self._last_sighting > self._trigger.after

    def _adds_nothing(self, result: Result) -> bool:
        if not (result.is_still and self._last and self._encoder) or self._encoder.is_key_due(result.frame.captured):
            return False
        return sorted(result.boxes.labels) == sorted(self._last.boxes.labels)

    def _take(self, result: Result, now: float, is_sighted: bool) -> None:
        self._last, self._last_time = result, result.frame.time + now - result.frame.captured
        if not self._clip and self._size != result.frame.size:
            self._drop_encoder()
        if self._encoder is None:
            self._encoder, self._size = Encoder(result.frame.picture), result.frame.size
        picture, boxes = self._encoder.fit(*result.as_shown())
        encoded = self._encoder.encode(annotated(picture, boxes) if self._annotate else picture, now)
        self._remember(encoded)
        if now >= self._resumes:
            try:
                self._save(encoded, self._encoder, now, (picture, boxes) if is_sighted else None)
            except (OSError, UserError) as error:
                if not self._is_live:
                    raise
                self._pause(describe(error), now)
        if is_sighted and self.fault:
            self._missed = self._cause

    def _save(self, encoded: Encoded, encoder: Encoder, now: float, sighting: tuple[np.ndarray, Boxes] | None) -> None:
        is_starting = sighting and not self._clip
        if is_starting or (encoded.is_key and (self._clip or self._is_live)):  # the user is told before one is missed
            self._space.require_room(to_resume=bool(self.fault))
            self.fault = ""
        if self._clip and encoded.is_key and self._space.is_long(self._clip.size):
            self._end_clip()
            self._start_clip(encoder, [encoded])
        elif self._clip:
            self._clip.write(encoded)
        elif sighting:
            self._thumbnail = encode_jpeg(shrink(annotated(*sighting), THUMBNAIL_SIDE), 85)
            self._start_clip(encoder, [packet for run in self._recent for packet in run])
        if self._is_over(now):
            self._end_clip()

    def _start_clip(self, encoder: Encoder, packets: list[Encoded]) -> None:
        path, thumbnail = new_video_path(self._folder, "clip"), self._thumbnail
        self._clip = Mp4File(path, encoder, lambda video: write_new(video.with_suffix(".jpg"), thumbnail))
        for packet in packets:
            self._clip.write(packet)

    def _pause(self, cause: str, now: float) -> None:
        self._cause, self._resumes = cause, now + RETRY_SECONDS
        if self._clip:
            self._missed = cause
        with suppress(OSError):  # what it has written still plays
            self._end_clip()
        self.fault = f"Clips have stopped, and will start again by themselves. {cause.rstrip('.')}."

    def _remember(self, encoded: Encoded) -> None:
        if encoded.is_key:
            self._recent.append([])
        self._recent[-1].append(encoded)
        self._recent_bytes += len(encoded.data)
        oldest_needed = encoded.seconds - self._trigger.before
        while len(self._recent) > 1 and (
            self._recent[1][0].seconds <= oldest_needed
            or self._recent[0][-1].seconds < oldest_needed - KEY_FRAME_SECONDS  # from before a gap
            or self._recent_bytes > MAX_BUFFER_BYTES
        ):
            self._recent_bytes -= sum(len(packet.data) for packet in self._recent.popleft())

    def _end_clip(self) -> None:
        if self._clip:
            file, self._clip = self._clip, None
            file.close()
            self._on_saved(file.path)
            self.on_file(file.path, self._last_time - file.seconds, self._last_time)
            self._space.delete_beyond_limit()

    def _drop_encoder(self) -> None:
        if self._encoder:
            self._encoder.close()
        self._encoder, self._recent_bytes = None, 0
        self._recent.clear()
