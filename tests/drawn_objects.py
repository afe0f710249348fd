"""Three drawn objects to teach, and pictures of them on surfaces."""

import cv2
import numpy as np

from teachcam.boxes import Box, Boxes, pairwise_iou
from teachcam.synthesis import drawn
from teachcam.synthesis.sprites import paste, posed
from tests.support import put_labelled


def sprite_of(name):
    sprite = np.zeros((160, 160, 4), np.uint8)
    if name in ("ball", "blue ball"):
        for ring in range(4):
            colour = (200, 30, 160) if name == "ball" else (230, 60, 110)
            cv2.circle(sprite, (80, 80), 78 - 20 * ring, (250, 250, 250, 255) if ring % 2 else (*colour, 255), -1)
    elif name == "card":
        sprite[30:130] = 20, 210, 240, 255
        cv2.putText(sprite, "TEA", (12, 100), 0, 2.2, (20, 20, 20, 255), 7)
    else:
        angles, radii = np.arange(10) * np.pi / 5, np.tile([78, 38], 5)
        points = np.column_stack([80 + radii * np.sin(angles), 80 - radii * np.cos(angles)])
        cv2.fillPoly(sprite, [points.astype(np.int32)], (40, 170, 30, 255))
    return sprite


def picture_of(names, seed):
    """Up to two, side by side."""
    rng, boxes = np.random.default_rng(seed), []
    picture = drawn.surface(480, rng)[:320]
    for place, name in enumerate(names):
        sprite = posed(sprite_of(name), rng.uniform(90, 150), rng.uniform(-25, 25), 0.15, rng)
        boxes.append(
            Box(name, paste(picture, sprite, int(240 * place + rng.uniform(10, 50)), int(rng.uniform(10, 130))))
        )
    return picture, Boxes.of(boxes, names)


def pictures_of(name, seeds):
    return [picture_of([name], seed) for seed in seeds]


def write_pictures(folder, name, seeds):
    for seed, (picture, boxes) in zip(seeds, pictures_of(name, seeds), strict=True):
        put_labelled(folder / f"{name}-{'abcdefghijklmnopqrstuvwxyz'[seed % 26] * 3}.jpg", list(boxes), picture)
    return folder


def exactly_found(detector, pictures):
    """In how many it gives the labelled boxes and no others."""
    count = 0
    for picture, truth in pictures:
        found = detector(picture)
        is_match = (pairwise_iou(truth.xyxy, found.xyxy) > 0.5) & np.equal.outer(truth.labels, found.labels or [""])[
            :, : len(found)
        ]
        count += len(found) == len(truth) and is_match.any(axis=1).all()
    return count
