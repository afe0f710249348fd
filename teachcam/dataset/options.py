"""The options of every command that reads a dataset."""

import argparse
from typing import Literal, get_args

# What the pictures are that a file such as COCO's lists with no box: negatives, or not labelled yet.
Unannotated = Literal["empty", "skip"]


def add_dataset_options(parser: argparse.ArgumentParser) -> None:
    """They arrive as `skip_bad` and `unannotated`, the keywords of `read_dataset`."""
    parser.add_argument("--skip-bad", action="store_true", help="leave out files that cannot be used")
    parser.add_argument(
        "--unannotated",
        choices=get_args(Unannotated),
        help="pictures that a COCO or CVAT file lists with no box show no object (empty), "
        "or are not labelled yet (skip); needed when they are half of the file or more",
    )
