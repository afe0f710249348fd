"""Things to paste that are not the object, so that neither pasting, nor an outline, nor a colour gives it away."""

import cv2
import numpy as np

from teachcam.synthesis.camera_faults import saturate
from teachcam.synthesis.sprites import masked

SIDE = 96


def patch_of(photo: np.ndarray, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    side = max(1, int(min(photo.shape[:2]) * rng.uniform(0.15, 0.9)))
    top, left = (int(rng.integers(extent - side + 1)) for extent in photo.shape[:2])
    return saturate(cv2.resize(photo[top : top + side, left : left + side], size), rng.uniform(1, 2))


def random_outline(rng: np.random.Generator) -> np.ndarray:
    """The mask of a card, a polygon, a blob or a few sticks."""
    mask = np.zeros((SIDE, SIDE), np.uint8)
    kind = rng.integers(4)
    if kind == 0:
        mask[1:-1, 1:-1] = 255
    elif kind == 1:
        cv2.fillConvexPoly(mask, cv2.convexHull(rng.integers(0, SIDE, (9, 2), np.int32)), [255], cv2.LINE_AA)
    elif kind == 2:
        for _ in range(rng.integers(1, 5)):
            blob = rng.uniform(0.35, 0.65, 2) * SIDE, rng.uniform(0.2, 0.7, 2) * SIDE
            cv2.ellipse(mask, (blob[0].tolist(), blob[1].tolist(), rng.uniform(0, 180)), [255], -1, cv2.LINE_AA)
    else:
        joints = rng.integers(8, SIDE - 8, (rng.integers(3, 6), 2), np.int32)
        cv2.polylines(mask, [joints], False, [255], int(rng.integers(5, 16)), cv2.LINE_AA)
    return cv2.resize(mask, (SIDE, int(SIDE * rng.uniform(0.45, 1))))


def scrap_of(photo: np.ndarray, rng: np.random.Generator, outline: np.ndarray | None = None) -> np.ndarray:
    """Part of a photo, in the given outline or in any."""
    outline = random_outline(rng) if outline is None else np.ascontiguousarray(outline)
    return masked(patch_of(photo, (outline.shape[1], outline.shape[0]), rng), outline)


def in_colour_of(sprite: np.ndarray, photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One of the sprite's colours in another outline, with the photo's light and shade."""
    pixels = sprite[::4, ::4].reshape(-1, 4)
    colour = pixels[np.argmax(pixels[:, 3] + rng.random(len(pixels))), :3]
    outline = random_outline(rng)
    shade = cv2.cvtColor(patch_of(photo, (outline.shape[1], outline.shape[0]), rng), cv2.COLOR_BGR2GRAY)
    shade = cv2.addWeighted(shade, (contrast := rng.uniform(0.1, 1)), shade, 0, 128 - contrast * shade.mean())
    return masked(cv2.transform(shade, colour[:, None] / 128), outline)


def feathered(patch: np.ndarray) -> np.ndarray:
    """A piece of a picture that fades out at its edges."""
    mask = np.zeros((12, 12), np.uint8)
    mask[1:-1, 1:-1] = 255
    return masked(np.ascontiguousarray(patch), cv2.resize(mask, (patch.shape[1], patch.shape[0])))
