"""Ten drawn objects, a model that is taught them, and films of them."""

import cv2
import numpy as np

from teachcam.boxes import Box, Boxes
from teachcam.inference.objects import Model
from teachcam.synthesis.cube.scenes import random_room
from teachcam.synthesis.sprites import paste
from teachcam.teaching.learning import learn

NAMES = tuple(f"toy {number}" for number in range(10))
SIDE = 200


def toy(number):
    """A sprite whose outline, colours and pattern are its own."""
    rng, hues = np.random.default_rng(number), np.array([number * 18, number * 54 + 90]) % 180
    ground, mark = cv2.cvtColor(np.uint8([[(hues[0], 220, 230), (hues[1], 160, 90)]]), cv2.COLOR_HSV2BGR)[0].tolist()
    picture, alpha = np.full((SIDE, SIDE, 3), ground, np.uint8), np.zeros((SIDE, SIDE), np.uint8)
    for x, y in rng.integers(SIDE, size=(6 + 3 * number, 2)).tolist():
        if number % 3 == 0:
            cv2.circle(picture, (x, y), 22 - number, mark, -1, cv2.LINE_AA)
        elif number % 3 == 1:
            cv2.line(picture, (x, 0), (x, SIDE), mark, 3, cv2.LINE_AA)
        else:
            cv2.putText(picture, str(number), (x, y), cv2.FONT_HERSHEY_SIMPLEX, 1.5, mark, 4, cv2.LINE_AA)
    corners = 4 + number if number % 2 else 10 + 2 * number
    turns, radii = np.linspace(0, 2 * np.pi, corners, endpoint=False), np.resize([1, 1 if number % 2 else 0.7], corners)
    outline = np.column_stack([np.sin(turns), np.cos(turns)]) * radii[:, None]
    outline = (outline - outline.min(axis=0)) / np.ptp(outline, axis=0) * (SIDE - 1)
    cv2.fillPoly(alpha, [outline.astype(np.int32)], 255)
    return np.dstack([picture * (alpha[..., None] > 0), alpha])


def placed(room, sprites, places):
    """Each place is a name, the centre's x and y, and a size."""
    picture, boxes = room.copy(), []
    for name, x, y, size in places:
        scale = size / max(sprites[name].shape[:2])
        sprite = cv2.resize(sprites[name], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        boxes.append(Box(name, paste(picture, sprite, round(x - sprite.shape[1] / 2), round(y - sprite.shape[0] / 2))))
    boxes = Boxes.of(boxes, tuple(sprites))
    return picture, boxes[boxes.sizes.min(axis=1) > 0]


def taught(sprites, views=4):
    rng = np.random.default_rng(0)
    shown = [(name, *rng.uniform(130, 230, 2), rng.uniform(70, 160)) for name in sprites for _ in range(views)]
    return learn(Model(), [placed(random_room(rng, 480, 360), sprites, [place]) for place in shown])


def ten_toys():
    return {name: toy(number) for number, name in enumerate(NAMES)}


def circling(room, sprites, frames):
    """Up to ten in two rows. Each goes round its own place once in 150 frames, and comes nearer and goes back."""
    height, width = room.shape[:2]
    for index in range(frames):
        turns = [2 * np.pi * (index / 150 + number / 10) for number in range(len(sprites))]
        places = [
            (
                name,
                width * (number % 5 + 0.5 + 0.15 * np.cos(turn)) / 5,
                height * (number // 5 + 0.5 + 0.2 * np.sin(turn)) / 2,
                width * (0.12 + 0.015 * np.sin(turn)),
            )
            for number, (name, turn) in enumerate(zip(sprites, turns, strict=True))
        ]
        yield placed(room, sprites, places)[0]


def belt(room, sprites, names, size, speed, spacing):
    """They pass from left to right. `speed`, a frame, and `spacing` are in their own size."""
    height, width = room.shape[:2]
    for travelled in np.arange(0, width / size + spacing * len(names) + 1, speed):
        places = [(name, (travelled - 1 - spacing * n) * size, height / 2, size) for n, name in enumerate(names)]
        yield placed(room, sprites, [place for place in places if -size < place[1] < width + size])[0]
