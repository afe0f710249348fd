"""What may make a dataset train badly, each with what to do."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from teachcam.dataset.class_match import class_key
from teachcam.dataset.input_size import input_sides, needed_size
from teachcam.dataset.model import Dataset, Finding, Sample

SMALLEST_VISIBLE = 6  # pixels at the network's input
FEW_BOXES = 30
FEW_NEGATIVES = 0.03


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
