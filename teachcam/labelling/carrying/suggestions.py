"""Carrying a dataset's boxes, and noting the outcome on its pictures."""

import contextlib
import functools
from collections.abc import Iterable, Mapping

import numpy as np

from teachcam.boxes import Box
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.likeness import TAKE_PREFIX
from teachcam.dataset.notes import UNTIL_CONFIRMED
from teachcam.errors import UserError
from teachcam.labelling.carrying import key_frames
from teachcam.labelling.carrying.across_frames import propagate
from teachcam.labelling.carrying.loose_photos import suggest_from_examples
from teachcam.labelling.footage import Carried, Still
from teachcam.labelling.segmenter import Segmenter
from teachcam.pictures import inspect_picture
from teachcam.system.progress import ShowProgress

SAME_SCENE = 0.8  # the usual correlation of neighbours' thumbnails, from which pictures count as frames of a video
PAIRS_COMPARED = 9


def carry_takes(workspace: Workspace, takes: Iterable[list[Entry]], progress: ShowProgress) -> dict[Entry, Carried]:
    """`carry_through` each, from the labels as they now are. Pictures that anyone edits meanwhile get nothing."""
    wanted = {entry for take in takes for entry in take}
    workspace.refresh(progress)
    marks = {entry: entry.progress_mark for entry in workspace.entries}
    segmenter = Segmenter()
    found: dict[Entry, Carried] = {}
    for take in workspace.takes():
        if not wanted.isdisjoint(take) and found.keys().isdisjoint(take):  # one pass covers a folder's loose photos
            found |= carry_through(workspace, take, progress, segmenter)
    workspace.refresh(progress)
    return {entry: found[entry] for entry in _untouched(workspace, marks) if entry in found}


def _untouched(workspace: Workspace, marks: Mapping[Entry, object]) -> list[Entry]:
    return [entry for entry in workspace.present(marks) if entry.progress_mark == marks[entry]]


def carry_through(
    workspace: Workspace, take: list[Entry], progress: ShowProgress, segmenter: Segmenter
) -> dict[Entry, Carried]:
    """Changes nothing; `note_carried` does. To stop it, `progress` raises.

    If `take` is loose photos, it covers all those in their folder.
    """
    is_footage = _is_footage(take)
    if not is_footage:
        beside = (other for other in workspace.takes() if other[0].picture.parent == take[0].picture.parent)
        take = [entry for other in beside if not _is_footage(other) for entry in other]
    entries = {entry.picture: entry for entry in take}
    paths = workspace.with_trail(take) if is_footage else list(entries)
    stills = []
    for path in progress(paths, len(paths), "Reading the frames"):
        labels = _labels(entries[path]) if path in entries else None
        with contextlib.suppress(UserError):  # an unreadable frame gets no result, and is bridged
            stills.append(Still(path, inspect_picture(path), labels, is_trail=path not in entries))

    if is_footage:
        results = propagate(stills, functools.partial(key_frames.track, segmenter), progress)
    else:
        results = suggest_from_examples(segmenter, stills, progress)
    return {entries[still.path]: result for still, result in zip(stills, results, strict=True) if not still.is_trail}


def note_carried(workspace: Workspace, found: Mapping[Entry, Carried]) -> None:
    """Saves the boxes as suggestions, and marks the pictures that lack some as incomplete."""
    marks = {entry: entry.progress_mark for entry in found}
    with workspace.editing_many():
        for entry in _untouched(workspace, marks):
            boxes, missing = found[entry]
            carried_classes = {box.label for box in boxes}
            entry.suggest([*boxes, *(box for box in entry.suggestions if box.label not in carried_classes)])
            # This replaces the mark of an earlier carrying, but not one that the user's own changes have left.
            note = entry.note
            is_users = note.boxes_missing >= UNTIL_CONFIRMED or note.sent_as_wrong or entry.saved_boxes == []
            kept = note.boxes_missing if is_users else min(note.boxes_missing, len(note.rejected))
            entry.note = note._replace(boxes_missing=max(kept, missing))


def _labels(entry: Entry) -> list[Box] | None:
    """Upright, and as they are on disk now."""
    if entry.boxes is None:
        return None
    boxes = Document(entry).boxes
    if entry.fault:
        raise UserError(f"{entry.xml}: {entry.fault}")
    return boxes


def _is_footage(take: list[Entry]) -> bool:
    if take[0].picture.name.startswith(TAKE_PREFIX):
        return True
    likenesses = []
    for index in range(0, len(take) - 1, len(take) // PAIRS_COMPARED + 1):
        with contextlib.suppress(UserError), np.errstate(invalid="ignore"):
            thumbnails = [inspect_picture(entry.picture).thumbnail.ravel() for entry in take[index : index + 2]]
            likenesses.append(np.corrcoef(thumbnails)[0, 1])
    return bool(likenesses) and bool(np.median(np.nan_to_num(likenesses)) >= SAME_SCENE)
