"""Whether the several files that label one picture agree."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from teachcam.boxes import Box, Boxes
from teachcam.dataset.formats import voc
from teachcam.dataset.formats.record import MAX_BOXES_PER_PICTURE, LabelError, Record
from teachcam.dataset.reading.mend import mend
from teachcam.dataset.reading.pairing import may_name_one_picture
from teachcam.dataset.reading.scan import Inventory
from teachcam.pictures import PictureFacts


def fingerprint(boxes: Iterable[Box]) -> str:
    """An XML that is edited from these boxes keeps it, to tell whether their file has changed since."""
    rows = sorted((box.label, *map(round, box.xyxy)) for box in boxes)
    return hashlib.sha256(ascii(rows).encode()).hexdigest()[:12]


def differs(chosen: list[Record], boxes: list[Box], others: list[Record], facts: PictureFacts, at: Inventory) -> bool:
    """Whether labels in a format that is not used deserve a word. It raises if they may well be the right ones."""
    origin, ours, theirs = chosen[0].supersedes, at.name(chosen[0].source), at.name(others[0].source)
    if not origin and all(record.is_empty for record in chosen) and not all(record.is_empty for record in others):
        raise LabelError(f"{ours} has no box for it, but {theirs} is not empty")
    says_nothing = not origin and all(record.listed and record.is_empty for record in others)
    if says_nothing or any(record.fault for record in others):
        return False
    try:
        their_boxes = combine(others, facts)[0]
    except LabelError:
        return False
    if _same(boxes, their_boxes) or origin == fingerprint(their_boxes):
        return False
    if not origin:
        return True
    is_newer = others[0].source.stat().st_mtime_ns > chosen[0].source.stat().st_mtime_ns
    if origin == voc.UNKNOWN_ORIGIN:  # a date alone proves nothing, as copying changes it
        return is_newer
    if is_newer:
        raise LabelError(
            f"{theirs} has changed since {ours} was edited from it; "
            f"delete {ours} to use the new labels, or edit the picture again to keep it"
        )
    return True


def combine(records: list[Record], facts: PictureFacts) -> tuple[list[Box], list[str]]:
    """Several files in one format may repeat each other, or hold a class each. Anything else is a conflict."""
    by_file: dict[Path, list[Box]] = {}
    notes: list[str] = []
    first_names: dict[Path, str] = {}
    for record in records:
        first_name = first_names.setdefault(record.source, record.reference)
        if not may_name_one_picture(first_name, record.reference):
            raise LabelError(f"it could be {first_name} or {record.reference}, and the other is missing")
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
