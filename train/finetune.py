"""Teach the detector the objects in labelled folders. With no DATASET, it trains on a small rendered sample."""

import argparse
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from teachcam.dataset import add_dataset_options
from teachcam.errors import UserError
from teachcam.inference.model_info import MAX_INPUT_SIZE
from teachcam.pictures.letterbox import STRIDE
from teachcam.runs.console import Console
from teachcam.runs.events import Message, reporting_failure
from teachcam.runs.families import DARKNET_FAMILY, DEFAULT_FAMILY, FAMILIES, FamilyOption
from teachcam.runs.folder import RUNS_FOLDER, Run, new_run, runs_in
from teachcam.runs.options import RunOptions
from teachcam.synthesis.cube.sample import write_sample
from teachcam.system.allocator import keep_freed_memory
from teachcam.system.command_line import count, positive
from teachcam.system.extras import require_extra
from teachcam.system.failures import run_command
from teachcam.system.files import claim_free_path, require_unused
from teachcam.system.processes import on_end_of_input
from teachcam.system.quit_signals import finishing_on_quit_signals
from teachcam.teaching.backdrops import offer_downloads
from teachcam.teaching.examples import absolute_dataset, read_examples
from train.families.pretrained import fetch_weights

SMALLEST_SIZE = 128
DARKNET_ENDING = re.compile(r"\.(weights|conv\.\d+)$", re.IGNORECASE)
SAMPLE_EPOCHS = 20  # enough for seeing the trainer work


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="teachcam finetune", description=__doc__)
    add = parser.add_argument
    add("datasets", metavar="DATASET", type=Path, nargs="*", help="labelled folders; their classes merge by name")
    add("--val", metavar="DATASET", type=Path, help="validate on this folder, and not on a part of the data")
    add("--keep-validation", action="store_true", help="never train on the part that is chosen for validation")
    add("--base", metavar="B", help="bundled (default), imagenet, a taught model, a checkpoint, or Darknet's .weights")
    add("--arch", metavar="A", choices=FAMILIES, help=f"the family: {', '.join(FAMILIES)}")
    add("--backdrops", metavar="DIR", type=Path, help="photographs of anything else, in place of the downloaded ones")
    add("--size", metavar="N", type=_input_size, help="the input size (default: 416, or what small boxes need)")
    add("--minutes", metavar="N", type=positive, help="time for the whole command (default: until it converges)")
    add("--epochs", metavar="N", type=count, help="passes over the training pictures")
    add("--device", metavar="D", help="cpu, cuda, cuda:N or mps (default: the fastest present)")
    add("--out", metavar="DIR", type=Path, help="a new or empty folder (default: a new one in runs/)")
    add("--resume", action="store_true", help="carry on the run in --out, or the latest unfinished one in runs/")
    add_dataset_options(parser)
    add("--monitor", action="store_true", help="serve live curves through TensorBoard on 127.0.0.1:9000")
    add("--events", action="store_true", help="for programs: print JSON lines, and stop when standard input closes")
    for family in FAMILIES.values():
        group = parser.add_argument_group(f"for --arch {family.name}")
        for option in family.options:
            group.add_argument(option.flag, help=option.help, **_kind_of(option))
    arguments = parser.parse_args(argv)
    is_darknet = DARKNET_ENDING.search(arguments.base or "")
    arguments.arch = arguments.arch or (DARKNET_FAMILY if is_darknet else DEFAULT_FAMILY).name
    chosen = FAMILIES[arguments.arch]
    for family in FAMILIES.values():
        given = [option.flag for option in family.options if getattr(arguments, option.name) is not None]
        if given and family is not chosen and not arguments.resume:
            parser.error(f"{given[0]} is for --arch {family.name}")
    if is_darknet and chosen is not DARKNET_FAMILY:
        parser.error(f"Darknet's weights are a --base only for --arch {DARKNET_FAMILY.name}")
    if not (chosen.takes_base or chosen is DARKNET_FAMILY) and arguments.base not in (None, "imagenet"):
        parser.error(f"--arch {chosen.name} takes no --base. For a checkpoint of that family, leave --arch out.")
    if arguments.size and not chosen.takes_size:
        parser.error(f"--arch {chosen.name} takes no --size")
    arguments.base = arguments.base or ("bundled" if chosen.takes_base else "imagenet")
    return arguments


