"""What is known of each tracked object, and how a new sighting changes that."""

from dataclasses import dataclass
from typing import Self

import numpy as np

JITTER = 0.06  # of a box's size. Smaller moves are smoothed, and larger ones followed at once.
VELOCITY_GAIN = 0.35
MIN_SPEED = 0.1  # of a box's size a step, for a track to count as moving
SHRINKING_SECONDS = 2.0  # slow, as a box that shrinks may only be passing behind something
MAX_LEAD = 10  # frames that a rival class has to make up
BORDER = 2  # pixels from the picture's edge, within which a box is taken to be cut off
NO_CLASS = -1
UNNAMED = 2**30  # the id of every track that is confirmed, but not yet judged


@dataclass(eq=False)
class Tracks:
    """Parallel arrays with a row for each track. Lengths are in pixels, and a step is one frame period."""

    edges: np.ndarray  # xyxy when last seen
    whole_sizes: np.ndarray  # with any part that is hidden
    origins: np.ndarray  # the centre when first seen
    velocities: np.ndarray  # a step
    wobbles: np.ndarray  # how far off its course it has lately been, in its own size
    scores: np.ndarray  # smoothed, of the sightings that passed the threshold
    classes: np.ndarray  # as first seen, or NO_CLASS until it is judged
    tickets: np.ndarray  # by which the unjudged are known. 0 for the others.
    rivals: np.ndarray  # the other class that the model last took it for
    leads: np.ndarray  # of the class over its rival, in frames
    ids: np.ndarray  # 0 until it is confirmed
    hits: np.ndarray
    misses: np.ndarray
    steps_unseen: np.ndarray
    seconds_unseen: np.ndarray
    seconds_weak: np.ndarray  # since it last passed the threshold
    seconds_as_rival: np.ndarray

    @classmethod
    def starting_at(cls, edges: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> Self:
        count = len(edges)
        return cls(
            edges=edges,
            whole_sizes=sizes_of(edges),
            origins=centres_of(edges),
            velocities=np.zeros((count, 2), np.float32),
            wobbles=np.zeros(count, np.float32),
            scores=scores,
            classes=classes,
            tickets=np.zeros(count, int),
            rivals=np.full(count, NO_CLASS),
            leads=np.ones(count, int),
            ids=np.zeros(count, int),
            hits=np.ones(count, int),
            misses=np.zeros(count, int),
            steps_unseen=np.zeros(count, np.float32),
            seconds_unseen=np.zeros(count),
            seconds_weak=np.zeros(count),
            seconds_as_rival=np.zeros(count),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: np.concatenate([rows, getattr(other, name)]) for name, rows in vars(self).items()})

    @property
    def likeliest_classes(self) -> np.ndarray:
        return np.where(self.leads < 0, self.rivals, self.classes)

    @property
    def is_moving(self) -> np.ndarray:
        return (np.abs(self.velocities) > MIN_SPEED * self.whole_sizes).any(axis=1)

    def predicted(self) -> np.ndarray:
        return shifted(self.edges, self.velocities * self.steps_unseen[:, None])

    def rescale(self, factors: np.ndarray) -> None:
        self.edges *= np.tile(factors, 2)
        for column in (self.whole_sizes, self.origins, self.velocities):
            column *= factors

    def change_pace(self, factor: float) -> None:
        """All speeds change, and the places where the tracks are expected now do not."""
        self.edges, self.steps_unseen = (
            shifted(self.predicted(), -factor * self.velocities),
            np.ones_like(self.steps_unseen),
        )
        self.velocities *= factor

    def age(self, steps: float, seconds: float) -> None:
        self.misses += 1
        self.steps_unseen += steps
        for column in (self.seconds_unseen, self.seconds_weak, self.seconds_as_rival):
            column += seconds

    def follow(self, rows: np.ndarray, edges: np.ndarray, is_cut: np.ndarray) -> None:
        """`is_cut` tells for each edge whether it lies on the picture's border."""
        expected, sizes, is_new = self.predicted()[rows], sizes_of(edges), self.hits[rows, None] == 1
        surprises, jitter = edges - expected, JITTER * sizes.mean(axis=1, keepdims=True)
        # An edge stands still where something hides the rest. So of two opposite edges, trust the one that moves
        # as expected, or at first the faster.
        oddness = (surprises / jitter) ** 2 + 0.25
        trust = (np.where(is_new, oddness, 1 / oddness) ** 2 * np.where(is_cut, 1e-6, 1)).reshape(-1, 2, 2)
        shifts = (surprises.reshape(-1, 2, 2) * trust).sum(axis=1) / trust.sum(axis=1)
        gains = np.maximum(1 / self.hits[rows], VELOCITY_GAIN) / np.maximum(self.steps_unseen[rows], 1)
        self.velocities[rows] += shifts * gains[:, None]
        wobbles = np.where(is_new, 0, np.abs(shifts) / self.whole_sizes[rows]).max(axis=1)
        self.wobbles[rows] = np.maximum(wobbles, 0.9 * self.wobbles[rows])
        self.edges[rows] = expected + surprises * (np.abs(surprises).max(axis=1, keepdims=True) / jitter).clip(0.4, 1)
        kept = np.exp(-self.seconds_unseen[rows, None] / SHRINKING_SECONDS)
        self.whole_sizes[rows] = sizes + (self.whole_sizes[rows] - sizes).clip(0) * kept
        self.hits[rows] += 1
        self.misses[rows] = self.steps_unseen[rows] = self.seconds_unseen[rows] = 0

    def vote(self, rows: np.ndarray, classes: np.ndarray, scores: np.ndarray, is_strong: np.ndarray) -> None:
        is_own = classes == self.classes[rows]
        self.rivals[rows[~is_own]] = classes[~is_own]
        self.leads[rows] = (self.leads[rows] + np.where(is_own, 1, -1)).clip(-MAX_LEAD, MAX_LEAD)
        self.scores[rows] += 0.5 * (scores - self.scores[rows]) * is_strong
        self.seconds_as_rival[rows[is_own]] = self.seconds_weak[rows[is_strong]] = 0

    def swap_classes(self, rows: np.ndarray) -> None:
        """They start anew from here, as their rivals."""
        self.classes[rows], self.rivals[rows] = self.rivals[rows], self.classes[rows]
        self.leads[rows] *= -1
        self.seconds_as_rival[rows] = 0
        self.origins[rows] = centres_of(self.edges[rows])


def sizes_of(edges: np.ndarray) -> np.ndarray:
    return np.maximum(edges[:, 2:] - edges[:, :2], 1)


def centres_of(edges: np.ndarray) -> np.ndarray:
    return (edges[:, :2] + edges[:, 2:]) / 2


def cut_edges(edges: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.hstack([edges[:, :2] < BORDER, edges[:, 2:] > np.subtract(size, BORDER)])


def shifted(edges: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    return edges + np.concatenate([shifts, shifts], axis=-1)
