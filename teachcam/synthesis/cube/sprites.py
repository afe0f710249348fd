"""What views of cubes paste: convex cut-outs, rendered cubes, and decoys that are nearly cubes."""

import cv2
import numpy as np

from teachcam.pictures import shrink
from teachcam.synthesis.cube.faces import BRIGHT, CLASSIC, TILE, random_faces
from teachcam.synthesis.cube.render import random_pose, render_cube
from teachcam.synthesis.decoys import patch_of
from teachcam.synthesis.sprites import masked

SPRITE_SIDE = 144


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


def rendered_cube(rng: np.random.Generator, kind: str | None = None) -> np.ndarray:
    return render_cube(random_faces(rng, kind=kind), random_pose(rng), 88)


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
        return masked(patch_of(photo, size, rng), outline[..., 3])
    if kind < 0.7:
        return masked(cv2.resize(_pattern(rng), size), outline[..., 3])
    face = (3 * TILE, 3 * TILE)
    if kind < 0.88:
        faces = [patch_of(photo, face, rng) for _ in range(6)]
    else:
        faces = [np.full((*face, 3), _colours(rng, 1)[0])] * 6
    return render_cube(faces, random_pose(rng), 88)
