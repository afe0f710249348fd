"""The annotated copies that `detect` saves: their names, and the mark by which they are known again."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from teachcam.pictures import MAX_JPEG_SIDE, encode_jpeg
from teachcam.system.files import write_new

COPY_MARK = "Annotated by teachcam detect"  # a JPEG's or an MP4's comment
_HEAD_BYTES = 2048


def is_copy(path: Path) -> bool:
    with suppress(OSError):  # which its reader will report
        if path.suffix.lower() in (".jpg", ".mp4") and path.is_file():
            with path.open("rb") as file:
                return COPY_MARK.encode() in file.read(_HEAD_BYTES)
    return False


def copy_stems(paths: Iterable[Path]) -> dict[Path, str]:
    """Files of one name get the folders that tell them apart in front, as in monday-IMG_0001."""
    namesakes = defaultdict(list)
    for path in paths:
        namesakes[path.stem.casefold()].append(path)
    stems: dict[Path, str] = {}
    for group in namesakes.values():
        folders = [path.resolve().parent.parts[1:] if len(group) > 1 else () for path in group]
        levels = [len(set(names)) == 1 for names in zip(*folders, strict=False)]
        shared = [*levels, False].index(False)
        stems |= {path: "-".join([*parts[shared:], path.stem]) for path, parts in zip(group, folders, strict=True)}
    return stems


def save_picture(picture: np.ndarray, folder: Path, stem: str) -> Path:
    if max(picture.shape) > MAX_JPEG_SIDE:
        return write_new(folder / f"{stem}.png", cv2.imencode(".png", picture)[1].tobytes())
    jpeg, comment = encode_jpeg(picture), COPY_MARK.encode()
    end = 4 + int.from_bytes(jpeg[4:6])  # of the first segment, which must stay the first
    segment = b"\xff\xfe" + (2 + len(comment)).to_bytes(2) + comment
    return write_new(folder / f"{stem}.jpg", jpeg[:end] + segment + jpeg[end:])
