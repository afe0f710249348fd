"""How much time lies between two frames. Stamps mislead where frames come in bunches, or stop for a while."""

import statistics
from collections import deque
from typing import NamedTuple

from teachcam.live.frames import Frame

MAX_WATCHED_SECONDS = 0.35  # for one frame, as a time with no pictures does not show that anything has gone
GAP_SECONDS = 1.0  # a longer wait says nothing of the frame rate
BUNCHED_SHARE = 0.4  # of the mean interval. Frames come in bunches if a quarter of the intervals are shorter.


class Tick(NamedTuple):
    watched: float  # seconds
    held: float  # the further seconds for which a video showed the frame before
    steps: tuple[float, ...]  # how many frame periods may have passed, the likeliest first


class FrameClock:
    def __init__(self, first: Frame) -> None:
        self.now, self._number = first.clock, first.number
        self._intervals: deque[float] = deque(maxlen=32)
        self._lateness = 0.0  # in periods: a frame that was stamped late shortens the next interval

    def tick(self, frame: Frame) -> Tick:
        seconds, frames = frame.clock - self.now, max(1, frame.number - self._number)
        self.now, self._number = frame.clock, frame.number
        if seconds <= GAP_SECONDS:
            self._intervals.extend([seconds / frames] * min(frames, 8))
        intervals = sorted(self._intervals) or [seconds / frames]
        mean = statistics.fmean(intervals)
        is_bunched = intervals[len(intervals) // 4] < BUNCHED_SHARE * mean
        stamped = seconds / max(mean if is_bunched else statistics.median_low(intervals), 1e-6)
        likeliest = frames if is_bunched or seconds > GAP_SECONDS else max(frames, round(stamped + self._lateness))
        self._lateness = min(max((self._lateness + stamped - likeliest) * 0.6, -0.3), 0.3)
        # Frames may be dropped or repeated with no trace in the stamps. A belt that stops looks the same.
        steps = likeliest, max(stamped, 0.7), frames, frames + 1, frames + 2, frames / 2, 0
        watched = min(seconds, MAX_WATCHED_SECONDS)
        return Tick(watched, 0 if frame.position is None else seconds - watched, tuple(dict.fromkeys(steps)))
