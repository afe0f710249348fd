"""Drawn hands that turn a cube: palms and arms behind it, and fingers across it."""

import cv2
import numpy as np

from teachcam.synthesis.collage import GRIP_SPAN, Grip
from teachcam.synthesis.fingers import any_skin
from teachcam.synthesis.sprites import masked

HELD_SIDE = 64  # pixels, of the square that the hands hold
SIDE = GRIP_SPAN * HELD_SIDE
MOST_COVERED = 0.55  # of that square


def random_grip(rng: np.random.Generator) -> Grip:
    while True:
        grip = _hands(rng)
        if cv2.getRectSubPix(grip.in_front[..., 3], (HELD_SIDE,) * 2, (SIDE / 2,) * 2).mean() < 255 * MOST_COVERED:
            return grip


def _hands(rng: np.random.Generator) -> Grip:
    """One, or two that face each other."""
    behind, in_front = np.zeros((2, SIDE, SIDE, 4), np.uint8)
    skin = any_skin(rng) * rng.uniform(0.85, 1.15) * np.array([0.7, 0.87, 1]) ** rng.random()  # lamps make it ruddier
    light = rng.normal(0, 1, 2)
    first = rng.normal(0.3, 0.5) if rng.random() < 0.6 else rng.uniform(0, 2 * np.pi)
    for angle in (first, np.pi - first + rng.normal(0, 0.4))[: rng.integers(1, 3)]:
        palm = rng.uniform(0.6, 1.1) * _towards(angle)
        elbow = palm + 1.2 * _towards(angle + rng.normal(0, 0.4))
        _add_limb(behind, [elbow, palm, 0.7 * palm], rng.uniform(0.7, 1.3), skin * rng.uniform(0.6, 1), light)
        for _ in range(rng.integers(1, 4)):  # these curl round its sides
            tip = rng.uniform(0.45, 0.7) * _towards(angle + rng.choice([-1, 1]) * rng.uniform(0.8, 2))
            knuckle = 0.75 * (palm + tip) + rng.normal(0, 0.08, 2)
            _add_limb(behind, [palm, knuckle, tip], rng.uniform(0.22, 0.34), skin * rng.uniform(0.75, 1), light)
        for _ in range(rng.choice([1, 2, 3], p=[0.55, 0.35, 0.1])):
            root = 1.15 * palm + rng.normal(0, 0.2, 2)
            tip = rng.uniform(-0.25, 0.5) * _towards(angle) + rng.normal(0, 0.22, 2)
            knuckle, width = (root + tip) / 2 + rng.normal(0, 0.09, 2), rng.uniform(0.22, 0.38)
            _add_limb(in_front, [root, knuckle, tip], width, skin * rng.normal(1, 0.03, 3), light)
            if rng.random() < 0.5:
                nail = [0.75 * tip + 0.25 * knuckle, tip]
                _add_limb(in_front, nail, 0.65 * width, skin * (1.05, 0.95, 1) + rng.uniform(0, 35), light)
    return Grip(behind, in_front)


def _towards(angle: float) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])


def _add_limb(sprite: np.ndarray, joints: list[np.ndarray], width: float, skin: np.ndarray, light: np.ndarray) -> None:
    """Round, and lit from one side. Lengths are in sides of what is held, and from its middle."""
    mask = np.zeros((SIDE, SIDE), np.uint8)
    points = (np.array(joints) * HELD_SIDE + SIDE / 2).astype(np.int32)
    cv2.polylines(mask, [points], False, [255], round(width * HELD_SIDE), cv2.LINE_AA)
    reach = round(0.7 * width * HELD_SIDE) | 1
    height = cv2.blur(mask.astype(np.float32) / 255, (reach, reach))
    down, across = np.gradient(height)
    shade = 0.35 + 0.65 * height + 0.13 * reach * (light[0] * across + light[1] * down)
    limb = masked(cv2.convertScaleAbs(shade.clip(0.2)[..., None] * skin.astype(np.float32)), mask)
    sprite[:] = cv2.add(limb, cv2.multiply(sprite, cv2.merge([255 - mask] * 4), scale=1 / 255))
