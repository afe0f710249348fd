"""Train families of detector on one split for equal time, or take trained models, and compare them."""

import argparse
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from teachcam import Detector
from teachcam.dataset import add_dataset_options
from teachcam.dataset.class_match import match_classes
from teachcam.dataset.reading.scan import dataset_folder
from teachcam.errors import UserError
from teachcam.inference.model_info import BUNDLED_MODEL, model_path
from teachcam.runs.child import Child, CrashError
from teachcam.runs.console import Console
from teachcam.runs.events import Message, Progress
from teachcam.runs.families import FAMILIES
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.scoring.comparison import Results, measure, pictures_to_score
from teachcam.system.command_line import positive
from teachcam.system.extras import require_extra
from teachcam.system.failures import run_command
from teachcam.system.files import claim_free_path, require_unused
from teachcam.system.quit_signals import finishing_on_quit_signals
from teachcam.teaching.examples import read_examples, too_crowded


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="teachcam compare", description=__doc__)
    add = parser.add_argument
    add("dataset", metavar="DATASET", type=Path)
    add(
        "--arch", metavar="A", choices=FAMILIES, nargs="+", action="extend", default=[],
        help=f"families to train, from {', '.join(FAMILIES)} (default: all, unless --model is given). "
        "Their ImageNet weights are downloaded once: 550 MB for two-head, and 40 MB for the rest",
    )  # fmt: skip
    add("--model", metavar="M", type=model_path, nargs="+", action="extend", default=[], help="models already trained")
    add("--minutes", metavar="N", type=positive, default=5.0, help="for each family (default: 5)")
    add("--val", metavar="DATASET", type=Path, help="validate on this folder, and not on a part of the data")
    add("--device", metavar="D", help="for training: cpu, cuda, cuda:N or mps (default: the fastest present)")
    add("--out", metavar="DIR", type=Path, help="a new or empty folder (default: a new one in runs/)")
    add_dataset_options(parser)
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> None:
    arguments = parse(argv)
    require_extra("train", "ultralytics", "Comparing")
    if arguments.out:
        require_unused(arguments.out)
    folder, val = dataset_folder(arguments.dataset).resolve(), arguments.val and str(arguments.val.resolve())
    options = RunOptions([str(folder)], val, skip_bad=arguments.skip_bad, unannotated=arguments.unannotated)
    dataset = read_examples(options, Console()).dataset
    if not dataset.names:
        raise UserError(f"{folder}: no picture has a box, so there is nothing to compare on")
    # Before any training, so that a mistyped name costs no time.
    given = {path: Detector(path) for path in arguments.model}
    matches = {path: match_classes(path, given[path].info.names, folder, dataset.names) for path in given}

    archs = list(dict.fromkeys(arguments.arch or ([] if given else FAMILIES)))
    samples, notes = pictures_to_score(dataset, bool(archs), list(given.values()))
    for family in map(FAMILIES.__getitem__, list(archs)):
        if not arguments.arch and too_crowded(family, dataset):
            archs.remove(family.name)
            notes.append(f"{family.name} is left out: it gives one box for a picture, and some of these have several.")
        elif not family.weights:
            notes.append(f"{family.name} starts from scratch, and not from ImageNet.")
        elif family.pastes:
            notes.append(f"{family.name} also trains on cut-outs among backdrops, and the other families do not.")
    names = {path: "bundled" if path == BUNDLED_MODEL else str(path) for path in given}
    notes += [f"{names[path]}: {finding.text()}" for path, match in matches.items() for finding in match.findings]
    results = Results(f"Detectors compared on {folder.name}", notes)
    out = arguments.out or claim_free_path(Path("runs", f"compare-{folder.name}"), folder=True)
    out.mkdir(parents=True, exist_ok=True)

    stop = threading.Event()
    with finishing_on_quit_signals(stop.set):
        for path, detector in given.items():
            with results.adding(names[path], out):
                results.rows.append(measure(names[path], path, detector, samples, matches[path].aliases))
        for number, arch in enumerate(archs, 1):
            with results.adding(arch, out):
                if stop.is_set():
                    raise UserError("stopped before its turn")
                print(f"Training {arch} ({number} of {len(archs)}) for {arguments.minutes:g} minutes.", flush=True)
                run = Run(out.resolve() / arch)
                warnings = train_family(arch, _finetune_arguments(arguments), run, stop)
                results.rows.append(measure(arch, run.model, Detector(run.model), samples, {}))
                results.notes += [f"{arch}: {warning}" for warning in warnings]

    print(results.text(), f"Table and plot: {out / 'comparison.html'}", sep="\n")
    if results.failures:
        raise UserError("\n".join(f"{arch} gave no result: {cause}" for arch, cause in results.failures.items()))


def _finetune_arguments(arguments: argparse.Namespace) -> list[str | Path]:
    words = [arguments.dataset.resolve(), f"--minutes={arguments.minutes}"]
    words += [f"--val={arguments.val.resolve()}"] if arguments.val else []
    words += [f"--device={arguments.device}"] if arguments.device else []
    words += [f"--unannotated={arguments.unannotated}"] if arguments.unannotated else []
    return [*words, "--skip-bad"] if arguments.skip_bad else words


def train_family(arch: str, finetune_arguments: Sequence[str | Path], run: Run, stop: threading.Event) -> list[str]:
    """In a child process, whose crash costs no other family. Returns its warnings, and logs all that it says."""
    # The bundled base would give ours a head start, and would change the split by the pictures that it has seen.
    options = ["--arch", arch, "--base", "imagenet", "--keep-validation", "--out", run.folder, "--events"]
    log_path, warnings = run.folder.with_suffix(".log"), []
    with log_path.open("x", encoding="utf-8", errors="backslashreplace") as log, Console() as console:
        child = Child("train.finetune", *finetune_arguments, *options)
        try:
            for event in child.events():
                if stop.is_set():
                    child.stop()
                if isinstance(event, Progress):
                    console(event)
                elif isinstance(event, Message):
                    print(event.text, file=log, flush=True)
                    warnings += [event.text] if event.is_warning else []
        except CrashError as error:
            raise UserError(f"{str(error).splitlines()[0]} See {log_path}") from None
        finally:
            log.write(child.errors)
    return [*warnings, "It was stopped early."] if run.is_unfinished else warnings


if __name__ == "__main__":
    sys.exit(run_command(main))
