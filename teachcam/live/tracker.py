"""Steady boxes with lasting ids.

As in ByteTrack, a weak detection may continue a track but never start one.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

from teachcam.boxes import Box, Boxes

WEAK_SHARE = 0.5  # of the threshold: the detector is run down to this
BRIDGED_FRAMES = 5  # a box is drawn on through this many missed frames,
BRIDGED_SECONDS = 0.4  # and for no longer than this
FORGOTTEN_SECONDS = 1.0
WEAK_SECONDS = 0.7  # how long weak detections alone keep a box on show
JITTER = 0.06  # of a box's size. Smaller moves are smoothed, and larger ones followed at once.
MAX_COST = 1.5


@dataclass(eq=False)
class _Track:
    label: str
    edges: np.ndarray
    score: float
    seen: float
    seen_strongly: float
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    hits: int = 1
    misses: int = 0
    id: int | None = None  # given once it is confirmed

    @property
    def is_in_doubt(self) -> bool:
        is_fading = 0 < self.seen - self.seen_strongly <= WEAK_SECONDS + FORGOTTEN_SECONDS
        return self.hits == 1 or self.misses > 0 or is_fading

    def predicted(self, now: float) -> np.ndarray:
        return self.edges + np.tile(self.velocity, 2) * min(now - self.seen, BRIDGED_SECONDS)

    def follow(self, edges: np.ndarray, score: float, now: float) -> None:
        expected = self.predicted(now)
        surprise = np.abs(edges - expected).max() / (edges[2:] - edges[:2]).mean()
        smoothed = expected + (edges - expected) * np.clip(surprise / JITTER, 0.4, 1)
        moved = (smoothed - self.edges).reshape(2, 2).mean(axis=0) / max(now - self.seen, 1e-3)
        self.velocity += (moved - self.velocity) * (1 if self.hits == 1 else 0.5)
        self.edges, self.seen, self.misses = smoothed, now, 0
        self.score += 0.5 * (score - self.score)
        self.hits += 1


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._ids = itertools.count(1)
        self._last_time: float | None = None

    @property
    def ids(self) -> set[int]:
        """Of the objects that it still knows, on show or not."""
        return {track.id for track in self._tracks if track.id}

    @property
    def is_settled(self) -> bool:
        """Whether no track is about to be confirmed, hidden or dropped. Only new detections may decide those."""
        return not any(track.is_in_doubt for track in self._tracks)

    def reset(self) -> None:
        self._tracks, self._last_time = [], None

    def keep_only(self, labels: set[str]) -> None:
        """The other tracks keep their ids, so that hiding one class counts no other twice."""
        self._tracks = [track for track in self._tracks if track.label in labels]

    def update(self, found: Boxes, now: float, conf: float | np.ndarray, size: tuple[int, int]) -> Boxes:
        """`found` goes down to WEAK_SHARE of `conf`, which may differ for each box. `now` is in seconds."""
        if self._last_time is not None and not 0 <= now - self._last_time <= FORGOTTEN_SECONDS:
            self.reset()
        is_first_frame, self._last_time = self._last_time is None, now
        for track in self._tracks:
            track.misses += 1

        strong = found[found.scores > conf]
        unclaimed = self._match(strong, now, MAX_COST, is_strong=True)
        self._match(found[found.scores <= conf], now, MAX_COST / 2, is_strong=False)
        self._tracks = [t for t in self._tracks if (t.id or not t.misses) and now - t.seen <= FORGOTTEN_SECONDS]
        self._tracks += [_Track(box.label, np.array(box.xyxy), box.score, now, now) for box in unclaimed]

        shown = []
        for track in sorted(self._tracks, key=lambda track: -track.score):
            if track.id is None and (track.hits > 1 or is_first_frame):  # a box in one frame alone is flicker
                track.id = next(self._ids)
            is_recent = track.misses <= BRIDGED_FRAMES and now - track.seen <= BRIDGED_SECONDS
            if track.id and is_recent and now - track.seen_strongly <= WEAK_SECONDS:
                shown.append(Box(track.label, tuple(track.predicted(now)), track.score, track.id))
        boxes = Boxes.of(shown, found.names).clipped(*size)
        return boxes[boxes.sizes.min(axis=1) > 1]

    def _match(self, found: Boxes, now: float, max_cost: float, is_strong: bool) -> list[Box]:
        """Pair the closest first, and return the detections left over.

        Distance is used and not overlap, as a small, fast object does not overlap its last box.
        """
        tracks, boxes = [track for track in self._tracks if track.misses], dict(enumerate(found))
        if not (tracks and boxes):
            return list(boxes.values())
        expected = np.array([track.predicted(now) for track in tracks])[:, None]
        sizes = np.maximum(expected[..., 2:] - expected[..., :2], 1)
        shifts = (found.xyxy - expected).reshape(len(tracks), -1, 2, 2).mean(axis=2)
        costs = np.linalg.norm(shifts / sizes, axis=2) + np.abs(np.log(np.maximum(found.sizes, 1) / sizes)).mean(axis=2)
        costs[np.array([track.label for track in tracks])[:, None] != np.array(found.labels)] = np.inf
        for row, column in sorted(np.argwhere(costs < max_cost).tolist(), key=lambda pair: costs[tuple(pair)]):
            if tracks[row].misses and column in boxes:
                tracks[row].follow(found.xyxy[column].astype(float), boxes.pop(column).score, now)
                if is_strong:
                    tracks[row].seen_strongly = now
        return list(boxes.values())
