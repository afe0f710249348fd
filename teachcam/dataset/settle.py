"""Deciding each picture's boxes from all that its label files say."""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from teachcam.boxes import Box, Boxes
from teachcam.dataset.gather import Gathered
from teachcam.dataset.mend import mend
from teachcam.dataset.options import Unannotated
from teachcam.dataset.unannotated import listings
from teachcam.errors import UserError
from teachcam.labels import table, voc
from teachcam.labels.formats import FORMATS, formats_for
from teachcam.labels.record import MAX_BOXES_PER_PICTURE, LabelError, Record
from teachcam.pictures import PictureFacts, inspect_picture
from teachcam.system.processes import usable_cores
from teachcam.system.progress import ShowProgress, progress_bar


@dataclass
class Settled:
    """The usable pictures, and what was learned on the way, each line naming its file."""

    boxes: dict[Path, list[Box]] = field(default_factory=dict)
    facts: dict[Path, PictureFacts] = field(default_factory=dict)
    formats: dict[Path, str] = field(default_factory=dict)
    unlabelled: list[Path] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)
    unneeded: list[str] = field(default_factory=list)  # broken files in a format that no picture depends on


def settle(
    gathered: Gathered,
    pictures: Sequence[Path],
    *,
    unannotated: Unannotated | None = None,
    progress: ShowProgress = progress_bar,
) -> Settled:
    """It raises nothing for a bad file, and opens only the `pictures` that have labels."""
    at = gathered.inventory
    settled = Settled(faults=[f"{at.name(link)}: a link that leads out of the folder" for link in at.links_out])
    labelled = set(gathered.by_picture)
    for listing in listings(gathered.by_picture):
        if unannotated is None and listing.is_in_doubt:
            settled.faults.append(f"{at.name(listing.source)}: {listing.question}")
        if unannotated == "skip" or (unannotated is None and listing.is_in_doubt):
            labelled.difference_update(listing.bare)
    settled.unlabelled = [picture for picture in pictures if picture not in labelled]

    inspected = _inspect_all([picture for picture in pictures if picture in labelled], progress)
    _refuse_sizes_as_corners(gathered, inspected)
    for picture, facts in inspected.items():
        _settle(picture, facts, gathered, settled)

    used = set(settled.formats.values())
    for record in gathered.faulty:
        is_in_use = record.format in used or any(form.title in used for form in formats_for(record.source))
        is_needed = settled.unlabelled or not used or record.sidecar or is_in_use
        (settled.faults if is_needed else settled.unneeded).append(f"{at.name(record.source)}: {record.fault}")
    settled.faults = list(dict.fromkeys(settled.faults))
    return settled


def fingerprint(boxes: Iterable[Box]) -> str:
    """An XML that is edited from these boxes keeps it, to tell whether their file has changed since."""
    rows = sorted((box.label, *map(round, box.xyxy)) for box in boxes)
    return hashlib.sha256(ascii(rows).encode()).hexdigest()[:12]


def _inspect_all(pictures: list[Path], progress: ShowProgress) -> dict[Path, PictureFacts | UserError]:
    def inspect(picture: Path) -> PictureFacts | UserError:
        try:
            return inspect_picture(picture)
        except UserError as error:
            return error

    pool = ThreadPoolExecutor(usable_cores())
    try:
        results = progress(pool.map(inspect, pictures), len(pictures), "Checking pictures")
        return dict(zip(pictures, results, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def _refuse_sizes_as_corners(gathered: Gathered, inspected: dict[Path, PictureFacts | UserError]) -> None:
    """Swapped corners are mended only in a table whose rows would not all fit their pictures as sizes."""
    doubtful, cleared = [], set()
    for picture, facts in inspected.items():
        for record in gathered.by_picture[picture]:
            if record.may_hold_sizes and isinstance(facts, PictureFacts):
                doubtful.append(record)
                width, height = (1, 1) if record.fractions else (facts.width, facts.height)
                if any(x + w > 1.1 * width or y + h > 1.1 * height for x, y, w, h in (b.xyxy for b in record.boxes)):
                    cleared.add(record.source)
    for record in doubtful:
        if record.source not in cleared:
            record.fault = table.NEEDS_HEADER


def _settle(picture: Path, facts: PictureFacts | UserError, gathered: Gathered, settled: Settled) -> None:
    at, records = gathered.inventory, gathered.by_picture[picture]
    name = at.name(picture)
    chosen, *unused = filter(None, ([record for record in records if record.format == f.title] for f in FORMATS))
    faults = [f"{at.name(record.source)}: {record.fault}" for record in chosen if record.fault]
    if isinstance(facts, UserError):
        faults.append(str(facts).replace(str(picture), name))
    if faults or isinstance(facts, UserError):
        settled.faults += faults
        return
    sources = " and ".join(map(at.name, dict.fromkeys(record.source for record in chosen)))
    try:
        boxes, notes = _combine(chosen, facts)
    except LabelError as error:
        settled.faults.append(f"{name} ({sources}): {error}")
        return

    for others in unused[:1] if chosen[0].supersedes else unused:  # an edit began from the first of them
        other = at.name(others[0].source)
        try:
            if _differs(chosen, boxes, others, facts):
                settled.disagreements.append(f"{name}: {sources} is used, and {other} differs")
        except LabelError as error:
            settled.faults.append(f"{name}: {str(error).format(ours=sources, theirs=other)}")
            return

    if boxes or all(record.is_empty for record in chosen):
        settled.boxes[picture], settled.facts[picture], settled.formats[picture] = boxes, facts, chosen[0].format
    else:
        notes.append("the picture is left out, as it has no other box")
    if notes:
        settled.mended.append(f"{name} ({sources}): {'; '.join(notes)}")
    if facts.note:
        settled.mended.append(f"{name}: {facts.note}")


def _differs(chosen: list[Record], boxes: list[Box], others: list[Record], facts: PictureFacts) -> bool:
    """Whether labels in a format that is not used deserve a word. It raises if they may well be the right ones."""
    origin = chosen[0].supersedes
    if not origin and all(record.is_empty for record in chosen) and not all(record.is_empty for record in others):
        raise LabelError("{ours} has no box for it, but {theirs} is not empty")
    if any(record.fault for record in others) or all(record.listed and record.is_empty for record in others):
        return False
    try:
        theirs = _combine(others, facts)[0]
    except LabelError:
        return False
    if _same(boxes, theirs) or origin == fingerprint(theirs):
        return False
    if not origin:
        return True
    is_newer = others[0].source.stat().st_mtime_ns > chosen[0].source.stat().st_mtime_ns
    if origin == voc.UNKNOWN_ORIGIN:  # a date alone proves nothing, as copying changes it
        return is_newer
    if is_newer:
        raise LabelError(
            "{theirs} has changed since {ours} was edited from it; "
            "delete {ours} to use the new labels, or edit the picture again to keep it"
        )
    return True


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
    if len(boxes) > MAX_BOXES_PER_PICTURE:
        raise LabelError(f"more than {MAX_BOXES_PER_PICTURE:,} boxes in one picture")
    return boxes, list(dict.fromkeys(notes))


def _same(first: list[Box], second: list[Box]) -> bool:
    if sorted(box.label for box in first) != sorted(box.label for box in second):
        return False
    ours, theirs = Boxes.of(first), Boxes.of(second)
    return bool(np.allclose(np.sort(ours.xyxy, axis=0), np.sort(theirs.xyxy, axis=0), atol=1.5))
