"""Fitting a linear head to an object's examples, against the shipped features of the rest of the world."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from teachcam.inference.decode import sigmoid
from teachcam.inference.objects import Examples, Head, KnownObject
from teachcam.inference.shipped import WORLD

WORLD_WEIGHT = 5e-4  # of each of its rows, where all of the object's own weigh 1
HARDEST_OF_WORLD = 2500  # rows. The others are so plainly not the object that they change nothing.
SHRINKAGE = 3e-4
MOST_STEPS = 12

OBJECTNESS = 0.5  # of the general finder's own logit
FINDER_SHARE = 0.35
GATE = -2.6
ALARMING = 0.005, 0.03
THRESHOLD_SHIFT = 0.2  # the heads have learned these pictures, and others will score a little higher
LOWEST_THRESHOLD = -4.0  # or an object that is like nothing in the world would claim all else that is unlike it
OWN_SHARE_KEPT, ROOM_BELOW_OWN = 0.8, 1.5


class World(NamedTuple):
    """A row for each of the general finder's boxes in about a thousand pictures."""

    features: np.ndarray
    logits: np.ndarray
    descriptions: np.ndarray
    pictures: np.ndarray  # each row's, in order

    def highest(self, scores: np.ndarray) -> np.ndarray:
        """In each picture."""
        return np.maximum.reduceat(scores, np.flatnonzero(np.diff(self.pictures, prepend=-1)))


@lru_cache(1)
def worlds() -> tuple[World, World]:
    """The one that heads are fitted against, and photographs that only count false alarms."""
    with np.load(WORLD) as arrays:
        features, descriptions = (arrays[name] * arrays[f"{name}_steps"] for name in ("features", "descriptions"))
        columns, split = (features, arrays["logits"], descriptions, arrays["pictures"]), int(arrays["fitted_rows"])
    return World(*(column[:split] for column in columns)), World(*(column[split:] for column in columns))


def answers(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows @ weights[:-1] + weights[-1]


def fit_ranking(known: KnownObject, rivals: Sequence[KnownObject]) -> np.ndarray:
    return _fit(known.features, 1.0, [rival.features.right for rival in rivals], worlds()[0].features)


def fit_look(known: KnownObject, rivals: Sequence[KnownObject]) -> np.ndarray:
    return _fit(known.descriptions, 0.5, [rival.descriptions.right for rival in rivals], worlds()[0].descriptions)


def general_head(known: KnownObject, ranking: np.ndarray, look: np.ndarray) -> Head:
    """The two as one head, whose threshold leaves the world's pictures quiet."""
    world = worlds()[0]
    first = answers(ranking, world.features) + OBJECTNESS * world.logits
    judged = FINDER_SHARE * first + (1 - FINDER_SHARE) * answers(look, world.descriptions)
    threshold = max(alarming(world.highest(judged)) + THRESHOLD_SHIFT, LOWEST_THRESHOLD)
    # Faces, hands or chairs really are in the world, and silence about those would be silence about all.
    own = [
        np.quantile(answers(weights, examples.right), 1 - OWN_SHARE_KEPT)
        for weights, examples in ((ranking, known.features), (look, known.descriptions))
    ]
    threshold = min(threshold, np.dot(own, (FINDER_SHARE, 1 - FINDER_SHARE)) - ROOM_BELOW_OWN)
    return Head(
        ranking=np.array([*ranking[:-1], OBJECTNESS, ranking[-1] - threshold], np.float32),
        look=(1 - FINDER_SHARE) * np.array([*look[:-1], look[-1] - threshold], np.float32),
        finder_share=FINDER_SHARE,
        gate=GATE,
    )


def alarming(highest: np.ndarray) -> float:
    """The score that about one picture in seventy reaches. A mean of several is steadier than any one."""
    start, end = (round(share * len(highest)) for share in ALARMING)
    return float(np.sort(highest)[::-1][start : max(end, start + 1)].mean())


def counted_margins(heads: Sequence[Head]) -> np.ndarray:
    """The highest margin of any of these general heads, in each of the photographs that none was fitted against."""
    world = worlds()[1]
    margins = []
    for head in heads:
        first = answers(head.ranking, np.column_stack([world.features, world.logits]))
        judged = head.finder_share * first + answers(head.look, world.descriptions)
        margins.append(world.highest(np.where(first > head.gate, judged, np.minimum(judged, head.gate))))
    return np.max(margins, axis=0)


def _fit(own: Examples, wrong_weight: float, rivals: Sequence[np.ndarray], world: np.ndarray) -> np.ndarray:
    others = np.concatenate([own.wrong[:0], *rivals])
    scores, head = world @ own.right.mean(axis=0), np.zeros(world.shape[1] + 1, np.float32)
    for _ in range(2):  # the first head shows which of the world are hardest
        hardest = world[np.argpartition(-scores, HARDEST_OF_WORLD)[:HARDEST_OF_WORLD]]
        groups = (own.right, 1), (own.wrong, wrong_weight), (others, wrong_weight / 2), (hardest, 0)
        weights = [
            np.full(len(rows), max(total / max(len(rows), 1), WORLD_WEIGHT), np.float32) for rows, total in groups
        ]
        rows = np.concatenate([rows for rows, _ in groups])
        head = _logistic(rows, np.arange(len(rows)) < len(own.right), np.concatenate(weights), head)
        scores = answers(head, world)
    return head


def _logistic(rows: np.ndarray, is_right: np.ndarray, weights: np.ndarray, head: np.ndarray) -> np.ndarray:
    """Newton's method, from `head`. scikit-learn would add SciPy to the install, and a second to its start."""
    rows = np.column_stack([rows, np.ones(len(rows), np.float32)])
    shrinkage = np.append(np.full(len(head) - 1, SHRINKAGE), 1e-6).astype(np.float32)

    def loss(head: np.ndarray) -> float:
        return weights @ np.logaddexp(0, np.where(is_right, -1, 1) * (rows @ head)) + shrinkage @ head**2 / 2

    for _ in range(MOST_STEPS):
        chances = sigmoid(rows @ head)
        gradient = rows.T @ (weights * (chances - is_right)) + shrinkage * head
        curvatures = weights * chances * (1 - chances)
        matters = curvatures > 1e-2 * curvatures.mean()
        scaled = rows[matters] * np.sqrt(curvatures[matters, None])
        step = np.linalg.solve(scaled.T @ scaled + np.diag(shrinkage), gradient)
        if gradient @ step < 2e-4:
            break
        head = min((head - step * length for length in (1, 0.5, 0.1)), key=loss)
    return head
