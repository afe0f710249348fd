"""From a folder to a checked dataset: scan its files, gather their labels, and settle each picture's boxes."""

from pathlib import Path

from teachcam.boxes import Box, Boxes
from teachcam.dataset.findings import encoding_lines, findings_of, origin_line
from teachcam.dataset.gather import Gathered, gather
from teachcam.dataset.model import Dataset, Finding, Sample
from teachcam.dataset.options import Unannotated
from teachcam.dataset.parts import parts_of
from teachcam.dataset.scan import scan
from teachcam.dataset.settle import settle
from teachcam.dataset.unfinished import unfinished_among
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
    settled = settle(gathered, inventory.pictures, unannotated=unannotated, progress=progress)
    if settled.faults and not skip_bad:
        raise BadFilesError(folder, tuple(settled.faults))

    unfinished = unfinished_among(settled.boxes)
    usable = {picture: boxes for picture, boxes in settled.boxes.items() if picture not in unfinished}
    findings = findings_of(gathered, settled, [picture for picture in settled.boxes if picture in unfinished])
    encodings = encoding_lines(gathered)
    if not usable:
        lines = [f"{folder}: no labelled pictures found", *(finding.text() for finding in findings), *encodings]
        raise UserError("\n".join(lines))

    names = _class_names(folder, usable, gathered)
    classes = {picture: {box.label for box in boxes} for picture, boxes in usable.items()}
    parts = parts_of(inventory, gathered.class_lists, gathered.by_picture, classes)
    samples = [
        Sample(picture, settled.facts[picture], Boxes.of(boxes, names), parts[picture], inventory.root)
        for picture, boxes in usable.items()
    ]
    origin = origin_line(folder, gathered, (settled.formats[picture] for picture in usable))
    return Dataset(names, samples, [origin], findings, encodings)


def _class_names(folder: Path, usable: dict[Path, list[Box]], gathered: Gathered) -> tuple[str, ...]:
    """The classes that have boxes: in the order that the dataset declares, and otherwise alphabetical."""
    used = {box.label for boxes in usable.values() for box in boxes}
    if len(used) > MAX_CLASSES:
        raise UserError(f"{folder}: more than {MAX_CLASSES:,} classes")
    lists = dict.fromkeys(record.declared_names for picture in usable for record in gathered.by_picture[picture])
    return tuple(dict.fromkeys([*(name for names in lists for name in names if name in used), *sorted(used)]))
