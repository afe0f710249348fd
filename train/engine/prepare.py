"""Reading a run's datasets, and saying what is in them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from teachcam.dataset import Dataset, Finding, merge, read_dataset
from teachcam.dataset.health import check_health, summary
from teachcam.errors import UserError
from teachcam.runs.events import Event, Message
from teachcam.runs.folder import RunOptions


def prepare(options: RunOptions, report: Callable[[Event], None]) -> Dataset:
    datasets, failures = [], []
    for folder in [*options.datasets, *([options.val] if options.val else [])]:
        try:
            datasets.append(read_dataset(Path(folder), skip_bad=options.skip_bad))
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
    report(Message("\n".join([summary(dataset), *(finding.text() for finding in check_health(dataset))])))
    if options.arch == "two-head" and (crowded := crowded_pictures(dataset)):
        raise UserError(crowded.text(5))
    return dataset


def crowded_pictures(dataset: Dataset) -> Finding | None:
    names = tuple(f"{sample.path}: {len(sample.boxes)} boxes" for sample in dataset.samples if len(sample.boxes) > 1)
    title = "two-head gives exactly one box for a picture, so it cannot learn from pictures with several"
    return Finding(title, "Choose another --arch.", names) if names else None
