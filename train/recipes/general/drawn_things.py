"""Made-up packets, cans and tools. Such things are what people hold up, and the photographs have few of them."""

import string

import cv2
import numpy as np

from teachcam.synthesis import decoys
from teachcam.synthesis.sprites import masked, posed, trimmed
from teachcam.synthesis.views import any_of, log_uniform

SIDE = 176


def draw_thing(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A sprite. Pieces of the photograph are printed on it."""
    return trimmed(any_of((_card, _carton, _carton, _can, _can, _tool, _tool), rng)(photo, rng))


def _colour(rng: np.random.Generator) -> list[float]:
    if rng.random() < 0.35:  # black, white and steel
        return (rng.choice([25, 130, 230]) + rng.normal(0, 15) + rng.normal(0, 4, 3)).clip(0, 255).tolist()
    hsv = np.array([[[rng.integers(180), rng.integers(90, 256), rng.integers(50, 256)]]], np.uint8)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)[0, 0].tolist()


def _printed(size: tuple[int, int], ground: list[float], photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A face with pictures, panels and words on it, which are parts and never things of their own."""
    face = np.full((size[1], size[0], 3), ground, np.uint8)
    inks, marks = [_colour(rng) for _ in range(3)], rng.choice([0, 2, 5, 9, 30])
    for _ in range(marks):
        extent = (np.array(size) * rng.uniform(0.15, 1, 2) * (0.25 if marks > 10 else 1)).astype(int) + 1
        extent = np.minimum(extent, size)
        (left, top), (width, height) = rng.integers(np.array(size) - extent + 1).tolist(), extent.tolist()
        kind, ink = rng.random(), any_of(inks, rng)
        if kind < 0.25:
            face[top : top + height, left : left + width] = decoys.patch_of(photo, (width, height), rng)
        elif kind < 0.5:
            face[top : top + height, left : left + width] = ink
        elif kind < 0.65:
            cv2.ellipse(face, ((left + width / 2, top + height / 2), (width, height), 0), ink, -1, cv2.LINE_AA)
        else:
            word = "".join(rng.choice(list(string.ascii_letters), rng.integers(3, 10)))
            cv2.putText(face, word, (left, top + height), 0, log_uniform(rng, 0.25, 1.3), ink, 2, cv2.LINE_AA)
    shade = cv2.cvtColor(decoys.patch_of(photo, size, rng), cv2.COLOR_BGR2GRAY)  # creases, grain and reflections
    shade = cv2.addWeighted(shade, (depth := rng.uniform(0.02, 0.35)), shade, 0, 128 - depth * shade.mean())
    return cv2.multiply(face, cv2.merge([shade] * 3), scale=1 / 128)


def _card(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Flat, with corners that are sharp or round and edges that are straight or crumpled."""
    size = SIDE, int(SIDE * log_uniform(rng, 0.2, 1))
    face = decoys.patch_of(photo, size, rng) if rng.random() < 0.3 else _printed(size, _colour(rng), photo, rng)
    corners = np.array([(0, 0), (0.5, 0), (1, 0), (1, 0.5), (1, 1), (0.5, 1), (0, 1), (0, 0.5)]) * 0.84 + 0.08
    corners += rng.normal(0, rng.choice([0, 0.03]), corners.shape)
    mask = np.zeros(face.shape[:2], np.uint8)
    cv2.fillPoly(mask, [(corners * size).astype(np.int32)], [255])
    rounding = size[1] * rng.uniform(0.005, 0.12)
    return masked(face, cv2.addWeighted((soft := cv2.GaussianBlur(mask, (0, 0), rounding)), 8, soft, 0, -896))


def _carton(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    turn = cv2.Rodrigues(rng.normal(0, 0.5, 3))[0]
    edges = turn * [1, log_uniform(rng, 0.3, 1), log_uniform(rng, 0.08, 0.7)] * SIDE * 0.65  # a column each
    sprite, ground = np.zeros((SIDE, SIDE, 4), np.uint8), _colour(rng)
    for across, down, outward in (edges.T[order] for order in ([0, 1, 2], [0, 2, 1], [1, 2, 0])):
        size = max(int(np.linalg.norm(across)), 4), max(int(np.linalg.norm(down)), 4)
        face = cv2.convertScaleAbs(_printed(size, ground, photo, rng), alpha=rng.uniform(0.6, 1.1))
        corner = SIDE / 2 + (np.sign(outward[2]) * outward - across - down)[:2] / 2
        warp = np.column_stack([across[:2] / (size[0] - 1), down[:2] / (size[1] - 1), corner])
        opaque = cv2.cvtColor(face, cv2.COLOR_BGR2BGRA)
        sprite = np.maximum(sprite, cv2.warpAffine(opaque, warp, (SIDE, SIDE)))
    return sprite


def _can(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Anything turned on a lathe: a can, a cup, a jar or a bottle. Some have a handle."""
    radius, ground = SIDE * log_uniform(rng, 0.1, 0.33), _colour(rng)
    profile = np.linspace(1, rng.uniform(0.7, 1), 5) * np.exp(rng.normal(0, rng.choice([0, 0, 0.15]), 5))
    if rng.random() < 0.25:
        profile[:2] *= rng.uniform(0.3, 0.6)
    rows = np.linspace(0.2, 0.8, 60) * SIDE
    radii = radius * np.interp(np.linspace(0, 4, 60), np.arange(5), profile / profile.max())
    mask, tilt, middle = np.zeros((SIDE, SIDE), np.uint8), rng.uniform(0.05, 0.55), SIDE / 2
    for row, reach in zip(rows, radii, strict=True):
        cv2.ellipse(mask, ((middle, row), (2 * reach, 2 * reach * tilt), 0), [255], -1, cv2.LINE_AA)
    if rng.random() < 0.2:
        cv2.ellipse(mask, ((middle + 0.9 * radius, middle), (0.28 * SIDE, 0.36 * SIDE), 0), [255], 7, cv2.LINE_AA)
    across = ((np.arange(SIDE) - middle) / radius).clip(-1, 1)
    light = 0.55 + 0.5 * np.cos(np.arcsin(across) - rng.normal(0, 0.5))
    light += rng.uniform(0, 0.6) * np.exp(-(((across - rng.normal(0, 0.4)) / 0.1) ** 2))
    face = (_printed((SIDE, SIDE), ground, photo, rng) * light[:, None]).clip(0, 255).astype(np.uint8)
    lid = (middle, rows[0]), (1.9 * radii[0], 1.9 * radii[0] * tilt), 0
    cv2.ellipse(face, lid, _colour(rng) if rng.random() < 0.6 else [0.7 * part for part in ground], -1, cv2.LINE_AA)
    return masked(face, mask)


def _tool(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Thin parts of unlike colours, which are one thing all the same: a grip and a blade, alone or as a hinged pair."""
    sprite, middle = np.zeros((SIDE, SIDE, 4), np.uint8), np.full(2, SIDE / 2)
    grip, blade = ([*_colour(rng), 255] for _ in range(2))
    share, width, is_ring = rng.uniform(0.3, 0.7), SIDE * log_uniform(rng, 0.04, 0.16), rng.random() < 0.35
    blade_width, point = width * rng.uniform(0.25, 1), rng.uniform(0, 2)
    for degrees in [0] if rng.random() < 0.6 else np.array([-1, 1]) * rng.uniform(6, 28):
        along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]) * SIDE * 0.9
        side, joint = np.array([-along[1], along[0]]) / SIDE / 2 * blade_width, middle + (share - 0.5) * along
        tip = middle + along / 2
        outline = [joint - 0.1 * along + side, tip + point * side, tip - point * side, joint - 0.1 * along - side]
        cv2.fillConvexPoly(sprite, np.array(outline, np.int32), blade, cv2.LINE_AA)
        shape = (joint - share * along / 2).tolist(), (share * SIDE * 0.9, width * (1.5 if is_ring else 1)), degrees
        if is_ring or rng.random() < 0.5:
            cv2.ellipse(sprite, shape, grip, 6 if is_ring else -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(sprite, cv2.boxPoints(shape).astype(np.int32), grip, cv2.LINE_AA)
    shade = _printed((SIDE, SIDE), [128, 128, 128], photo, rng)
    colours = cv2.multiply(sprite[..., :3].copy(), cv2.addWeighted(shade, 0.3, shade, 0, 90), scale=1 / 128)
    return posed(np.dstack([np.minimum(colours, sprite[..., 3:]), sprite[..., 3]]), SIDE, rng.uniform(0, 360), 0, rng)
