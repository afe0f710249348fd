"""Checking, opening and training on thousands of 720p pictures."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from teachcam.dataset import read_dataset
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.formats import voc
from teachcam.dataset.reading.health import check_health
from teachcam.dataset.split import split
from teachcam.pictures import encode_jpeg
from teachcam.synthesis.cube.scenes import random_scene
from teachcam.system.processes import module_command

SCENES = 200


def grow(folder, start, end, scenes):
    for index in range(start, end):
        jpeg, boxes = scenes[index % SCENES]
        path = folder / f"{index}.jpg"
        path.write_bytes(jpeg + str(index).encode())  # so that no two files are the same
        path.with_suffix(".xml").write_bytes(voc.to_xml(path, (1280, 720), list(boxes)))


def timed(title, work):
    started = time.perf_counter()
    result = work()
    print(f"    {title}: {time.perf_counter() - started:.3f} s", flush=True)
    return result


def check(folder):
    dataset = read_dataset(folder)
    return check_health(dataset), split(dataset.samples)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", action="store_true", help="also train on 5,000 pictures for an epoch")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    scenes = [(encode_jpeg(p, 85), boxes) for p, boxes in (random_scene(rng, 1280, 720) for _ in range(SCENES))]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "set")
        folder.mkdir()
        for start, end in ((0, 5_000), (5_000, 10_000)):
            grow(folder, start, end, scenes)
            print(f"{end} pictures")
            timed("read, check and split", lambda: check(folder))
            entry = timed("open in the editor", lambda: Workspace(folder)).entries[-1]
            timed("load and save one picture's labels", lambda entry=entry: Document(entry).add(entry.boxes[0]))
            if arguments.train and not start:
                command = module_command("train.finetune", folder, "--epochs", "1", "--out", Path(scratch, "run"))
                subprocess.run(command, check=True, stdout=sys.stderr)
                print(
                    f"    training's peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB"
                )


if __name__ == "__main__":
    main()
