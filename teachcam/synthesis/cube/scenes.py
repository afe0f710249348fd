"""Whole rendered pictures: cubes in a drawn room."""

import cv2
import numpy as np

from teachcam.boxes import Box, Boxes
from teachcam.synthesis.cube.faces import random_faces
from teachcam.synthesis.cube.render import Pose, random_pose, render_cube, rotation
from teachcam.synthesis.sprites import paste

CUBE_CLASS = "Rubix Cube"  # as the tutorial's dataset spells it, so that the two merge


def random_room(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    """A wall, a desk and a few things on both, out of focus."""

    def muted() -> list[float]:
        return (rng.uniform(60, 200) + rng.normal(0, 18, 3)).tolist()

    room = np.empty((height, width, 3), np.uint8)
    room[:] = np.clip(muted(), 0, 255)
    desk = int(height * rng.uniform(0.6, 0.8))
    for _ in range(rng.integers(3, 8)):
        x, y = int(rng.uniform(0, width)), int(rng.uniform(0, desk))
        across, down = (rng.uniform(0.04, 0.25, 2) * height).astype(int).tolist()
        if rng.random() < 0.7:
            cv2.rectangle(room, (x - across, y - down), (x + across, y + down), muted(), -1)
        else:
            cv2.circle(room, (x, y), across // 2, muted(), -1, cv2.LINE_AA)
    cv2.rectangle(room, (0, desk), (width, height), muted(), -1)
    lighting = cv2.resize(rng.uniform(170, 255, (2, 3)).astype(np.uint8), (width, height))
    blur = height // 60 + 1
    return cv2.multiply(cv2.blur(room, (blur, blur)), cv2.merge([lighting] * 3), scale=1 / 230)


def random_scene(rng: np.random.Generator, width: int, height: int, cubes: int = 1) -> tuple[np.ndarray, Boxes]:
    """Each cube has its own column of the picture, so that none hides another."""
    picture = random_room(rng, width, height)
    boxes = []
    for column in range(cubes):
        room_for = min(width // cubes, height)
        sprite = render_cube(random_faces(rng), random_pose(rng), int(room_for * rng.uniform(0.15, 0.48)))
        left = column * (width // cubes) + int(rng.integers(width // cubes - sprite.shape[1] + 1))
        top = int(rng.integers(height - sprite.shape[0] + 1))
        boxes.append(Box(CUBE_CLASS, paste(picture, sprite, left, top)))
    return picture, Boxes.of(boxes, [CUBE_CLASS])


class DemoScene:
    """One cube that tumbles across a room."""

    def __init__(self, width: int = 1280, height: int = 720) -> None:
        self._room = random_room(np.random.default_rng(5), width, height)
        self._faces = random_faces(np.random.default_rng(4), kind="black")

    def at(self, seconds: float) -> tuple[np.ndarray, Boxes]:
        picture = self._room.copy()
        height, width = picture.shape[:2]
        pose = Pose(rotation(0.5 + 0.3 * np.sin(0.7 * seconds), 0.6 + 0.8 * seconds, 0.2 * np.sin(0.5 * seconds)))
        small = render_cube(self._faces, pose, height // 5)
        zoom = 1.3 + 0.35 * np.sin(0.4 * seconds)  # enlarging is far cheaper than rendering large
        sprite = cv2.resize(small, None, fx=zoom, fy=zoom)
        x, y = width * (0.5 + 0.27 * np.sin(0.55 * seconds)), height * (0.5 + 0.14 * np.sin(0.9 * seconds))
        box = paste(picture, sprite, int(x - sprite.shape[1] / 2), int(y - sprite.shape[0] / 2))
        return picture, Boxes.of([Box(CUBE_CLASS, box)])
