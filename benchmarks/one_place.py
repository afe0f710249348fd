"""Teach each object in one place, and look for it in others and in unrelated photos. It prints a table. Linux only."""

import argparse
import itertools
import math
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.stock import train_stock
from teachcam import Detector
from teachcam.dataset import read_dataset
from teachcam.dataset.picture_list import read_list
from teachcam.pictures import files_under, read_picture
from teachcam.runs.events import Progress, from_line
from teachcam.scoring.scores import score
from teachcam.system.processes import module_command
from train.recipes.cubes.data import cube_free

OBJECTS = ("mug", "scissors", "boards", "bucket", "groceries", "wallet")
RECIPES = ("teach", "photographs", "offline", "stock")
LONGEST_STEP = 1.2  # seconds between two reports of progress. A longer gap is other work.


def train(recipe, data, name, minutes, scratch, base="bundled"):
    """With a cache of its own, so that no outline is left from another run, and `offline` has no backdrops.

    Returns the views that it trained on, and the seconds that they took.
    """
    teach = data / "one-place" / name / "teach"
    if recipe == "teach":
        subprocess.run(
            module_command("teachcam.teach", teach, "--out", scratch / "run"), check=True, capture_output=True
        )
        return math.nan, math.nan
    if recipe == "stock":
        train_stock(teach, minutes, scratch)
        return math.nan, math.nan
    command = module_command("train.finetune", teach, "--minutes", minutes, "--base", base, "--out", "run", "--events")
    if recipe == "photographs":
        command += ["--backdrops", data / "everyday"]
    env = os.environ | {"XDG_CACHE_HOME": str(scratch)}
    with subprocess.Popen(command, cwd=scratch, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        events = map(from_line, child.stdout)
        times, epochs = np.transpose([(time.perf_counter(), e.epoch) for e in events if isinstance(e, Progress)])
        child.wait()
    is_training = np.diff(times) < LONGEST_STEP
    pictures = len(read_list(scratch / "run" / "split" / "train.txt"))
    return np.diff(epochs)[is_training].sum() * pictures, np.diff(times)[is_training].sum()


def measure(model, data, name):
    """The shares of objects found, of pictures with a wrong box, and of reserved and other sets' photos with a box."""
    detector, unrelated = Detector(model), cube_free(data)
    scored = score("", detector, read_dataset(data / "one-place" / name / "elsewhere").samples)
    wrong = sum(len(mistake.false) > 0 for mistake in scored.mistakes()) / len(scored.samples)
    reserved = unrelated["no-cube"] + unrelated["everyday"][1::2]
    others = [
        path
        for other in OBJECTS
        if other != name
        for path in files_under(data / "one-place" / other / "elsewhere")[::2]
    ]
    alarms = (np.mean([len(detector(read_picture(path))) > 0 for path in paths]) for paths in (reserved, others))
    return scored.overall.recall, wrong, *alarms


def row(name, recipe, seconds, share, rate, *shares):
    training = "- | -" if math.isnan(rate) else f"{share:.0%} | {rate:.0f}"
    print(f"| {name} | {recipe} | {seconds:.1f} | {training} |", *(f"{each:.1%} |" for each in shares), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with one-place, everyday and no-cube")
    parser.add_argument("--objects", nargs="+", default=OBJECTS)
    parser.add_argument("--recipes", nargs="+", default=RECIPES[:2], choices=RECIPES)
    parser.add_argument("--minutes", nargs="+", type=float, default=[2])
    parser.add_argument("--base", type=os.path.abspath, help="a checkpoint, in place of the bundled base")
    parser.add_argument("--keep", type=Path, help="copy the runs into this folder")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    print("| Object | Recipe | Seconds | Spent training | Views a second ", end="")
    print("| Found elsewhere | With a wrong box | Unrelated with a box | Other sets with a box |\n" + "|---" * 9 + "|")
    for minutes, recipe in itertools.product(arguments.minutes, arguments.recipes):
        figures = []
        for name in arguments.objects:
            with tempfile.TemporaryDirectory() as folder:
                started, run = time.perf_counter(), Path(folder, "run")
                views, seconds = train(recipe, data, name, minutes, run.parent, arguments.base or "bundled")
                speed = time.perf_counter() - started, seconds / 60 / minutes, views / seconds
                figures.append([*speed, *measure(run / "model.onnx", data, name)])
                row(f"`{name}`", recipe, *figures[-1])
                if arguments.keep:
                    shutil.copytree(run, arguments.keep / f"{name}-{recipe}-{minutes:g}")
        row("Mean", recipe, *np.mean(figures, axis=0))


if __name__ == "__main__":
    main()
