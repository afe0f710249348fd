"""Teach the objects in labelled folders in seconds, with no training and no download."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from teachcam.dataset import add_dataset_options
from teachcam.downloads.everyday_model import located
from teachcam.inference.model_info import model_path
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.console import Console
from teachcam.runs.events import reporting_failure
from teachcam.runs.folder import new_run
from teachcam.runs.options import RunOptions
from teachcam.system.failures import run_command
from teachcam.system.files import require_unused
from teachcam.teaching.examples import absolute_dataset, read_examples
from teachcam.teaching.quick_run import QuickRun


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="teachcam teach", description=__doc__)
    add = parser.add_argument
    add("datasets", metavar="DATASET", type=Path, nargs="+", help="labelled folders; their classes merge by name")
    add("--base", metavar="MODEL", type=model_path, help="the new model also knows all that this does; may be bundled")
    add("--out", metavar="DIR", type=Path, help="a new or empty folder (default: a new one in runs/)")
    add("--val", metavar="DATASET", type=Path, help="score it on this folder, and not on a part of the data")
    add("--keep-validation", action="store_true", help="never learn the part that is chosen for scoring")
    add_dataset_options(parser)
    add("--events", action="store_true", help="for programs: print JSON lines")
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> None:
    started, arguments = time.monotonic(), parse(argv)
    with Console(as_json=arguments.events, has_bar=False) as console, reporting_failure(console):
        if arguments.out:
            require_unused(arguments.out)
        options = RunOptions(
            datasets=[absolute_dataset(folder) for folder in arguments.datasets],
            val=arguments.val and absolute_dataset(arguments.val),
            base=str(located(arguments.base, may_ask=not arguments.events).resolve()) if arguments.base else "",
            skip_bad=arguments.skip_bad,
            unannotated=arguments.unannotated,
            size=INPUT_SIZE,
            keep_validation=arguments.keep_validation,
            trains=False,
        )
        quick = QuickRun(options, read_examples(options, console), console, started)
        quick.run(new_run(arguments.out, options))


if __name__ == "__main__":
    sys.exit(run_command(main))
