"""Reproduces the bundled base for new objects: `python -m train.general_base DATA`. Run it again after a kill."""

import argparse
import sys
from pathlib import Path

from teachcam.system.command_line import count
from teachcam.system.failures import run_command
from train.device import choose_device
from train.recipes.general.training import train_general_base

VIEWS = 360_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds everyday and cut-outs: see weights/README.md")
    parser.add_argument("--out", type=Path, default=Path("runs/general-base"))
    parser.add_argument("--views", type=count, default=VIEWS)
    parser.add_argument("--device")
    arguments = parser.parse_args()
    path = train_general_base(arguments.data, arguments.out, arguments.views, choose_device(arguments.device, print))
    print(f"To ship it, copy {path} to weights/.")


if __name__ == "__main__":
    sys.exit(run_command(main))
