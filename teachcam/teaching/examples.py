"""The examples that a model learns from: reading them, saying what is in them, and holding some out."""

import hashlib
import json
from collections.abc import Callable, Set
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from teachcam.dataset import Dataset, Finding, merge, read_dataset
from teachcam.dataset.reading.health import check_health, cost_of, needed_size, summary
from teachcam.dataset.split import Split, split
from teachcam.errors import UserError
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.events import Event, Message
from teachcam.runs.families import Family
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.system.files import write_atomically


class Examples(NamedTuple):
    dataset: Dataset
    health: list[Finding]
    size: int  # of the network's input


def read_examples(options: RunOptions, report: Callable[[Event], None]) -> Examples:
    datasets, failures = [], []
    for folder in [*options.datasets, *([options.val] if options.val else [])]:
        try:
            datasets.append(read_dataset(Path(folder), skip_bad=options.skip_bad, unannotated=options.unannotated))
        except UserError as error:
            failures.append(str(error))
    if failures:
        raise UserError("\n".join(failures))
    if options.val:
        for dataset in datasets[:-1]:
            dataset.samples = [s if s.part == "test" else replace(s, part="train") for s in dataset.samples]
        datasets[-1].samples = [replace(sample, part="val") for sample in datasets[-1].samples]
        if not datasets[-1].names:
            raise UserError(f"{options.val}: it has no boxes, so it cannot give a score")
    dataset = merge(datasets)
    size = options.size or (needed_size(dataset.samples) if options.family.takes_size else INPUT_SIZE)
    health = check_health(dataset, size)
    report(Message("\n".join([summary(dataset), *(finding.text() for finding in health)])))
    if crowded := too_crowded(options.family, dataset):
        raise UserError(crowded.text(5))
    if size != INPUT_SIZE:
        reason = "" if options.size else f"Some objects are too small for {INPUT_SIZE} px. "
        report(Message(f"{reason}The model's input is {size} px. {cost_of(size)}"))
    return Examples(dataset, health, size)


def too_crowded(family: Family, dataset: Dataset) -> Finding | None:
    names = tuple(f"{sample.path}: {len(sample.boxes)} boxes" for sample in dataset.samples if len(sample.boxes) > 1)
    title = f"{family.name} gives exactly one box for a picture, so it cannot learn from pictures with several"
    return Finding(title, "Choose another --arch.", names) if names and family.gives_one_box else None


def split_examples(examples: Examples, options: RunOptions, seen: Set[str]) -> Split:
    """`seen` has the digests of the pictures that the base trained on."""
    chosen = split(examples.dataset.samples, seen)
    for part, purpose in (("train", "train on"), ("val", "validate on")):
        if not any(len(sample.boxes) for sample in chosen.parts[part]):
            raise UserError(f"{options.datasets[0]}: no picture with a box is left to {purpose}; label more")
    return chosen


def record_examples(run: Run, options: RunOptions, examples: Examples, chosen: Split) -> None:
    """A resumed run must have the same split, or it would be scored on pictures that it has trained on."""
    parts = {part: [sample.facts.digest for sample in samples] for part, samples in chosen.parts.items()}
    fingerprint = hashlib.sha256(json.dumps([examples.dataset.names, parts]).encode()).hexdigest()
    path = run.folder / "split" / "fingerprint"
    if run.state_files() and path.read_text() != fingerprint:
        raise UserError(f"{run.folder}: its pictures, classes or base have changed since it began; start a new run")
    run.save_options(options)
    chosen.save(path.parent)
    write_atomically(path, fingerprint)
