"""Where snapshots and recordings go, and saving snapshots."""

import time
from pathlib import Path

import numpy as np
import platformdirs

from teachcam.dataset.formats import voc
from teachcam.drawing import annotated
from teachcam.live.frames import Result
from teachcam.pictures import encode_jpeg
from teachcam.system.files import write_new
from teachcam.system.names import unused_paths


def pictures_folder() -> Path:
    return platformdirs.user_pictures_path() / "teachcam"


def videos_folder() -> Path:
    return platformdirs.user_videos_path() / "teachcam"


def clips_folder() -> Path:
    return videos_folder() / "clips"


def list_clips(folder: Path, most: int = 200) -> list[Path]:
    """Newest first. A clip's thumbnail is the .jpg of the same name."""
    return sorted(folder.glob("clip-*.mp4"), key=lambda path: path.stem, reverse=True)[:most]


def _stamped(kind: str, suffix: str) -> str:
    return f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}{suffix}"


def new_video_path(folder: Path, kind: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return next(unused_paths(folder / _stamped(kind, ".mp4")))


def annotated_view(result: Result) -> np.ndarray:
    return annotated(*result.as_shown())


def save_snapshot(result: Result, folder: Path | None = None) -> Path:
    return _save(annotated_view(result), folder or pictures_folder(), "snapshot")


def save_labelled_snapshot(result: Result) -> Path:
    """The frame as the camera gave it, with a LabelImg XML. Their own folder keeps drawn boxes out of training."""
    picture = result.frame.picture
    path = _save(picture, pictures_folder() / "labelled", "frame")
    if len(result.boxes):  # an XML with no box would teach that a missed object is background
        write_new(path.with_suffix(".xml"), voc.to_xml(path, (picture.shape[1], picture.shape[0]), list(result.boxes)))
    return path


def _save(picture: np.ndarray, folder: Path, kind: str) -> Path:
    return write_new(folder / _stamped(kind, ".jpg"), encode_jpeg(picture))
