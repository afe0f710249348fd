"""Train families of detector on one split for equal time, or take trained models, and compare them."""

import argparse
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from teachcam import Detector
from teachcam.dataset import Dataset, Sample, add_dataset_options
from teachcam.dataset.class_match import match_classes
from teachcam.dataset.reading.scan import dataset_folder
from teachcam.dataset.split import split
from teachcam.errors import UserError
from teachcam.inference.model_info import BUNDLED_MODEL, model_path
from teachcam.runs.console import Console
from teachcam.runs.events import Failed, Message, Progress, from_line, unexplained_end
from teachcam.runs.families import FAMILIES
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.scoring.comparison import measure
from teachcam.system.command_line import positive
from teachcam.system.extras import require_extra
from teachcam.system.failures import run_command
from teachcam.system.files import claim_free_path, require_unused
from teachcam.system.processes import module_command
from teachcam.system.quit_signals import finishing_on_quit_signals
from teachcam.teaching.examples import read_for_run, too_crowded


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
    from teachcam.scoring.comparison import Results

    if arguments.out:
        require_unused(arguments.out)
    folder, val = dataset_folder(arguments.dataset).resolve(), arguments.val and str(arguments.val.resolve())
    options = RunOptions([str(folder)], val, skip_bad=arguments.skip_bad, unannotated=arguments.unannotated)
    dataset = read_for_run(options, Console()).dataset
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


def pictures_to_score(dataset: Dataset, will_train: bool, given: list[Detector]) -> tuple[list[Sample], list[str]]:
    """The same pictures for every model, as far as possible new to all of them, with notes that say which."""
    if will_train or any(sample.part in ("val", "test") for sample in dataset.samples):
        chosen = split(dataset.samples)
        part = "test" if _has_boxes(chosen.parts["test"]) else "val"
        pool, kind = chosen.parts[part], {"test": "test ", "val": "validation "}[part]
        notes = [finding.text(0) for finding in chosen.findings]
        if will_train and part == "val":
            notes.append("They also chose each checkpoint and threshold. Add a test part for scores free of that.")
    else:
        pool, kind, notes = dataset.samples, "", []
    if not _has_boxes(pool):
        raise UserError("no picture with a box is left to score on; label more")
    fresh = [sample for sample in pool if not any(sample.facts.digest in model.info.trained_on for model in given)]
    if len(fresh) < len(pool) and _has_boxes(fresh):
        notes.append(f"{len(pool) - len(fresh)} more are left out, as a given model trained on them.")
        notes.append("The rest may be that model's validation pictures, or look like its training ones: try new ones.")
        pool = fresh
    if not all(model.info.trained_on for model in given):
        notes.append("A model from elsewhere does not record what it trained on, so it may have seen these pictures.")
    return pool, [f"Scored on {len(pool)} {kind}pictures, and timed on 720p frames.", *notes]


def _has_boxes(samples: list[Sample]) -> bool:
    return any(len(sample.boxes) for sample in samples)


def _finetune_arguments(arguments: argparse.Namespace) -> list[str | Path]:
    words = [arguments.dataset.resolve(), f"--minutes={arguments.minutes}"]
    words += [f"--val={arguments.val.resolve()}"] if arguments.val else []
    words += [f"--device={arguments.device}"] if arguments.device else []
    words += [f"--unannotated={arguments.unannotated}"] if arguments.unannotated else []
    return [*words, "--skip-bad"] if arguments.skip_bad else words


def train_family(arch: str, finetune_arguments: Sequence[str | Path], run: Run, stop: threading.Event) -> list[str]:
    """Returns the trainer's warnings. All that it says goes to a log beside the run."""
    # The bundled base would give ours a head start, and would change the split by the pictures that it has seen.
    options = ["--arch", arch, "--base", "imagenet", "--out", run.folder, "--events"]
    command = module_command("train.finetune", *finetune_arguments, *options)
    log_path, cause = run.folder.with_suffix(".log"), None
    warnings = []
    with (
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"TQDM_DISABLE": "1"},  # progress bars would litter the log
        ) as child,
        log_path.open("x", encoding="utf-8", errors="backslashreplace") as log,
        Console() as console,
    ):
        assert child.stdin and child.stdout
        for line in child.stdout:
            if stop.is_set():
                child.stdin.close()
            match from_line(line.rstrip("\n")):
                case Message(text, is_warning):
                    print(text, file=log, flush=True)
                    if is_warning:
                        warnings.append(text)
                case Failed(text):
                    cause = text
                case Progress() as progress:
                    console(progress)
    if child.returncode:
        raise UserError(cause or f"{unexplained_end(child.returncode)} See {log_path}")
    return [*warnings, "It was stopped early."] if run.is_unfinished else warnings


if __name__ == "__main__":
    sys.exit(run_command(main))
