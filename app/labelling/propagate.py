"""Carrying labelled frames' boxes through the unlabelled frames of a take."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from app.labelling.follow import WORKING_SIDE, Follower
from teachcam.boxes import Box
from teachcam.errors import UserError
from teachcam.pictures import read_shrunk, upright_size


def propagate(
    frames: Sequence[Path], labelled: Mapping[Path, Sequence[Box]], on_frame: Callable[[], object] = lambda: None
) -> dict[Path, list[Box]]:
    """Suggestions by frame. Of two sides, the one that lost fewer objects wins, then the nearer."""
    reached: dict[Path, list[tuple[int, list[Box]]]] = {}
    for index, anchor in enumerate(frames):
        if labelled.get(anchor):
            for onward in (frames[index + 1 :], frames[:index][::-1]):
                for distance, (path, boxes) in enumerate(_carry(anchor, labelled, onward)):
                    reached.setdefault(path, []).append((distance, boxes))
                    on_frame()
    return {path: min(offers, key=lambda offer: (-len(offer[1]), offer[0]))[1] for path, offers in reached.items()}


def _carry(
    anchor: Path, labelled: Mapping[Path, Sequence[Box]], onward: Sequence[Path]
) -> Iterator[tuple[Path, list[Box]]]:
    """Up to the next labelled frame."""
    if not onward or onward[0] in labelled:
        return
    picture = read_shrunk(anchor, WORKING_SIDE)
    scale = picture.shape[1] / upright_size(anchor)[0]
    followers = [(box.label, Follower(picture, np.array(box.xyxy) * scale)) for box in labelled[anchor]]
    for path in onward:
        if path in labelled:
            return
        try:
            picture = read_shrunk(path, WORKING_SIDE)
            scale = picture.shape[1] / upright_size(path)[0]
        except UserError:
            continue
        steps = [(label, follower, follower.step(picture)) for label, follower in followers]
        followers = [(label, follower) for label, follower, edges in steps if edges is not None]
        if not followers:
            return
        yield path, [Box(label, tuple((edges / scale).tolist())) for label, _, edges in steps if edges is not None]
