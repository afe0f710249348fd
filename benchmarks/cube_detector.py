"""Cube detectors side by side, each at its own threshold, on pictures that none of them trained on."""

import argparse
import time
from pathlib import Path

import numpy as np

from teachcam import Boxes, Detector
from teachcam.dataset import read_dataset
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.live.sources.video import read_video
from teachcam.pictures import files_under, read_picture
from teachcam.scoring.metrics import Evaluation
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from train.recipes.cubes.assess import patched_and_dim, plain
from train.recipes.cubes.data import FACES_TRAINED_ON, cube_free, faces, reserved


def with_cubes(frames):
    for folder in sorted(frames.iterdir()):
        yield folder.name, ((read_picture(sample.path), sample.boxes) for sample in read_dataset(folder).samples)


def without_cubes(data, wants_all):
    photos = reserved(cube_free(data))
    yield "reserved photos", plain(photos)
    yield "reserved photos, patched", patched_and_dim(photos)
    if wants_all:
        videos = [path for path in sorted((data / "videos").iterdir()) if not path.name.startswith("cube")]
        nothing = Boxes.of([], [CUBE_CLASS])
        yield "videos with no cube", ((frame.picture, nothing) for path in videos for frame in read_video(path))
        yield "other people's faces", plain(faces(data)[FACES_TRAINED_ON:])
        for folder in ("one-place", "caltech3/images/motorcycle", "raccoon/images"):
            yield folder, plain(files_under(data / folder))


def measure(detectors, pictures):
    """Each detector's figures. They take turns on each picture, so that all meet the same load."""
    pairs, seconds = {detector: [] for detector in detectors}, {detector: [] for detector in detectors}
    for picture, truth in pictures:
        detectors = detectors[1:] + detectors[:1]  # the first finds the picture out of the cache
        for detector in detectors:
            started = time.process_time()
            pairs[detector].append((truth, detector(picture)))
            seconds[detector].append(time.process_time() - started)
    return len(pairs[detectors[0]]), [figures(pairs[detector], seconds[detector]) for detector in pairs]


def figures(pairs, seconds):
    counts = np.array([len(found) for _, found in pairs])
    if not len(pairs[0][0]):
        return {"Have a box": f"{np.mean(counts > 0):.1%}"}
    return {
        "Found": f"{Evaluation(pairs).recall(0):.1%}",
        "Exactly one box": f"{np.mean(counts == 1):.1%}",
        "CPU ms, median and mean": f"{1000 * np.median(seconds):.2f}, {1000 * np.mean(seconds):.2f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("frames", type=Path, help="the folder that benchmarks.cube_videos built")
    parser.add_argument("models", type=Path, nargs="*", default=[BUNDLED_MODEL])
    parser.add_argument("--all", action="store_true", help="also five videos and four more sets with no cube")
    arguments = parser.parse_args()
    detectors = [Detector(model, threads=1) for model in arguments.models]
    print("| Set | Pictures | Measure |", *(f"{model} |" for model in arguments.models))
    print("|---" * (3 + len(detectors)) + "|")
    for name, pictures in (*with_cubes(arguments.frames), *without_cubes(arguments.data, arguments.all)):
        count, columns = measure(detectors, pictures)
        for row in columns[0]:
            print(f"| {name} | {count} | {row} |", *(f"{column[row]} |" for column in columns), flush=True)


if __name__ == "__main__":
    main()
