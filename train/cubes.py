"""Reproduces the bundled cube detector: `python -m train.cubes DATA`. Run it again to carry on after a kill."""

import argparse
import sys
from pathlib import Path

from teachcam.errors import run_command
from train.recipes.cubes.data import load_objects, load_sources
from train.recipes.cubes.stages import STAGES, train_stage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the sets that weights/README.md lists")
    parser.add_argument("--out", type=Path, default=Path("runs/cubes"))
    parser.add_argument("--objects", type=Path, default=Path("/usr/share/tuxpaint/stamps"), help="Tux Paint's stamps")
    parser.add_argument("--last-stage", type=int, choices=range(1, len(STAGES) + 1), default=len(STAGES))
    arguments = parser.parse_args()
    objects, sources = load_objects(arguments.objects), load_sources(arguments.data)
    for number in range(1, arguments.last_stage + 1):
        if not (arguments.out / f"stage-{number}" / "cubes.onnx").exists():
            train_stage(number, sources, objects, arguments.out)
    print(f"To ship it, copy cubes.onnx and cubes.pt from {arguments.out / f'stage-{number}'} to weights/.")


if __name__ == "__main__":
    sys.exit(run_command(main))
