"""How a cube detector does on the sources that the recipe holds out."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from teachcam import Detector
from teachcam.synthesis.camera_faults import add_noise, compress, expose, motion_blur
from teachcam.synthesis.views import Labelled
from train.evaluation.metrics import mistakes
from train.recipes.cubes.data import Photo, labelled

THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6)
WIDTH, HEIGHT = 1280, 720


def far_and_dim(photos: Sequence[Labelled], rooms: Sequence[Labelled]) -> Iterator[Labelled]:
    """Each photograph in a 720p frame of a room, with its cube 60 to 150 px tall; dim, blurred, noisy, compressed."""
    rng = np.random.default_rng(0)
    for index, (picture, boxes) in enumerate(photos):
        scale = rng.uniform(60, 150) / boxes.sizes[0, 1]
        centre = (boxes.xyxy[0, :2] + boxes.xyxy[0, 2:]) / 2 * scale
        x, y = rng.uniform(120, (WIDTH - 120, HEIGHT - 120)) - centre
        frame = cv2.resize(rooms[index % len(rooms)][0], (WIDTH, HEIGHT))
        small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        cv2.warpAffine(small, np.array([[1, 0, x], [0, 1, y]]), (WIDTH, HEIGHT), frame, 0, cv2.BORDER_TRANSPARENT)
        frame = motion_blur(expose(frame, rng.uniform(0.3, 0.6)), rng.uniform(5, 15), rng.uniform(0, np.pi))
        yield compress(add_noise(frame, rng.uniform(4, 10), rng), 75), boxes[0].scaled(scale, scale).shifted(x, y)


def assess(detector: Detector, sources: dict[str, list[Photo]]) -> dict[str, dict[float, float]]:
    """For each measure, its rate at each of THRESHOLDS."""
    rooms = labelled(sources["rooms-held-out"] + sources["everyday-held-out"])
    sets = {name: iter(labelled(sources[name])) for name in ("office", "home", "clips", "tutorial-opt")}
    sets["far and dim"] = far_and_dim(labelled(sources["office"] + sources["home"]), rooms)
    sets["rooms"] = iter(rooms)
    results: dict[str, dict[float, float]] = {}
    for name, pictures in sets.items():
        pairs = [(truth, detector.timed(picture, min(THRESHOLDS))[0]) for picture, truth in pictures]
        for threshold in THRESHOLDS:
            kept = [(truth, found[found.scores > threshold]) for truth, found in pairs]
            rates: dict[str, float | np.floating] = {}
            if name == "rooms":
                rates["cube-free pictures with a box"] = np.mean([len(found) > 0 for _, found in kept])
            else:
                missed = sum(len(mistakes(*pair)[0]) for pair in kept)
                rates[f"cubes found: {name}"] = 1 - missed / sum(len(truth) for truth, _ in kept)
            if name == "clips":
                rates["frames with exactly one box: clips"] = np.mean([len(found) == 1 for _, found in kept])
            for measure, rate in rates.items():
                results.setdefault(measure, {})[threshold] = round(float(rate), 4)
    return results
