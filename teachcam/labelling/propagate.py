"""Carrying labelled frames' boxes through the frames of a take that lack them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from teachcam.boxes import Box, overlaps
from teachcam.errors import UserError
from teachcam.labelling.follow import WORKING_SIDE, Follower
from teachcam.pictures import read_shrunk, upright_size


def propagate(
    frames: Sequence[Path], labelled: Mapping[Path, Sequence[Box]], on_frame: Callable[[], object] = lambda: None
) -> dict[Path, list[Box]]:
    """Suggestions by frame. Where an object is carried in from two sides, the nearer wins."""
    reached: dict[Path, list[tuple[int, list[Box]]]] = {}
    for index, anchor in enumerate(frames):
        if labelled.get(anchor):
            for onward in (frames[index + 1 :], frames[:index][::-1]):
                for distance, (path, boxes) in enumerate(_carry(anchor, labelled, onward)):
                    reached.setdefault(path, []).append((distance, boxes))
                    on_frame()
    suggestions: dict[Path, list[Box]] = {path: [] for path in reached}
    for path, offers in reached.items():
        for _, boxes in sorted(offers, key=lambda offer: offer[0]):
            suggestions[path] += [box for box in boxes if not overlaps(box, suggestions[path])]
    return suggestions


def _working_copy(path: Path) -> tuple[np.ndarray, float]:
    picture = read_shrunk(path, WORKING_SIDE)
    return picture, picture.shape[1] / upright_size(path)[0]


def _carry(
    anchor: Path, labelled: Mapping[Path, Sequence[Box]], onward: Sequence[Path]
) -> Iterator[tuple[Path, list[Box]]]:
    """Each box goes on until it meets a label of its own.

    All stop when one is lost, as a picture with only some of its boxes would teach the rest as background.
    """
    next_labels = labelled.get(onward[0], []) if onward else labelled[anchor]
    wanted = [box for box in labelled[anchor] if not overlaps(box, next_labels)]
    if not wanted:
        return
    picture, scale = _working_copy(anchor)
    followers = {Follower(picture, np.array(box.xyxy) * scale): box.label for box in wanted}
    for path in onward:
        if path in labelled and not labelled[path]:
            return
        try:
            picture, scale = _working_copy(path)
        except UserError:
            continue
        boxes = {}
        for follower, label in followers.items():
            if (edges := follower.step(picture)) is None:
                return
            if not overlaps(box := Box(label, tuple((edges / scale).tolist())), labelled.get(path, [])):
                boxes[follower] = box
        if not boxes:
            return
        followers = {follower: box.label for follower, box in boxes.items()}
        yield path, list(boxes.values())
