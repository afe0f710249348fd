"""`teachcam compare` on a public dataset, with its held-out pictures as the test part. Other options are passed on."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.held_out import is_held_out, write_copy
from teachcam.dataset import read_dataset
from train import compare


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    arguments, passed_on = parser.parse_known_args()
    name = arguments.dataset.name
    with tempfile.TemporaryDirectory() as scratch:
        for sample in read_dataset(arguments.dataset).samples:
            write_copy(sample, Path(scratch, name, "test" if is_held_out(name, sample) else sample.part or "train"))
        compare.main([str(Path(scratch, name)), *passed_on])


if __name__ == "__main__":
    main()
