"""A lit cube in perspective, as a sprite."""

from dataclasses import dataclass

import cv2
import numpy as np

from teachcam.synthesis.sprites import trimmed

# For each face: its outward normal, and the directions of its picture's x and y. The first two close the z axis.
_FACE_AXES = np.array(
    [
        [(0, 0, -1), (1, 0, 0), (0, 1, 0)],
        [(0, 0, 1), (-1, 0, 0), (0, 1, 0)],
        [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
        [(-1, 0, 0), (0, -1, 0), (0, 0, 1)],
        [(0, 1, 0), (-1, 0, 0), (0, 0, 1)],
        [(0, -1, 0), (1, 0, 0), (0, 0, 1)],
    ],
    float,
)
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], float)
_INSIDE = np.full((96, 96, 3), 25, np.uint8)


@dataclass(frozen=True)
class Pose:
    rotation: np.ndarray
    distance: float = 8.0  # from the camera, in half edges
    twist: float = 0.0  # of the first layer, in radians
    light: tuple[float, float, float] = (-0.3, -0.6, -0.75)
    ambient: float = 0.6
    glare: float = 0.0


def rotation(x: float, y: float, z: float) -> np.ndarray:
    about_x, about_y, about_z = (cv2.Rodrigues(axis)[0] for axis in np.diag([x, y, z]).astype(float))
    return about_z @ about_x @ about_y


def random_pose(rng: np.random.Generator) -> Pose:
    tilt = rng.normal(0, 0.12, 2) if rng.random() < 0.3 else rng.uniform(-0.85, 0.85, 2)
    roll = rng.normal(0, 0.15) if rng.random() < 0.65 else rng.uniform(-np.pi, np.pi)
    return Pose(
        rotation(tilt[0], tilt[1], roll) @ rotation(*(rng.integers(0, 4, 3) * np.pi / 2)),
        distance=rng.uniform(5, 16),
        twist=rng.uniform(-0.8, 0.8) if rng.random() < 0.15 else rng.normal(0, 0.015),
        light=(rng.normal(0, 0.6), rng.normal(-0.4, 0.5), -0.7),
        ambient=rng.uniform(0.35, 0.85),
        glare=max(0, rng.normal(0.05, 0.2)),
    )


def _slab(faces: list[np.ndarray], near: float, far: float) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Picture, corners and normal of each side of the part of the cube between two depths."""
    sides = []
    for face, (normal, right, down) in zip(faces, _FACE_AXES, strict=True):
        corners = normal + _CORNERS @ [right, down]
        corners[:, 2] = corners[:, 2].clip(near, far)
        if normal[2] == 0:
            face = face[round((near + 1) / 2 * len(face)) : round((far + 1) / 2 * len(face))]
        elif abs(corners[0, 2]) < 1:
            face = _INSIDE
        sides.append((face, corners, normal))
    return sides


def render_cube(faces: list[np.ndarray], pose: Pose, size: int) -> np.ndarray:
    """A BGRA sprite with premultiplied colours, cropped to the cube, whose edge is about `size` pixels long."""
    camera = np.array([0, 0, -pose.distance])
    cut = -1 + 2 / 3
    slabs = [(_slab(faces, -1, cut), pose.rotation @ rotation(0, 0, pose.twist)), (_slab(faces, cut, 1), pose.rotation)]
    if (camera @ pose.rotation)[2] < cut:  # the nearer slab is painted last
        slabs.reverse()

    side = 2 * size
    light = np.array(pose.light) / np.linalg.norm(pose.light)
    sprite: np.ndarray = np.zeros((side, side, 4), np.uint8)
    for sides, turn in slabs:
        for face, corners, normal in sides:
            points, facing = corners @ turn.T - camera, turn @ normal
            if facing @ points[0] > -0.05:
                continue
            lit = max(0.0, facing @ light)
            glare = pose.glare * lit**2
            shade = (pose.ambient + (1.1 - pose.ambient) * lit) * (1 - glare)
            texture = cv2.cvtColor(cv2.convertScaleAbs(face, alpha=shade, beta=255 * glare), cv2.COLOR_BGR2BGRA)
            # A pixel's overlap closes the seams between sides.
            flat = (_CORNERS + 1) / 2 * (np.array(face.shape[1::-1]) - 1.5) + 0.25
            screen = points[:, :2] / points[:, 2:] * pose.distance * size / 2 + side / 2
            warp = cv2.getPerspectiveTransform(flat.astype(np.float32), screen.astype(np.float32))
            layer = cv2.warpPerspective(texture, warp, (side, side))
            clear = cv2.merge([255 - layer[..., 3]] * 4)
            sprite = cv2.add(cv2.multiply(sprite, clear, scale=1 / 255), layer)
    return trimmed(sprite)
