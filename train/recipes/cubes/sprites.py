"""Things to paste into rooms: cubes, fingers, and decoys that keep pasting itself from giving a cube away.

A sprite is BGRA with premultiplied colours.
"""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from teachcam.pictures import shrink
from teachcam.synthesis.camera_faults import saturate
from teachcam.synthesis.cube.faces import BRIGHT, CLASSIC, TILE, random_faces
from teachcam.synthesis.cube.render import random_pose, render_cube, trimmed

SPRITE_SIDE = 144
_DARK_SKIN, _LIGHT_SKIN = np.array([45, 62, 100]), np.array([175, 195, 240])


def masked(picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.dstack([cv2.multiply(picture, cv2.merge([mask] * 3), scale=1 / 255), mask])


def cut_out(picture: np.ndarray, box: np.ndarray) -> np.ndarray | None:
    """A photographed cube alone, or None if no convincing outline is found. A cube's outline is convex."""
    x0, y0, x1, y1 = box.round().astype(int)
    if min(x1 - x0, y1 - y0) < 40:
        return None
    margin = 6
    scale = 48 / max(x1 - x0, y1 - y0)
    width, height = round((x1 - x0) * scale), round((y1 - y0) * scale)
    warp = np.array([[scale, 0, margin - x0 * scale], [0, scale, margin - y0 * scale]])
    size = (width + 2 * margin, height + 2 * margin)
    small = cv2.warpAffine(picture, warp, size, borderMode=cv2.BORDER_REPLICATE)
    regions = np.full(small.shape[:2], cv2.GC_BGD, np.uint8)
    regions[margin:-margin, margin:-margin] = cv2.GC_PR_FGD
    cv2.ellipse(regions, ((size[0] / 2, size[1] / 2), (0.7 * width, 0.7 * height), 0), [cv2.GC_FGD], -1)
    cv2.grabCut(small, regions, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    hull = cv2.convexHull(cv2.findNonZero(regions & 1))
    if (np.array(cv2.boundingRect(hull)[2:]) < 0.88 * np.array([width, height])).any():
        return None

    crop = shrink(picture[y0:y1, x0:x1], SPRITE_SIDE)
    outline = (hull.reshape(-1, 2) - margin + 0.5) * np.array(crop.shape[1::-1]) / (width, height)
    mask = cv2.fillConvexPoly(np.zeros(crop.shape[:2], np.uint8), outline.round().astype(np.int32), [255])
    return masked(crop, cv2.blur(mask, (3, 3)))


def from_png(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        picture = shrink(cv2.cvtColor(np.asarray(image.convert("RGBA")), cv2.COLOR_RGBA2BGRA), SPRITE_SIDE)
    return trimmed(masked(picture[..., :3].copy(), picture[..., 3].copy()))


def recoloured(sprite: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    colours = saturate(sprite[..., rng.permutation(3)], rng.uniform(1, 2))
    return np.dstack([np.minimum(colours, sprite[..., 3:]), sprite[..., 3]])


def turned(sprite: np.ndarray, degrees: float) -> np.ndarray:
    side = int(np.hypot(*sprite.shape[:2])) + 2
    centre = np.array(sprite.shape[1::-1]) / 2
    warp = cv2.getRotationMatrix2D(centre.tolist(), degrees, 1)
    warp[:, 2] += side / 2 - centre
    return trimmed(cv2.warpAffine(sprite, warp, (side, side)))


def partly_hidden(sprite: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What shows from behind a straight edge, which is most often a table's."""
    turns = rng.choice(4, p=[0.5, 0.2, 0.1, 0.2])
    upright = np.rot90(sprite, turns)
    return trimmed(np.ascontiguousarray(np.rot90(upright[: int(len(upright) * rng.uniform(0.42, 0.8))], -turns)))


def rendered_cube(rng: np.random.Generator, kind: str | None = None) -> np.ndarray:
    return render_cube(random_faces(rng, kind=kind), random_pose(rng), 88)


def _patch(photo: np.ndarray, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    side = int(min(photo.shape[:2]) * rng.uniform(0.15, 0.9))
    top, left = (int(rng.integers(extent - side)) for extent in photo.shape[:2])
    patch = cv2.resize(photo[top : top + side, left : left + side], size, interpolation=cv2.INTER_AREA)
    return saturate(patch, rng.uniform(1, 2.5))


def _colours(rng: np.random.Generator, count: int) -> np.ndarray:
    choices = np.vstack([CLASSIC, BRIGHT, np.full((3, 3), 25), rng.integers(0, 256, (8, 3))])
    return rng.choice(choices, count).astype(np.uint8)


def _pattern(rng: np.random.Generator) -> np.ndarray:
    """Checks, plaid, stripes, keys, panes or confetti: regular, but never three by three."""
    side = SPRITE_SIDE
    rows, columns = rng.integers(6, 13, 2)
    kind = rng.integers(6)
    if kind == 0:
        cells = _colours(rng, 2)[np.indices((rows, columns)).sum(axis=0) % 2]
    elif kind == 1:
        threads = _colours(rng, 3) // 2
        cells = threads[np.arange(rows) % 3][:, None] + threads[np.arange(columns) % 3]
    elif kind == 2:
        cells = _colours(rng, columns)[None]
    elif kind == 3:
        keys = rng.choice(_colours(rng, rng.choice([1, 6])), (rows, columns))
        cells = keys.repeat(8, axis=0).repeat(8, axis=1)
        cells[::8] = cells[:, ::8] = rng.choice([15, 225])
    elif kind == 4:
        panes = np.full((rng.integers(4, 7), rng.integers(4, 8), 3), rng.uniform(40, 230) + rng.normal(0, 12, 3))
        cells = panes.clip(0, 255).astype(np.uint8).repeat(12, axis=0).repeat(12, axis=1)
        cells[::12] = cells[:, ::12] = rng.choice([15, 50, 225])
    else:
        cells = np.full((side, side, 3), _colours(rng, 1)[0])
        for colour in _colours(rng, int(rng.integers(4, 30))):
            blob = (rng.uniform(0, side, 2).tolist(), rng.uniform(10, 60, 2).tolist(), rng.uniform(0, 180))
            cv2.ellipse(cells, blob, colour.tolist(), -1)
    return cv2.resize(cells, (side, side), interpolation=cv2.INTER_NEAREST)


def decoy(photo: np.ndarray, outline: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Something that is no cube: a patch of `photo` or a pattern in the cube sprite's `outline`, or a plain box."""
    size = outline.shape[1], outline.shape[0]
    kind = rng.random()
    if kind < 0.4:
        return masked(_patch(photo, size, rng), outline[..., 3])
    if kind < 0.7:
        return masked(cv2.resize(_pattern(rng), size), outline[..., 3])
    face = (3 * TILE, 3 * TILE)
    if kind < 0.88:
        faces = [_patch(photo, face, rng) for _ in range(6)]
    else:
        faces = [np.full((*face, 3), _colours(rng, 1)[0])] * 6
    return render_cube(faces, random_pose(rng), 88)


def fingers(rng: np.random.Generator, are_turning: bool = False) -> np.ndarray:
    """Fingers that reach in from one side of a square. What they hold fills its middle half.

    Up to four hold a cube by its edge. One or two that are turning it lie across its face.
    """
    side = 2 * SPRITE_SIDE
    skin = (_DARK_SKIN + (_LIGHT_SKIN - _DARK_SKIN) * rng.random()) * rng.normal(1, 0.04, 3)
    sprite = np.zeros((side, side, 4), np.uint8)
    widths, counts, reaches = (
        ((0.12, 0.2), (1, 3), (0.36, 0.6)) if are_turning else ((0.08, 0.14), (1, 5), (0.24, 0.42))
    )
    width, count = side * rng.uniform(*widths), rng.integers(*counts)
    first = side / 2 - width * (count - 1) / 2 + rng.normal(0, 0.07 * side)
    for finger in range(count):
        y = first + finger * width
        root = (int(width), int(y + (y - side / 2) * -0.2 + rng.normal(0, 6)))
        tip = (int(side * rng.uniform(*reaches)), int(y + rng.normal(0, 5)))
        for across in np.linspace(1, 0.2, 6):  # narrower and lighter strokes make it round
            colour = (skin * (1.05 - 0.4 * across**3)).clip(0, 255)
            cv2.line(sprite, root, tip, [*colour.tolist(), 255], int(width * across), cv2.LINE_AA)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), 1)
    return cv2.warpAffine(cv2.blur(sprite, (3, 3)), turn, (side, side))