def _input_size(text: str) -> int:
    if not (SMALLEST_SIZE <= count(text) <= MAX_INPUT_SIZE and int(text) % STRIDE == 0):
        raise argparse.ArgumentTypeError(
            f"{text} is not a multiple of {STRIDE} from {SMALLEST_SIZE} to {MAX_INPUT_SIZE}"
        )
    return int(text)


def _kind_of(option: FamilyOption) -> dict[str, Any]:
    if option.choices:
        return {"choices": option.choices}
    return {"action": "store_const", "const": True} if option.default is False else {"type": positive, "metavar": "W"}


def main(argv: Sequence[str] | None = None) -> None:
    started = time.monotonic()
    arguments = parse(argv)
    keep_freed_memory()  # before any thread has a heap of its own
    with Console(as_json=arguments.events) as console, reporting_failure(console):
        require_extra("train", "ultralytics", "Training")
        if arguments.resume:
            run = _run_to_resume(arguments.out, [absolute_dataset(folder) for folder in arguments.datasets])
            options = run.options()
            console(Message(f"Resuming {run.folder}, with the options that it was started with."))
        else:
            if arguments.out:
                require_unused(arguments.out)
            options = _options(arguments.datasets or [_sample(console)], arguments)
        examples = read_examples(options, console)

        before_downloads = time.monotonic()
        offer_downloads(options, not arguments.events, console)
        fetch_weights(options, console)
        started += time.monotonic() - before_downloads

        from train.engine.training_run import TrainingRun  # only now, so that bad labels need not wait for torch

        training = TrainingRun(options, examples, console, arguments.device, started, run if arguments.resume else None)
        if not arguments.resume:
            run = new_run(arguments.out, options)
        if arguments.events:
            on_end_of_input(training.stop.set)
        with finishing_on_quit_signals(training.stop.set):
            training.run(run, arguments.monitor)


def _options(folders: list[Path], arguments: argparse.Namespace) -> RunOptions:
    family = FAMILIES[arguments.arch]
    is_path = arguments.base not in ("bundled", "imagenet") and Path(arguments.base).is_file()
    usual_epochs = family.epochs if arguments.datasets else SAMPLE_EPOCHS
    given = {option.name: getattr(arguments, option.name) for option in family.options}
    return RunOptions(
        datasets=[absolute_dataset(folder) for folder in folders],
        val=arguments.val and absolute_dataset(arguments.val),
        base=str(Path(arguments.base).resolve()) if is_path else arguments.base,
        minutes=arguments.minutes,
        epochs=arguments.epochs or (None if arguments.minutes else usual_epochs),
        skip_bad=arguments.skip_bad,
        arch=family.name,
        family_options={name: value for name, value in given.items() if value is not None},
        backdrops=arguments.backdrops and str(arguments.backdrops.resolve()),
        unannotated=arguments.unannotated,
        size=arguments.size,
        keep_validation=arguments.keep_validation,
    )


def _sample(console: Console) -> Path:
    folder = claim_free_path(Path("datasets", "rendered-sample"), folder=True)
    write_sample(folder)
    console(Message(f"No DATASET was given, so this trains on a sample of rendered cubes, drawn into {folder}."))
    return folder


def _run_to_resume(out: Path | None, datasets: list[str]) -> Run:
    for run in [Run(out)] if out else runs_in(RUNS_FOLDER):
        if run.is_unfinished and run.options().trains and datasets in ([], run.options().datasets):
            return run
    raise UserError(f"{out or RUNS_FOLDER}: no unfinished run{' on this data' if datasets else ''} to resume")


if __name__ == "__main__":
    sys.exit(run_command(main))
