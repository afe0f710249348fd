"""Reproduces the general finder, the second look and the world's features: `python -m train.second_look DATA`."""

import argparse
import sys
from pathlib import Path

from teachcam.system.failures import run_command
from train.recipes.look.world import make_files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the sets that weights/README.md lists")
    parser.add_argument("--material", type=Path, default=Path("runs/general-base"), help="the general base's --out")
    parser.add_argument("--out", type=Path, default=Path("runs/second-look"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    make_files(arguments.data, arguments.material, arguments.out)
    print(f"To ship them, copy the three files from {arguments.out} to weights/.")


if __name__ == "__main__":
    sys.exit(run_command(main))
