"""Reproduces the bundled cube detector: `python -m train.cubes DATA`. Run it again to carry on after a kill."""

import argparse
import sys
from pathlib import Path

from teachcam.system.failures import run_command
from train.device import choose_device
from train.recipes.cubes.data import load_data
from train.recipes.cubes.stages import STAGES, finish_stage, train_finder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the sets that weights/README.md lists")
    parser.add_argument("--out", type=Path, default=Path("runs/cubes"))
    parser.add_argument("--device")
    arguments = parser.parse_args()
    data, device = load_data(arguments.data), choose_device(arguments.device, print)
    for number in range(1, len(STAGES) + 1):
        train_finder(number, data, arguments.out, device)
        finish_stage(number, data, arguments.out)
    print(f"To ship it, copy cubes.onnx and cubes.pt from {arguments.out / f'stage-{number}'} to weights/.")


if __name__ == "__main__":
    sys.exit(run_command(main))
