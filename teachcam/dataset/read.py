"""From a folder to a checked dataset."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from teachcam.boxes import Box, Boxes
from teachcam.dataset.gather import FORMATS, JSON, Gathered, Gatherer, format_of, label_files
from teachcam.dataset.mend import mend
from teachcam.dataset.model import Dataset, Finding, Sample
from teachcam.dataset.parts import listed_parts, part_named, part_of_folder
from teachcam.dataset.scan import Inventory, scan
from teachcam.errors import UserError
from teachcam.labels.record import LabelError, Record
from teachcam.pictures import PictureFacts, inspect_picture
from teachcam.system.processes import usable_cores
from teachcam.system.progress import ShowProgress, progress_bar

MAX_CLASSES = 5_000


class BadFilesError(UserError):
    def __init__(self, folder: Path, faults: tuple[str, ...]) -> None:
        advice = "Mend them, or leave them out (--skip-bad)."
        super().__init__(Finding(f"{folder}: files that cannot be used", advice, faults, True).text())
        self.faults = faults


@dataclass
class _Tally:
    """What was learned about the pictures, each line naming its file."""

    boxes: dict[Path, list[Box]] = field(default_factory=dict)
    formats: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)


def read_dataset(folder: Path, *, skip_bad: bool = False, progress: ShowProgress = progress_bar) -> Dataset:
    """Raises a UserError that lists every file that cannot be mended, unless told to skip those."""
    inventory = scan(folder)
    gatherer = Gatherer(inventory)
    files = label_files(inventory)
    for path in progress(files, len(files), "Reading labels"):
        gatherer.add(path)
    gathered = gatherer.result()

    labelled = [picture for picture in inventory.pictures if picture in gathered.by_picture]
    pool = ThreadPoolExecutor(usable_cores())
    try:
        facts = dict(
            zip(labelled, progress(pool.map(_inspect, labelled), len(labelled), "Checking pictures"), strict=True)
        )
    finally:
        pool.shutdown(cancel_futures=True)

    tally = _Tally()
    tally.faults += [f"{inventory.name(link)}: a link that leads out of the folder" for link in inventory.links_out]
    for picture in labelled:
        _settle(picture, facts[picture], gathered.by_picture[picture], inventory, tally)
    unlabelled = [inventory.name(picture) for picture in inventory.pictures if picture not in gathered.by_picture]
    ignored = [f"{inventory.name(path)}: {why}" for path, why in gathered.not_labels.items()]
    for record in gathered.faulty:
        # A broken file in a format that nothing needs should not stand in the way.
        is_needed = unlabelled or not tally.formats or record.sidecar or format_of(record) in tally.formats
        (tally.faults if is_needed else ignored).append(f"{inventory.name(record.source)}: {record.fault}")
    faults = tuple(dict.fromkeys(tally.faults))
    if faults and not skip_bad:
        raise BadFilesError(folder, faults)

    orphans = (inventory.name(r.source) + ("" if r.sidecar else f": {r.reference}") for r in gathered.orphans)
    tally.mended += [
        f"{inventory.name(record.source)}: paired with {inventory.name(picture)}, which it names inside"
        for record, picture in gathered.paired_by_content
    ]
    findings = [
        Finding("Bad files left out", "Mend them to use them.", faults, True),
        Finding("Mended while reading", "Your files are unchanged.", tuple(tally.mended), True),
        Finding("Formats that disagree", "Remove the one that is out of date.", tuple(tally.disagreements)),
        Finding("Unlabelled pictures, left out", _LABEL_OR_VERIFY, tuple(unlabelled)),
        Finding("Labels with no picture", "Restore the pictures, or delete the labels.", tuple(dict.fromkeys(orphans))),
        Finding("Files not read as labels", "If they hold labels, export those in another format.", tuple(ignored)),
    ]
    findings = [finding for finding in findings if finding.items]
    if not tally.boxes:
        raise UserError("\n".join([f"{folder}: no labelled pictures found", *(item.text() for item in findings)]))

    names = _class_names(folder, tally, gathered)
    parts = _parts(inventory, gathered, list(tally.boxes))
    samples = [
        Sample(picture, picture_facts, Boxes.of(tally.boxes[picture], names), parts[picture])
        for picture, picture_facts in facts.items()
        if picture in tally.boxes and isinstance(picture_facts, PictureFacts)
    ]
    return Dataset(names, samples, [_origin(folder, tally, gathered)], findings)


_LABEL_OR_VERIFY = "Label them, or mark them as empty (Space in the editor) to use them as negatives."


def _inspect(picture: Path) -> PictureFacts | UserError:
    try:
        return inspect_picture(picture)
    except UserError as error:
        return error


def _settle(
    picture: Path, facts: PictureFacts | UserError, records: list[Record], at: Inventory, tally: _Tally
) -> None:
    """Decide one picture's boxes from all that is said about it."""
    name = at.name(picture)
    used, *unused = (form for form in FORMATS if any(format_of(record) == form for record in records))
    chosen = [record for record in records if format_of(record) == used]
    faults = [f"{at.name(record.source)}: {record.fault}" for record in chosen if record.fault]
    if isinstance(facts, UserError):
        faults.append(str(facts).replace(str(picture), name))
    if faults or isinstance(facts, UserError):
        tally.faults += faults
        return
    sources = " and ".join(dict.fromkeys(at.name(record.source) for record in chosen))
    try:
        boxes, notes = _combine(chosen, facts)
    except LabelError as error:
        tally.faults.append(f"{name} ({sources}): {error}")
        return

    is_negative = not any(record.boxes or record.crowds for record in chosen)
    for form in [] if any(record.supersedes for record in chosen) else unused:
        others = [record for record in records if format_of(record) == form]
        if is_negative and any(record.boxes or record.fault for record in others):
            tally.faults.append(f"{name}: {sources} has no box for it, but {at.name(others[0].source)} is not empty")
            return
        try:
            other_boxes = boxes if any(record.fault for record in others) else _combine(others, facts)[0]
        except LabelError:
            continue
        if not _same(boxes, other_boxes):
            tally.disagreements.append(f"{name}: {sources} is used, and {at.name(others[0].source)} differs")

    if not boxes and not is_negative:
        notes.append("the picture is left out, as it has no other box")
    else:
        tally.boxes[picture] = boxes
        tally.formats[used] += 1
    if notes:
        tally.mended.append(f"{name} ({sources}): {'; '.join(notes)}")


