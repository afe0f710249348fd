"""The flat faces of a cube, in the styles that are sold."""

import cv2
import numpy as np

TILE = 32
# BGR: white, yellow, red, orange, blue, green. Opposite faces are neighbours in the list.
CLASSIC = np.array([(235, 238, 238), (25, 215, 240), (35, 25, 190), (15, 110, 245), (175, 70, 15), (65, 150, 15)])
BRIGHT = np.array([(240, 242, 242), (60, 240, 230), (55, 45, 240), (40, 140, 255), (235, 145, 25), (70, 215, 70)])


def _rounded_square(margin: float, radii: list[float]) -> np.ndarray:
    """Coverage of one tile. Margin and the four corner radii are fractions of its side."""
    y, x = (np.mgrid[:TILE, :TILE] + 0.5) / TILE - 0.5
    radius = np.minimum(np.array(radii)[(y > 0) * 2 + (x > 0)], 0.5 - margin)
    inner = 0.5 - margin - radius
    distance = np.hypot(np.maximum(np.abs(x) - inner, 0), np.maximum(np.abs(y) - inner, 0)) - radius
    return np.clip(0.5 - distance * TILE, 0, 1)


def _sticker_mask(order: int, margin: float, radius: float, inner_radius: float) -> np.ndarray:
    """Speed cubes round the corners that point at the centre piece more than the rest."""

    def tile(row: int, column: int) -> np.ndarray:
        is_corner_piece = row in (0, order - 1) and column in (0, order - 1)
        corners = [(row + down, column + right) for down in (0, 1) for right in (0, 1)]
        inner = [not is_corner_piece and 0 < y < order and 0 < x < order for y, x in corners]
        return _rounded_square(margin, [inner_radius if is_inner else radius for is_inner in inner])

    return np.block([[tile(row, column) for column in range(order)] for row in range(order)])[..., None]


def random_faces(rng: np.random.Generator, order: int = 3, kind: str | None = None) -> list[np.ndarray]:
    """Six faces of a "black", "white", "dotted", "stickerless" or "seamless" cube, solved or scrambled."""
    kind = kind or rng.choice(["black", "white", "dotted", "stickerless"], p=[0.4, 0.13, 0.05, 0.42])
    is_bare = kind in ("stickerless", "seamless")
    blend = rng.uniform(0.5, 1) if is_bare else rng.random()
    palette = CLASSIC + (BRIGHT - CLASSIC) * blend + rng.normal(0, 12, (6, 3))
    if rng.random() < 0.12:
        palette += (255 - palette) * rng.uniform(0.15, 0.4)  # pastel

    body = np.full(3, rng.uniform(5, 45) if kind == "black" else rng.uniform(200, 250))
    if is_bare:
        mask = _sticker_mask(order, rng.uniform(0.008, 0.035), rng.uniform(0.04, 0.14), rng.uniform(0.1, 0.4))
    elif kind == "dotted":
        mask = _sticker_mask(order, rng.uniform(0.1, 0.2), 0.5, 0.5)
    else:
        radius = rng.uniform(0.04, 0.2)
        mask = _sticker_mask(order, rng.uniform(0.04, 0.12), radius, rng.choice([radius, 0.32]))

    scrambled = rng.choice([0, 0.3, 1], p=[0.5, 0.1, 0.4] if kind == "seamless" else [0.3, 0.15, 0.55])
    seam_brightness = rng.uniform(0.1, 0.6)
    faces = []
    for face in range(6):
        colours = np.where(rng.random((order, order)) < scrambled, rng.integers(0, 6, (order, order)), face)
        tiles = palette[colours].repeat(TILE, axis=0).repeat(TILE, axis=1)
        picture = tiles * mask + (tiles * seam_brightness if is_bare else body) * (1 - mask)
        if kind == "seamless":  # the pieces meet so closely that only the holes between four of them are dark
            holes = np.clip(3 * cv2.blur(1 - mask, (7, 7)) - 0.7, seam_brightness / 3, 1)[..., None]
            picture = tiles + (picture - tiles) * holes
        if kind in ("white", "dotted"):
            picture[TILE::TILE] *= 0.55
            picture[:, TILE::TILE] *= 0.55
        faces.append(picture.clip(0, 255).astype(np.uint8))
    if order == 3 and rng.random() < 0.5:
        logo = "".join(rng.choice(list("GMQRXY"), 2))
        ink, weight = rng.integers(0, 200, 3).tolist(), 4 if kind == "seamless" else 1
        cv2.putText(faces[0], logo, (TILE + 6, TILE + 21), 0, 0.45, ink, weight, cv2.LINE_AA)
    return faces
