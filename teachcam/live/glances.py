"""Knowing a box again from frame to frame, for a small share of the cost of a second look.

A glance is a box's content in a few pixels, and then the logarithms of its width and height. Tables have a row for each
earlier box and a column for each of this frame's.
"""

import cv2
import numpy as np

from teachcam.live.matching import MAX_FIRST_MOVE, cheapest_pairs
from teachcam.live.tracks import centres_of, sizes_of

SIDE, SAMPLES = 6, 5  # each of a glance's pixels is the mean of so many samples each way
INSET = 0.08  # of the box, on each side, where the background shows most
PLAIN = 8.0  # levels of 255. Less contrast than this is noise.
RESIZING = 0.5  # a change, for each factor of e in a side
SAME_THING = 0.45  # the greatest change between two sightings
MOVING_COST, LEAPING_COST = 0.05, 0.1  # as changes: for each box size moved, and for leaving the last box at all
FLICKER_SECONDS = 0.2  # a box that was gone for longer is known again only where it was


def glances_at(picture: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    sizes, limits = sizes_of(xyxy), np.array(picture.shape[1::-1])
    starts = (xyxy[:, :2] + INSET * sizes).clip(0, limits - 1).astype(int)
    ends = (xyxy[:, 2:] - INSET * sizes + 1).clip(starts + 1, limits).astype(int)
    sampled = [
        cv2.resize(picture[top:bottom, left:right], (SIDE * SAMPLES,) * 2)
        for left, top, right, bottom in np.hstack([starts, ends]).tolist()
    ]
    pixels = cv2.resize(np.concatenate(sampled), (SIDE, SIDE * len(xyxy)), interpolation=cv2.INTER_AREA)
    return np.hstack([pixels.reshape(len(xyxy), -1), np.log(sizes)], dtype=np.float32)


def changes(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Between glances, pair by pair: 0 for the same picture, and about 1 or more for unrelated ones."""
    differences = after - before
    contrast = before[:, :-2].var(axis=1) + after[:, :-2].var(axis=1) + 2 * PLAIN**2
    return (differences[:, :-2] ** 2).mean(axis=1) / contrast + RESIZING * np.abs(differences[:, -2:]).mean(axis=1)


def known_again(
    old_xyxy: np.ndarray, old_glances: np.ndarray, seconds_unseen: np.ndarray, xyxy: np.ndarray, glances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their columns, each at most once, so that one of two look-alikes is never taken for both."""
    offsets = (centres_of(old_xyxy)[:, None] - centres_of(xyxy)) / sizes_of(xyxy)
    moves = np.hypot(offsets[..., 0], offsets[..., 1])
    rows, columns = np.nonzero(moves < np.where(seconds_unseen > FLICKER_SECONDS, 0.5, MAX_FIRST_MOVE)[:, None])
    near = moves[rows, columns]
    costs = changes(old_glances[rows], glances[columns]) + MOVING_COST * near + LEAPING_COST * (near > 0.5)
    table = np.full(moves.shape, np.inf)
    table[rows, columns] = np.where(costs < SAME_THING, costs, np.inf)
    return cheapest_pairs(table)
