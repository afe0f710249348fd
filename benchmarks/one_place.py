"""Teach each object in one place, and look for it in others and in unrelated photos. It prints a table. Linux only."""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.stock import train_stock
from teachcam import Detector
from teachcam.dataset import read_dataset
from teachcam.downloads.extras import SEGMENTER
from teachcam.pictures import files_under, read_picture
from teachcam.scoring.scores import score
from teachcam.system.processes import module_command

OBJECTS = ("mug", "scissors", "boards")
RECIPES = ("photographs", "offline", "stock")


def train(recipe, data, name, minutes, scratch):
    """With a cache of its own, so that no outline is left from another run, and `offline` has neither download."""
    teach = data / "one-place" / name / "teach"
    if recipe == "stock":
        train_stock(teach, minutes, scratch)
        return
    command = module_command("train.finetune", teach, "--minutes", minutes, "--out", "run")
    if recipe == "photographs":
        shutil.copytree(SEGMENTER.folder, scratch / "teachcam" / SEGMENTER.name)
        command += ["--backdrops", data / "everyday"]
    env = os.environ | {"XDG_CACHE_HOME": str(scratch)}
    subprocess.run(command, cwd=scratch, env=env, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)


def measure(model, data, name):
    detector = Detector(model)
    scored = score("", detector, read_dataset(data / "one-place" / name / "elsewhere").samples)
    wrong = sum(len(mistake.false) > 0 for mistake in scored.mistakes()) / len(scored.samples)
    alarms = np.mean([len(detector(read_picture(path))) > 0 for path in files_under(data / "no-cube")])
    return f"{detector.conf:.2f} | {scored.overall.recall:.1%} | {wrong:.1%} | {alarms:.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with one-place, everyday and no-cube")
    parser.add_argument("--objects", nargs="+", default=OBJECTS)
    parser.add_argument("--recipes", nargs="+", default=RECIPES, choices=RECIPES)
    parser.add_argument("--minutes", nargs="+", type=float, default=[3, 1])
    parser.add_argument("--keep", type=Path, help="copy the runs into this folder")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    if "photographs" in arguments.recipes and not SEGMENTER.is_present:
        sys.exit("First run: teachcam fetch segmenter")
    print("| Object | Recipe | Minutes | Threshold | Found elsewhere | With a wrong box | Unrelated with a box |")
    print("|---|---|---|---|---|---|---|")
    for minutes, recipe, name in itertools.product(arguments.minutes, arguments.recipes, arguments.objects):
        with tempfile.TemporaryDirectory() as folder:
            started, run = time.perf_counter(), Path(folder, "run")
            train(recipe, data, name, minutes, run.parent)
            taken = (time.perf_counter() - started) / 60
            print(f"| `{name}` | {recipe} | {taken:.1f} | {measure(run / 'model.onnx', data, name)} |", flush=True)
            if arguments.keep:
                shutil.copytree(run, arguments.keep / f"{name}-{recipe}-{minutes:g}")


if __name__ == "__main__":
    main()
