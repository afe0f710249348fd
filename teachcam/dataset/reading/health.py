"""What may make a dataset train badly, each with what to do, and the input size that its objects need."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from teachcam.dataset.class_match import class_key
from teachcam.dataset.samples import Dataset, Finding, Sample
from teachcam.pictures.letterbox import INPUT_SIZE, STRIDE

SMALLEST_VISIBLE = 6  # pixels at the network's input
FEW_BOXES = 30
FEW_NEGATIVES = 0.03

# A box's longer side, in pixels at the input.
TOO_SMALL = 11  # for a class's median box
ENOUGH = 14  # for three quarters of its boxes
LARGEST_CHOSEN = 1600


def input_sides(sample: Sample, size: int) -> np.ndarray:
    """Width and height of each box as the network sees it."""
    return sample.boxes.sizes * size / max(sample.facts.width, sample.facts.height)


def needed_size(samples: Sequence[Sample]) -> int:
    """The usual one, unless some class is too small at it and the pictures hold more detail."""
    sides: dict[str, list[float]] = defaultdict(list)
    for sample in samples:
        for label, side in zip(sample.boxes.labels, input_sides(sample, INPUT_SIZE).max(axis=1), strict=True):
            sides[label].append(side)
    small = [float(np.quantile(its_sides, 0.25)) for its_sides in sides.values() if np.median(its_sides) < TOO_SMALL]
    if not small:
        return INPUT_SIZE
    detail = float(np.median([max(sample.facts.width, sample.facts.height) for sample in samples]))
    return max(INPUT_SIZE, STRIDE * round(min(INPUT_SIZE * ENOUGH / min(small), detail, LARGEST_CHOSEN) / STRIDE))


def cost_of(size: int) -> str:
    return f"Detecting will take about {(size / INPUT_SIZE) ** 2:.1f} times as long as at {INPUT_SIZE} px."


def box_counts(dataset: Dataset) -> dict[str, int]:
    counts = Counter(label for sample in dataset.samples for label in sample.boxes.labels)
    return {name: counts[name] for name in dataset.names}


def summary(dataset: Dataset) -> str:
    counts = box_counts(dataset)
    negatives = sum(len(sample.boxes) == 0 for sample in dataset.samples)
    total = f"{len(dataset.samples)} pictures ({negatives} with no object), {sum(counts.values())} boxes"
    classes = (f"    {name}: {count}" for name, count in counts.items())
    return "\n".join([*dataset.origins, total, *classes, *dataset.encodings])


def check_health(dataset: Dataset, size: int | None = None) -> list[Finding]:
    """The reader's findings, and those about the dataset as a whole."""
    samples = dataset.samples
    size = size or needed_size(samples)
    findings = [
        Finding("Duplicate pictures", "Keep one of each, so that it is not counted twice.", _duplicates(samples)),
        Finding(
            "Class names that differ only in case or spacing",
            "They train as separate classes; give them one name if they are one thing.",
            _similar_names(dataset.names),
        ),
        Finding(
            f"Pictures with boxes too small to see at {size}",
            f"A side is under {SMALLEST_VISIBLE} px there. Move closer, or crop the pictures.",
            tuple(sample.short_name for sample in samples if (input_sides(sample, size) < SMALLEST_VISIBLE).any()),
        ),
        Finding(
            "Classes with few boxes",
            f"Aim for {FEW_BOXES} or more of each, at several distances and in several places.",
            tuple(f"{name}: {count}" for name, count in box_counts(dataset).items() if count < FEW_BOXES),
        ),
    ]
    findings = [*dataset.findings, *(finding for finding in findings if finding.items)]
    if sum(len(sample.boxes) == 0 for sample in samples) < FEW_NEGATIVES * len(samples):
        advice = "Add about one picture in ten that shows the same places with no object, to cut false alarms."
        findings.append(Finding("Few or no negatives", advice))
    return findings


def _duplicates(samples: Sequence[Sample]) -> tuple[str, ...]:
    by_digest = defaultdict(list)
    for sample in samples:
        by_digest[sample.facts.digest].append(sample.short_name)
    return tuple(" = ".join(names) for names in by_digest.values() if len(names) > 1)


def _similar_names(names: Sequence[str]) -> tuple[str, ...]:
    by_letters = defaultdict(list)
    for name in names:
        by_letters[class_key(name)].append(f'"{name}"')
    return tuple(" and ".join(spellings) for spellings in by_letters.values() if len(spellings) > 1)
