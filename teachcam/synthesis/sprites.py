"""Sprites: things cut out of their pictures, as BGRA with premultiplied colours."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from teachcam.pictures import shrink
from teachcam.synthesis.camera_faults import expose, overexpose, saturate

SPRITE_SIDE = 256
MIDDLE_GREY, MAX_GAIN = 120, 3.5
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def masked(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.dstack([cv2.multiply(picture, cv2.merge([mask] * 3), scale=1 / 255), mask])


def trimmed(sprite: np.ndarray) -> np.ndarray:
    """A copy of the sprite without its clear margins. One with nothing opaque in it is returned as it is."""
    left, top, width, height = cv2.boundingRect((sprite[..., 3] > 127).astype(np.uint8))
    return sprite[top : top + height, left : left + width].copy() if width else sprite


def paste(picture: np.ndarray, sprite: np.ndarray, left: int, top: int) -> tuple[int, int, int, int]:
    """Blend a premultiplied sprite into `picture`, and return the box of the part that is inside it."""
    x0, y0 = max(left, 0), max(top, 0)
    x1, y1 = min(left + sprite.shape[1], picture.shape[1]), min(top + sprite.shape[0], picture.shape[0])
    if x1 > x0 and y1 > y0:
        part = sprite[y0 - top : y1 - top, x0 - left : x1 - left]
        behind = cv2.multiply(picture[y0:y1, x0:x1], cv2.merge([255 - part[..., 3]] * 3), scale=1 / 255)
        picture[y0:y1, x0:x1] = cv2.add(behind, cv2.cvtColor(part, cv2.COLOR_BGRA2BGR))
    return x0, y0, x1, y1


def read_sprite(path: Path, longest_side: int = SPRITE_SIDE) -> np.ndarray:
    """From a picture with a transparent background."""
    with Image.open(path) as image:
        picture = shrink(cv2.cvtColor(np.asarray(image.convert("RGBA")), cv2.COLOR_RGBA2BGRA), longest_side)
    return trimmed(masked(picture[..., :3].copy(), picture[..., 3].copy()))


def posed(sprite: np.ndarray, size: float, degrees: float, tilt: float, rng: np.random.Generator) -> np.ndarray:
    """Turned, and seen from a side by about `tilt`. Its longer side is `size` before it is turned."""
    while max(sprite.shape) > 2 * size and min(sprite.shape[:2]) > 3:  # a warp would alias, and halving is quick
        sprite = cv2.resize(sprite, (sprite.shape[1] // 2, sprite.shape[0] // 2))
    extent = np.array(sprite.shape[1::-1])
    corners = _SQUARE * extent * size / extent.max()
    along = rng.normal(size=2)
    along /= np.linalg.norm(along)
    slant = min(abs(rng.normal(0, tilt)), 1.05)
    depth = corners @ along
    corners = (corners - np.outer(depth * (1 - np.cos(slant)), along)) / (1 + depth * np.sin(slant) / size / 3)[:, None]
    corners = corners @ cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2].T
    corners -= corners.min(axis=0)
    source = (_SQUARE + 0.5) * extent - 0.5
    warp = cv2.getPerspectiveTransform(source.astype(np.float32), corners.astype(np.float32))
    return trimmed(cv2.warpPerspective(sprite, warp, (corners.max(axis=0) + 2).astype(int).tolist()))


def relit(sprite: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Under another lamp. Hues shift only as far as a lamp's colour does, as they may tell classes apart."""
    colours, alpha = cv2.cvtColor(sprite, cv2.COLOR_BGRA2BGR), cv2.merge([sprite[..., 3]] * 3)
    colours = saturate(colours, np.exp(rng.normal(0.03, 0.2)))
    # A camera darkens what lies on a white desk, and brightens it in a dark place, so the middle is likelier.
    blue, green, red, cover = cv2.mean(sprite)
    towards_middle = (MIDDLE_GREY * cover / 255 / max((blue + green + red) / 3, 1)) ** rng.uniform(0, 0.9)
    light = min(towards_middle, MAX_GAIN) * np.exp(rng.normal(0, 0.2))
    if rng.random() < 0.1:
        colours = overexpose(colours, light * rng.uniform(1.1, 1.6))
    else:
        colours = expose(colours, light * rng.normal(1, 0.04, 3), np.exp(rng.normal(0, 0.12)))
    if rng.random() < 0.25:  # in better focus, or sharpened by the camera
        amount = rng.uniform(0.5, 1.5)
        colours = cv2.addWeighted(colours, 1 + amount, cv2.blur(colours, (3, 3)), -amount, 0)
    if rng.random() < 0.5:  # one side faces the lamp, and shiny parts mirror what is around them
        cells = rng.integers(2, 4)
        shading = cv2.resize(rng.integers(70, 180, (cells, cells), np.uint8), sprite.shape[1::-1])
        colours = cv2.multiply(colours, cv2.merge([shading] * 3), scale=1 / 120)
    return cv2.merge([cv2.min(colours, alpha), sprite[..., 3]])


def padded(sprite: np.ndarray, margin: int) -> np.ndarray:
    return cv2.copyMakeBorder(sprite, margin, margin, margin, margin, cv2.BORDER_CONSTANT)


def shadow_of(sprite: np.ndarray, margin: int, darkness: float) -> np.ndarray:
    """A soft black sprite, `margin` larger on each side."""
    alpha = cv2.blur(padded(cv2.convertScaleAbs(sprite[..., 3], alpha=darkness), margin), (margin + 1, margin + 1))
    return cv2.merge([np.zeros((*alpha.shape, 3), np.uint8), alpha])


def recoloured(sprite: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    colours = saturate(sprite[..., rng.permutation(3)], rng.uniform(1, 2))
    return np.dstack([np.minimum(colours, sprite[..., 3:]), sprite[..., 3]])


def partly_hidden(sprite: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What shows from behind a straight edge, which is most often a table's."""
    turns = rng.choice(4, p=[0.5, 0.2, 0.1, 0.2])
    upright = np.rot90(sprite, turns)
    return trimmed(np.ascontiguousarray(np.rot90(upright[: int(len(upright) * rng.uniform(0.42, 0.8))], -turns)))
