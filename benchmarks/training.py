"""Train for a set time, and score on pictures that the command never sees. `stock` is Ultralytics from scratch."""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.held_out import is_held_out, write_copy
from benchmarks.stock import train_stock
from teachcam import Detector
from teachcam.dataset import read_dataset
from teachcam.scoring.scores import score
from teachcam.system.processes import module_command

MINUTES = {"rubiks-emaraic": 10, "raccoon": 10, "bccd": 20, "look-alikes": 10, "screws": 10}


def write_without_held_out(folder, out):
    """Returns the held-out samples. The rest are copied, in their parts."""
    held = []
    for sample in read_dataset(folder).samples:
        if is_held_out(folder.name, sample):
            held.append(replace(sample, part=None))
        else:
            write_copy(sample, out / (sample.part or ""))
    return held


def train(base, minutes, backdrops, scratch):
    if base == "stock":
        train_stock("data", minutes, scratch)
        return
    command = module_command("train.finetune", "data", "--base", base, "--minutes", minutes, "--out", "run")
    command += ["--backdrops", backdrops.resolve()] if backdrops else []
    subprocess.run(command, cwd=scratch, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help=f"a folder called one of: {', '.join(MINUTES)}")
    parser.add_argument("--base", default="bundled", help="as for finetune, or stock")
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--backdrops", type=Path)
    parser.add_argument("--keep", type=Path, help="copy the run here")
    arguments = parser.parse_args()
    minutes = arguments.minutes or MINUTES[arguments.dataset.name]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        held = write_without_held_out(arguments.dataset, scratch / "data")
        started = time.perf_counter()
        train(arguments.base, minutes, arguments.backdrops, scratch)
        taken, detector = (time.perf_counter() - started) / 60, Detector(scratch / "run" / "model.onnx")
        if arguments.keep:
            shutil.copytree(scratch / "run", arguments.keep)
        # `raccoon` has copies of some training pictures in its test list.
        trained_on = {sample.facts.digest for sample in read_dataset(scratch / "data").samples}
    fresh = [sample for sample in held if sample.facts.digest not in trained_on | detector.info.trained_on]
    if not fresh:
        sys.exit("The base has trained on all of the held-out pictures.")
    scores, memory = score("", detector, fresh).overall, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(
        f"{arguments.dataset.name}, {arguments.base}: {taken:.2f} of {minutes:g} minutes, {memory:.1f} GB, "
        f"mAP50 {scores.map50:.3f}, mAP50-95 {scores.map50_95:.3f} on {len(fresh)} of {len(held)} held-out pictures"
    )


if __name__ == "__main__":
    main()