def _combine(records: list[Record], facts: PictureFacts) -> tuple[list[Box], list[str]]:
    """Several files in one format may repeat each other, or hold a class each. Anything else is a conflict."""
    by_file: dict[Path, list[Box]] = {}
    notes: list[str] = []
    for record in records:
        mended = mend(record, facts)
        by_file.setdefault(record.source, []).extend(mended.boxes)
        notes += mended.notes
    boxes, *rest = by_file.values()
    for more in rest:
        if not _same(boxes, more):
            if records[0].sidecar or {box.label for box in boxes} & {box.label for box in more}:
                raise LabelError("these files give it different boxes; keep one")
            boxes = boxes + more
    return boxes, list(dict.fromkeys(notes))


def _same(first: list[Box], second: list[Box]) -> bool:
    if sorted(box.label for box in first) != sorted(box.label for box in second):
        return False
    ours, theirs = Boxes.of(first), Boxes.of(second)
    return bool(np.allclose(np.sort(ours.xyxy, axis=0), np.sort(theirs.xyxy, axis=0), atol=1.5))


def _class_names(folder: Path, tally: _Tally, gathered: Gathered) -> tuple[str, ...]:
    """The classes that have boxes: in the order that the dataset declares, and otherwise alphabetical."""
    used = {box.label for boxes in tally.boxes.values() for box in boxes}
    if len(used) > MAX_CLASSES:
        raise UserError(f"{folder}: more than {MAX_CLASSES:,} classes")
    lists = dict.fromkeys(record.declared_names for picture in tally.boxes for record in gathered.by_picture[picture])
    return tuple(dict.fromkeys([*(name for names in lists for name in names if name in used), *sorted(used)]))


def _parts(inventory: Inventory, gathered: Gathered, pictures: list[Path]) -> dict[Path, str | None]:
    listed = listed_parts(inventory, gathered.class_lists)

    def part_of(picture: Path) -> str | None:
        if part := listed.get(picture) or part_of_folder(inventory, picture):
            return part
        claims = {
            part_named(record.part)
            or part_of_folder(inventory, record.source)
            or (None if record.sidecar else part_named(record.source.stem, loosely=True))
            for record in gathered.by_picture[picture]
        }
        return next((part for part in ("train", "val", "test") if part in claims), None)

    parts = {picture: part_of(picture) for picture in pictures}
    return parts if len(set(parts.values())) > 1 else dict.fromkeys(parts)  # one part alone is no split


def _origin(folder: Path, tally: _Tally, gathered: Gathered) -> str:
    def title(form: str) -> str:
        return f"{' and '.join(sorted(gathered.json_dialects))} JSON" if form == JSON else form

    present = {format_of(record) for records in gathered.by_picture.values() for record in records}
    used = ", ".join(f"{count} pictures labelled in {title(form)}" for form, count in tally.formats.items())
    unused = " and ".join(title(form) for form in FORMATS if form in present and form not in tally.formats)
    return f"{folder}: {used}" + (f" (its {unused} labels are for the same pictures, and not used)" if unused else "")
