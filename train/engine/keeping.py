"""Finding what a run can rehearse, so that it keeps what its base knew."""

from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from teachcam.boxes import Boxes
from teachcam.dataset import Sample, read_dataset
from teachcam.dataset.class_match import class_key
from teachcam.errors import UserError
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.synthesis.rehearsal import WithRehearsal, earlier_pictures, rendered_cubes
from teachcam.synthesis.views import Views
from train.families.learner import Knowledge

MOST_EARLIER_PICTURES = 120
MOST_GENERATIONS = 10


def with_rehearsal(
    lesson: Views, knowledge: Knowledge, earlier: Set[str], input_size: int, backdrops: Backdrops
) -> tuple[Views, str]:
    """Also gives a note for the user. `earlier` has the digests of the base's pictures that this run lacks."""
    rng = np.random.default_rng(1)
    rehearsed: dict[str, Views] = {}
    if class_key(CUBE_CLASS) in map(class_key, knowledge.names):
        rehearsed["rendered cubes"] = rendered_cubes(backdrops, rng)
    if samples := earlier_samples(knowledge, earlier):
        rehearsed[f"{len(samples)} pictures that it learned from"] = earlier_pictures(
            samples, input_size, backdrops, rng
        )
    note = f"Keeping what the base knew of: {', '.join(knowledge.names[:10])}."
    if not rehearsed:
        return lesson, note
    return WithRehearsal(lesson, list(rehearsed.values()), rng), f"{note} Rehearsing {' and '.join(rehearsed)}."


def earlier_samples(knowledge: Knowledge, digests: Set[str]) -> list[Sample]:
    """Those that are still where the base's runs found them and show a known class, with only its boxes."""
    names = {class_key(name): name for name in knowledge.names}
    found: dict[str, Sample] = {}
    folders = {folder for options in _lineage(knowledge.checkpoint) for folder in options.datasets}
    for folder in sorted(folders) if digests else ():
        with suppress(UserError, OSError):  # the user is free to move or delete them
            for sample in read_dataset(Path(folder), skip_bad=True).samples:
                boxes = [
                    box._replace(label=names[key]) for box in sample.boxes if (key := class_key(box.label)) in names
                ]
                if boxes and sample.facts.digest in digests:
                    found[sample.facts.digest] = replace(sample, boxes=Boxes.of(boxes, knowledge.names))
    return [found[digest] for digest in sorted(found)[:MOST_EARLIER_PICTURES]]  # digests are in no order


def _lineage(checkpoint: Path) -> Iterator[RunOptions]:
    """Of the run that made the checkpoint, of the one that made its base, and so on."""
    with suppress(UserError, OSError):
        for _ in range(MOST_GENERATIONS):
            if not checkpoint.is_absolute() and not checkpoint.is_file():  # a name, such as "bundled"
                return
            yield (options := Run(checkpoint.parent).options())
            checkpoint = Path(options.base)
