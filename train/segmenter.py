"""Reproduces the bundled segmenter from Meta's weights: `python -m train.segmenter`."""

import argparse
import sys
from pathlib import Path

from teachcam.system.failures import run_command
from train.recipes.segmenter.export import SOURCE, make_segmenter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default=SOURCE, help="a folder with its two files, in place of downloading them")
    parser.add_argument("--out", type=Path, default=Path("runs/segmenter"))
    arguments = parser.parse_args()
    make_segmenter(arguments.source, arguments.out, print)
    print(f"To ship it, copy {arguments.out} to weights/.")


if __name__ == "__main__":
    sys.exit(run_command(main))
