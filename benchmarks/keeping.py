"""Teach a base more of a class that it knows, and set what it finds afterwards beside what it found before."""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.held_out import write_copy
from teachcam import Boxes, Detector
from teachcam.dataset import read_dataset
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.live.sources.video import read_video
from teachcam.pictures import read_picture
from teachcam.scoring.scores import score
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.system.processes import module_command
from train.recipes.cubes.data import cube_free

CASES = {
    "known": "the cube detector is taught rubiks-emaraic, which it has trained on",
    "odd": "it is taught the mug as a cube of an odd look",
    "new-class": "it is taught rubiks-emaraic and the mug, as a class of its own",
    "taught": "a model of the mug is taught the scissors as a mug of an odd look",
}


def samples_of(folder, label):
    samples = read_dataset(folder).samples
    return [replace(s, boxes=Boxes.of([box._replace(label=label) for box in s.boxes], [label])) for s in samples]


def finetune(datasets, base, out, options):
    command = module_command("train.finetune", *datasets, "--base", base, "--out", out, *options)
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    return out / "model.onnx"


def with_a_box(pictures, label=None):
    def measure(detector):
        return np.mean([any(label in (None, box.label) for box in detector(picture)) for picture in pictures()])

    return measure


def found(samples):
    return lambda detector: score("", detector, samples).overall.recall


def run_case(case, data, folder, options):
    """Returns the base, the new model, and the measures to take of both."""

    def one_place(name, label):
        for sample in samples_of(data / "one-place" / name / "teach", label):
            write_copy(sample, folder / name)
        measures[f"`{name}` elsewhere: found"] = found(samples_of(data / "one-place" / name / "elsewhere", label))
        return folder / name

    measures, base = {}, BUNDLED_MODEL
    if case == "taught":
        base = finetune([one_place("mug", "mug")], "bundled", folder / "base", options)
        datasets = [one_place("scissors", "mug")]
    else:
        for video in sorted((data / "videos").glob("cube-*")):
            measures[f"`{video.stem}`: frames with a box"] = with_a_box(
                lambda video=video: (frame.picture for frame in read_video(video)), CUBE_CLASS
            )
        measures["`cubes-mixed`: found"] = found(samples_of(data / "cubes-mixed", CUBE_CLASS))
        datasets = [] if case == "odd" else [data / "rubiks-emaraic"]
        if case != "known":
            datasets.append(one_place("mug", CUBE_CLASS if case == "odd" else "mug"))
    free = cube_free(data)
    measures["Reserved photos with a box"] = with_a_box(
        lambda: map(read_picture, free["no-cube"] + free["everyday"][1::2])
    )
    return base, finetune(datasets, base, folder / "run", options), measures


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options, such as --minutes 2, go to finetune.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--case", choices=CASES, default="known", help="; ".join(map(": ".join, CASES.items())))
    parser.add_argument("--keep", type=Path, help="leave the runs in this new folder")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        *models, measures = run_case(arguments.case, arguments.data.resolve(), folder, options or ["--minutes", "2"])
        before, after = map(Detector, models)
        print(f"| | Before | After |\n|---|---|---|\n| Threshold | {before.conf:.2f} | {after.conf:.2f} |")
        for name, measure in measures.items():
            print(f"| {name} | {measure(before):.1%} | {measure(after):.1%} |", flush=True)


if __name__ == "__main__":
    main()
