"""From a folder to a checked dataset: scan its files, gather their labels, and reconcile each picture's boxes."""

import argparse
from pathlib import Path
from typing import get_args

from teachcam.boxes import Box, Boxes
from teachcam.dataset.notes import unfinished_among
from teachcam.dataset.reading.findings import encoding_lines, findings_of, origin_line
from teachcam.dataset.reading.gather import Gathered, gather
from teachcam.dataset.reading.parts import parts_of
from teachcam.dataset.reading.reconcile import Unannotated, reconcile
from teachcam.dataset.reading.scan import scan
from teachcam.dataset.samples import Dataset, Finding, Sample
from teachcam.errors import UserError
from teachcam.system.progress import ShowProgress, progress_bar

MAX_CLASSES = 5_000


class BadFilesError(UserError):
    def __init__(self, folder: Path, faults: tuple[str, ...]) -> None:
        advice = "Mend them, or leave them out (--skip-bad)."
        super().__init__(Finding(f"{folder}: files that cannot be used", advice, faults, True).text())
        self.faults = faults


def read_dataset(
    folder: Path,
    *,
    skip_bad: bool = False,
    unannotated: Unannotated | None = None,
    progress: ShowProgress = progress_bar,
) -> Dataset:
    """Raises a UserError that lists every file that cannot be mended, unless told to skip those."""
    inventory = scan(folder)
    gathered = gather(inventory, progress)
    reconciled = reconcile(gathered, inventory.pictures, unannotated=unannotated, progress=progress)
    if reconciled.faults and not skip_bad:
        raise BadFilesError(folder, tuple(reconciled.faults))

    unfinished = unfinished_among(reconciled.boxes)
    usable = {picture: boxes for picture, boxes in reconciled.boxes.items() if picture not in unfinished}
    findings = findings_of(gathered, reconciled, [picture for picture in reconciled.boxes if picture in unfinished])
    encodings = encoding_lines(gathered)
    if not usable:
        lines = [f"{folder}: no labelled pictures found", *(finding.text() for finding in findings), *encodings]
        raise UserError("\n".join(lines))

    names = _class_names(folder, usable, gathered)
    classes = {picture: {box.label for box in boxes} for picture, boxes in usable.items()}
    parts = parts_of(inventory, gathered.class_lists, gathered.by_picture, classes)
    samples = [
        Sample(picture, reconciled.facts[picture], Boxes.of(boxes, names), parts[picture], inventory.root)
        for picture, boxes in usable.items()
    ]
    origin = origin_line(folder, gathered, (reconciled.formats[picture] for picture in usable))
    return Dataset(names, samples, [origin], findings, encodings)


def _class_names(folder: Path, usable: dict[Path, list[Box]], gathered: Gathered) -> tuple[str, ...]:
    """The classes that have boxes: in the order that the dataset declares, and otherwise alphabetical."""
    used = {box.label for boxes in usable.values() for box in boxes}
    if len(used) > MAX_CLASSES:
        raise UserError(f"{folder}: more than {MAX_CLASSES:,} classes")
    lists = dict.fromkeys(record.declared_names for picture in usable for record in gathered.by_picture[picture])
    return tuple(dict.fromkeys([*(name for names in lists for name in names if name in used), *sorted(used)]))


def add_dataset_options(parser: argparse.ArgumentParser) -> None:
    """They arrive as `skip_bad` and `unannotated`, the keywords of `read_dataset`."""
    parser.add_argument("--skip-bad", action="store_true", help="leave out files that cannot be used")
    parser.add_argument(
        "--unannotated",
        choices=get_args(Unannotated),
        help="pictures that a COCO or CVAT file lists with no box show no object (empty), "
        "or are not labelled yet (skip); needed when they are half of the file or more",
    )
