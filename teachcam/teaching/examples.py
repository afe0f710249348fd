"""The examples that a model learns from: reading them, saying what is in them, and holding some out."""

import hashlib
import json
from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from teachcam.dataset import Dataset, Finding, Sample, likeness, merge, read_dataset
from teachcam.dataset.reading.health import check_health, cost_of, needed_size, summary
from teachcam.dataset.reading.scan import dataset_folder
from teachcam.dataset.split import Split, read_saved_parts, split
from teachcam.errors import UserError
from teachcam.pictures import digest_of, read_shrunk
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.events import Event, Message
from teachcam.runs.families import Family
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.synthesis.views import Labelled
from teachcam.system.files import write_atomically

T = TypeVar("T")

FINGERPRINT_FILE = "fingerprint"
LABELLED_SIDE = 960
MOST_PICTURES, FEWEST_A_CLASS, MOST_EMPTY = 60, 6, 24  # for a linear head, which learns little from more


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


def absolute_dataset(dataset: Path) -> str:
    return str(dataset_folder(dataset).resolve())


def read_labelled(sample: Sample) -> Labelled:
    """Large enough for crops of small objects, and small enough to keep a few hundred."""
    picture = read_shrunk(sample.path, LABELLED_SIDE)
    scale = picture.shape[1] / sample.facts.width
    return picture, sample.boxes.scaled(scale, scale)


def varied_samples(samples: Sequence[Sample], most: int = MOST_PICTURES) -> list[Sample]:
    """Evenly through the dataset, and as many for a rare class as for a common one."""
    by_class: dict[int, list[Sample]] = {}
    for sample in samples:
        for class_id in np.unique(sample.boxes.class_ids).tolist():
            by_class.setdefault(class_id, []).append(sample)
    most = max(most, FEWEST_A_CLASS * len(by_class))
    with_boxes = [sample for sample in samples if len(sample.boxes)]
    each = [spread(its, -(-most // len(by_class))) for its in by_class.values()]
    chosen = list(dict.fromkeys(filter(None, chain(*zip_longest(*each), spread(with_boxes, most)))))[:most]
    kept = {*chosen, *spread([sample for sample in samples if not len(sample.boxes)], MOST_EMPTY)}
    return [sample for sample in samples if sample in kept]


def spread(items: Sequence[T], most: int) -> list[T]:
    return [items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


def count_scenes(samples: Sequence[Sample]) -> int:
    """A take, or a set of look-alike pictures, is one."""
    with_objects = [sample for sample in samples if len(sample.boxes)]
    vectors = likeness.signatures(with_objects)
    links = [*likeness.take_links(with_objects, vectors, False), *likeness.near_duplicates(vectors)]
    return len(likeness.groups_of(len(with_objects), links))


def too_crowded(family: Family, dataset: Dataset) -> Finding | None:
    names = tuple(f"{sample.path}: {len(sample.boxes)} boxes" for sample in dataset.samples if len(sample.boxes) > 1)
    title = f"{family.name} gives exactly one box for a picture, so it cannot learn from pictures with several"
    return Finding(title, "Choose another --arch.", names) if names and family.gives_one_box else None


def split_examples(examples: Examples, options: RunOptions, seen: Set[str], resumed: Run | None = None) -> Split:
    """`seen` has the digests of the pictures that the base trained on."""
    chosen = split(examples.dataset.samples, seen, within_takes=options.finishes_on_all)
    if resumed and resumed.state_files():
        chosen = _split_begun_with(resumed, examples.dataset, chosen, seen)
    for part, purpose in (("train", "train on"), ("val", "validate on")):
        if not any(len(sample.boxes) for sample in chosen.parts[part]):
            raise UserError(f"{options.datasets[0]}: no picture with a box is left to {purpose}; label more")
    return chosen


def record_examples(run: Run, options: RunOptions, examples: Examples, chosen: Split) -> None:
    run.save_options(options)
    chosen.save(run.split_folder)
    write_atomically(run.split_folder / FINGERPRINT_FILE, _fingerprint(examples.dataset, _digests(chosen)))


def _split_begun_with(run: Run, dataset: Dataset, todays: Split, seen: Set[str]) -> Split:
    """A resumed run must keep its split, or it would be scored on pictures that it has trained on.

    Since it began, pictures may have been added or become partly labelled, and a release may have split in another way.
    """
    saved = (run.split_folder / FINGERPRINT_FILE).read_text()
    for candidate in (todays, split(dataset.samples, seen)):  # these need no path to be as it was
        if _fingerprint(dataset, _digests(candidate)) == saved:
            return candidate
    listed = read_saved_parts(run.split_folder)
    digests = {part: [digest_of(path) for path in paths if path.is_file()] for part, paths in listed.items()}
    if _fingerprint(dataset, digests) != saved:
        raise UserError(f"{run.folder}: its pictures or classes have changed since it began; start a new run")
    usable = {sample.path.resolve(): sample for sample in dataset.samples}
    parts = {part: [usable[p] for p in map(Path.resolve, paths) if p in usable] for part, paths in listed.items()}
    kept = {sample.path.resolve() for samples in parts.values() for sample in samples}
    changed = sorted(kept ^ {*usable, *(path.resolve() for paths in listed.values() for path in paths)})
    title = "Pictures that were added, or are no longer fully labelled, since this run began"
    left_out = [Finding(title, "They are left out.", tuple(map(str, changed)))] if changed else []
    return replace(todays, parts=parts, findings=todays.findings + left_out)


def _digests(chosen: Split) -> dict[str, list[str]]:
    return {part: [sample.facts.digest for sample in samples] for part, samples in chosen.parts.items()}


def _fingerprint(dataset: Dataset, digests: dict[str, list[str]]) -> str:
    return hashlib.sha256(json.dumps([dataset.names, digests]).encode()).hexdigest()
