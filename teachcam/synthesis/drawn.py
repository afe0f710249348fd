"""Drawn backdrops: plain surfaces for every run, and clutter for those with no photographs."""

import string

import cv2
import numpy as np

from teachcam.synthesis.views import log_uniform


def _colour(rng: np.random.Generator) -> list[float]:
    """Mostly muted and warm, as rooms are."""
    tint = rng.normal(0, 70 if rng.random() < 0.3 else 12, 3) + rng.normal(8, 14) * np.array([-1, 0, 1])
    return (rng.uniform(10, 245) + tint).clip(0, 255).tolist()


def _grain(side: int, rng: np.random.Generator) -> np.ndarray:
    """Noise around 128 at two scales: wood where it is stretched, and otherwise stone or cloth."""
    layers = []
    for finest in (8, side / 1.5):
        cells = [int(log_uniform(rng, max(2, finest / 6), finest)) + 1] * 2
        cells[rng.integers(2)] //= int(rng.choice([1, 1, 12]))
        noise = rng.normal(128, rng.uniform(2, 35), np.maximum(cells, 2)).clip(0, 255).astype(np.uint8)
        layers.append(cv2.resize(noise, (side, side)))
    return cv2.merge([cv2.multiply(layers[0], layers[1], scale=1 / 128)] * 3)


def surface(side: int, rng: np.random.Generator) -> np.ndarray:
    """A table, a wall or a floor, or the line where two meet."""
    picture = np.empty((side, side, 3), np.uint8)
    picture[:] = _colour(rng)
    if rng.random() < 0.5:
        picture[rng.integers(side) :] = _colour(rng)
    return cv2.multiply(picture, _grain(side, rng), scale=1 / 128)


def clutter(side: int, rng: np.random.Generator) -> np.ndarray:
    """Shapes that hide each other, many small and few large, which is much how photographs are made up."""
    picture = surface(side, rng)
    palette = [_colour(rng) for _ in range(rng.integers(4, 20))]
    lean = rng.choice([0, rng.uniform(0, 180)])
    for size in np.sort(side * rng.uniform(0.04, 1, rng.integers(10, 120)) ** 3 * 0.7 + 4)[::-1]:
        colour = (np.array(palette[rng.integers(len(palette))]) * rng.uniform(0.6, 1.2)).tolist()
        centre, kind = rng.uniform(0, side, 2), rng.random()
        shape = centre.tolist(), (size * np.exp(rng.normal(0, 0.6, 2))).tolist(), lean + rng.normal(0, 8)
        if kind < 0.45:
            cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), colour, cv2.LINE_AA)
        elif kind < 0.7:
            cv2.ellipse(picture, shape, colour, int(rng.choice([-1, -1, 2])), cv2.LINE_AA)
        elif kind < 0.85:
            joints = centre + rng.normal(0, size + 8, (4, 2)).cumsum(axis=0)
            cv2.polylines(picture, [joints.astype(np.int32)], False, colour, int(rng.integers(1, 4)), cv2.LINE_AA)
        elif kind < 0.93:
            text = "".join(rng.choice(list(string.ascii_letters), 8))
            cv2.putText(picture, text, centre.astype(int).tolist(), 0, min(size, 60) / 40 + 0.2, colour, 1)
        else:  # keys, tiles, panes or shelves
            pitch, (left, top) = int(rng.integers(4, 20)), centre.astype(int)
            area = picture[top : top + int(size) + 20, left : left + int(size) + 20]
            area[::pitch] = area[:, :: int(pitch * rng.choice([1, 2, 50]))] = np.clip(colour, 0, 255)
    return cv2.multiply(cv2.GaussianBlur(picture, (3, 3), 0.6), _grain(side, rng), scale=1 / 128)
