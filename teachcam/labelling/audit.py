"""Trying a model on a dataset's pictures, for suggestions or to find faulty labels, and on a new clip."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from teachcam import Detector
from teachcam.boxes import Box, overlaps
from teachcam.dataset.editing.bulk import for_each
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import Entry, State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.notes import SAME_OBJECT_IOU
from teachcam.errors import UserError
from teachcam.labelling.collect import is_unchecked_background
from teachcam.pictures import encode_jpeg, read_picture
from teachcam.runs.results import WrongPicture
from teachcam.system.progress import ShowProgress

CLIP_FRAMES = 150  # tried, evenly spaced


def suggest_with(detector: Detector, workspace: Workspace, progress: ShowProgress) -> list[str]:
    workspace.refresh(progress)
    if not workspace.is_about(detector.info.names):
        raise UserError("The live model knows none of this dataset's classes. Draw a box and carry it instead.")

    found: dict[Entry, list[Box]] = {}

    def suggest(entry: Entry) -> None:
        found[entry] = list(detector(read_picture(entry.picture)))

    unlabelled = (entry for entry in workspace.entries if entry.state is State.UNLABELLED)
    try:
        return for_each([entry for entry in unlabelled if not is_unchecked_background(entry)], suggest, progress)
    finally:
        with workspace.editing_many():
            for entry in workspace.present(found):
                if entry.state is State.UNLABELLED:  # still
                    entry.suggest(workspace.of_its_classes(found[entry]))


@dataclass
class Comparison:
    pictures: int = 0
    objects: int = 0
    disagreements: list[WrongPicture] = field(default_factory=list)  # the model's surest first
    unreadable: list[str] = field(default_factory=list)


class ClipFrame(NamedTuple):
    seconds: float
    jpeg: bytes
    boxes: list[Box]


def compare(detector: Detector, workspace: Workspace, entries: Sequence[Entry], progress: ShowProgress) -> Comparison:
    """On a training picture, a false box is often a missing label, and a miss a wrong one."""
    result = Comparison()
    known = {workspace.class_spelled_like(name) for name in detector.info.names}
    for entry in progress(entries, len(entries), "Comparing the labels with the model"):
        try:
            found = workspace.of_its_classes(detector(read_picture(entry.picture)))
        except UserError as error:
            result.unreadable.append(str(error))
            continue
        labels = [box for box in Document(entry).boxes if box.label in known]
        result.pictures += 1
        result.objects += len(labels)
        missed, false = _unmatched(labels, found), _unmatched(found, labels)
        if missed or false:
            result.disagreements.append(WrongPicture(entry.picture, missed, false))
    result.disagreements.sort(key=lambda item: -max((box.score for box in item.false), default=0))
    return result


def try_on_clip(detector: Detector, clip: Path, progress: ShowProgress) -> list[ClipFrame]:
    from teachcam.live.sources.video import VideoFile, read_video  # PyAV would slow every start

    video = VideoFile(clip)
    video.close()
    gap, tried = (video.seconds or CLIP_FRAMES) / CLIP_FRAMES, list[ClipFrame]()
    for frame in progress(read_video(clip), round(video.seconds * video.fps), "Trying the model on the clip"):
        if not tried or frame.captured >= tried[0].seconds + gap * len(tried):
            tried.append(ClipFrame(frame.captured, encode_jpeg(frame.picture), list(detector(frame.picture))))
    return tried


def _unmatched(boxes: list[Box], others: list[Box]) -> list[Box]:
    return [
        box
        for box in boxes
        if not overlaps(box, (other for other in others if other.label == box.label), SAME_OBJECT_IOU)
    ]
