"""Teach the detector the objects in labelled folders. With no DATASET, it trains on a small rendered sample."""

import argparse
import os
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from teachcam.errors import UserError, require_extra, run_command
from teachcam.runs.events import Message
from teachcam.runs.folder import ARCHS, DEFAULT_ARCH, Run, RunOptions, TwoHeadOptions, runs_in
from teachcam.synthesis.cube.sample import write_sample
from teachcam.system.command_line import count, positive
from teachcam.system.files import claim_free_path, require_unused
from teachcam.system.quit_signals import finishing_on_quit_signals
from train.engine.console import Console
from train.engine.prepare import prepare
from train.families.pretrained import fetch_weights

RUNS_FOLDER = Path("runs")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="teachcam finetune", description=__doc__)
    add = parser.add_argument
    add("datasets", metavar="DATASET", type=Path, nargs="*", help="labelled folders; their classes merge by name")
    add("--val", metavar="DATASET", type=Path, help="validate on this folder, and not on a part of the data")
    add("--base", metavar="B", help="bundled (default), imagenet, or an Ultralytics checkpoint")
    add("--arch", metavar="A", choices=ARCHS, default=DEFAULT_ARCH, help=f"the family: {', '.join(ARCHS)}")
    add("--minutes", metavar="N", type=positive, help="time for the whole command (default: until it converges)")
    add("--epochs", metavar="N", type=count, help="passes over the training pictures")
    add("--device", metavar="D", help="cpu, cuda, cuda:N or mps (default: the fastest present)")
    add("--out", metavar="DIR", type=Path, help="a new or empty folder (default: a new one in runs/)")
    add("--resume", action="store_true", help="carry on the run in --out, or the latest unfinished one in runs/")
    add("--skip-bad", action="store_true", help="leave out files that cannot be used")
    add("--monitor", action="store_true", help="serve live curves through TensorBoard on 127.0.0.1:9000")
    add("--events", action="store_true", help="for programs: print JSON lines, and stop when standard input closes")
    add = parser.add_argument_group("for --arch two-head").add_argument
    add("--box-loss", choices=("mse", "huber", "diou"), help="default: mse")
    add("--box-weight", metavar="W", type=positive, help="of the box loss (default: 1)")
    add("--class-weight", metavar="W", type=positive, help="of the class loss (default: 1)")
    add("--unfreeze", action="store_const", const=True, help="also train VGG16's last block")
    arguments = parser.parse_args(argv)
    if _two_head_options(arguments) and arguments.arch != "two-head" and not arguments.resume:
        parser.error("--box-loss, --box-weight, --class-weight and --unfreeze are for --arch two-head")
    if arguments.arch != DEFAULT_ARCH and arguments.base not in (None, "imagenet"):
        parser.error(f"--arch {arguments.arch} takes no --base. For a checkpoint of that family, leave --arch out.")
    arguments.base = arguments.base or ("bundled" if arguments.arch == DEFAULT_ARCH else "imagenet")
    return arguments


def _two_head_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {field.name: getattr(arguments, field.name) for field in fields(TwoHeadOptions)}
    return {name: value for name, value in given.items() if value is not None}


def main(argv: Sequence[str] | None = None) -> None:
    started = time.monotonic()
    arguments = parse(argv)
    require_extra("train", "ultralytics", "Training")
    with Console(as_json=arguments.events) as console:
        if arguments.resume:
            run = _run_to_resume(arguments.out, [str(folder.resolve()) for folder in arguments.datasets])
            options = run.options()
            console(Message(f"Resuming {run.folder}, with the options that it was started with."))
            dataset = prepare(options, console)
        else:
            if arguments.out:
                require_unused(arguments.out)
            folders = arguments.datasets or [_sample(console)]
            options = _options(folders, arguments)
            dataset = prepare(options, console)

        started += fetch_weights(options, console)
        from train.engine.training_run import (
            Session,  # only now, so that bad labels are reported without waiting for torch
        )

        session = Session(options, dataset, console, arguments.device)
        if not arguments.resume:
            run = Run(arguments.out or claim_free_path(RUNS_FOLDER / Path(options.datasets[0]).name, folder=True))
        if arguments.events:
            threading.Thread(target=_stop_at_end_of_input, args=[session.stop], daemon=True).start()
        with finishing_on_quit_signals(session.stop.set):
            session.run(run, started, arguments.monitor)


def _options(folders: list[Path], arguments: argparse.Namespace) -> RunOptions:
    is_path = arguments.base not in ("bundled", "imagenet") and Path(arguments.base).is_file()
    # 20 epochs are the two-head tutorial's, and enough for the sample, which is only for seeing the trainer work.
    is_short = not arguments.minutes and (arguments.arch == "two-head" or not arguments.datasets)
    return RunOptions(
        datasets=[str(folder.resolve()) for folder in folders],
        val=arguments.val and str(arguments.val.resolve()),
        base=str(Path(arguments.base).resolve()) if is_path else arguments.base,
        minutes=arguments.minutes,
        epochs=arguments.epochs or (20 if is_short else None),
        skip_bad=arguments.skip_bad,
        arch=arguments.arch,
        two_head=TwoHeadOptions(**_two_head_options(arguments)),
    )


def _sample(console: Console) -> Path:
    folder = claim_free_path(Path("datasets", "rendered-sample"), folder=True)
    write_sample(folder)
    console(Message(f"No DATASET was given, so this trains on a sample of rendered cubes, drawn into {folder}."))
    return folder


def _run_to_resume(out: Path | None, datasets: list[str]) -> Run:
    for run in [Run(out)] if out else runs_in(RUNS_FOLDER):
        if run.is_unfinished and datasets in ([], run.options().datasets):
            return run
    raise UserError(f"{out or RUNS_FOLDER}: no unfinished run{' on this data' if datasets else ''} to resume")


def _stop_at_end_of_input(stop: threading.Event) -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    stop.set()


if __name__ == "__main__":
    sys.exit(run_command(main))
