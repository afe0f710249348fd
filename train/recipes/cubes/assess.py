"""The pictures that a cube detector is tried on, its figures on them, and the search for its false alarms."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from teachcam import Boxes, Detector
from teachcam.boxes import Box
from teachcam.pictures import read_picture, read_shrunk
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.scoring.metrics import Evaluation, Pair
from teachcam.synthesis.camera_faults import add_noise, compress, expose, motion_blur
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.synthesis.cube.views import FalseAlarm
from teachcam.synthesis.views import Labelled
from train.recipes.cubes.data import HELD_OUT, CubeData, reserved

WIDTH, HEIGHT = 1280, 720
LOWEST_THRESHOLD = 0.1
ALARM_SHARE = 0.01  # of the choosing pictures, for the finder alone
CHOOSING = "cube-free, for choosing the threshold"

ALARM_SCORE = 0.12


class Answers(dict[str, list[Pair]]):
    """By the set's name."""

    @property
    def pairs(self) -> list[Pair]:
        return list(chain.from_iterable(self.values()))


def far_and_dim(photos: Sequence[Labelled], rooms: Sequence[Path]) -> Iterator[Labelled]:
    """Each photograph in a 720p frame of a room, in poor light, with its cube 60 to 150 px tall."""
    rng = np.random.default_rng(0)
    for index, (picture, boxes) in enumerate(photos):
        scale = rng.uniform(60, 150) / boxes.sizes[0, 1]
        centre = (boxes.xyxy[0, :2] + boxes.xyxy[0, 2:]) / 2 * scale
        x, y = rng.uniform(120, (WIDTH - 120, HEIGHT - 120)) - centre
        frame = cv2.resize(read_picture(rooms[index % len(rooms)]), (WIDTH, HEIGHT))
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        cv2.warpAffine(small, np.array([[1, 0, x], [0, 1, y]]), (WIDTH, HEIGHT), frame, 0, cv2.BORDER_TRANSPARENT)
        yield in_poor_light(frame, rng), boxes[0].scaled(scale, scale).shifted(x, y)


def in_poor_light(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Dim, blurred, noisy and compressed."""
    frame = motion_blur(expose(frame, rng.uniform(0.3, 0.6)), rng.uniform(5, 15), rng.uniform(0, np.pi))
    return compress(add_noise(frame, rng.uniform(4, 10), rng), 75)


def plain(paths: Sequence[Path]) -> Iterator[Labelled]:
    return ((read_picture(path), Boxes.of([], [CUBE_CLASS])) for path in paths)


def patched_and_dim(paths: Sequence[Path]) -> Iterator[Labelled]:
    """As `far_and_dim`, with the middle of another cube-free photograph in the cube's place."""
    patches = []
    for picture, nothing in plain(paths[::-1]):
        side = min(picture.shape[:2]) // 4
        patch = picture[side : 3 * side, side : 3 * side]
        patches.append((patch, Boxes.of([Box(CUBE_CLASS, (0, 0, 2 * side, 2 * side))], nothing.names)))
    return ((picture, boxes[:0]) for picture, boxes in far_and_dim(patches, paths))


def choosing(data: CubeData, patchings: int = 1) -> Iterator[Labelled]:
    """The cube-free pictures that choose thresholds: each photo as it is, and so many times with another's patch."""
    photos = data.cube_free["everyday"][::2]
    turns = (len(photos) * number // (2 * patchings) for number in range(patchings))
    return chain(plain(photos), *(patched_and_dim(photos[turn:] + photos[:turn]) for turn in turns))


def answers(detector: Detector, data: CubeData) -> Answers:
    rooms, reported = data.cube_free["no-cube"], reserved(data.cube_free)
    sets = {name: iter(data.photos[name]) for name in HELD_OUT} | {
        "far and dim": far_and_dim(data.photos["office"] + data.photos["home"], rooms),
        "cube-free": plain(reported),
        "cube-free, patched and dim": patched_and_dim(reported),
        CHOOSING: choosing(data),
    }
    return Answers((name, [(truth, detector(picture)) for picture, truth in views]) for name, views in sets.items())


def threshold_for(cube_free: Sequence[Pair], share: float = ALARM_SHARE) -> float:
    """At which that share of the pictures have a box."""
    threshold = Evaluation(cube_free).threshold_allowing(round(share * len(cube_free)))
    return max(LOWEST_THRESHOLD, math.ceil(100 * threshold) / 100)


def figures(answered: dict[str, list[Pair]]) -> Iterator[str]:
    for name, pairs in answered.items():
        counts = np.array([len(found) for _, found in pairs])
        rates = f"{(counts > 0).mean():.1%} have a box"
        if len(pairs[0][0]):
            rates = f"{Evaluation(pairs).recall(0):.1%} found, {(counts == 1).mean():.1%} with exactly one box"
        yield f"{name:38} {len(pairs):4} pictures: {rates}"


def false_alarms(model: Path, backdrops: Iterable[Path]) -> Iterator[FalseAlarm]:
    detector = Detector(model, ALARM_SCORE)
    for path in dict.fromkeys(backdrops):
        found = detector(picture := read_shrunk(path, INPUT_SIZE))
        yield from (((picture, found[:0]), box) for box in found.xyxy[:2])
