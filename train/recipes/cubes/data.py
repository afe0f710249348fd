"""The cube recipe's sources, and which of them are held out until its last stage."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from teachcam.boxes import Boxes
from teachcam.dataset import read_dataset
from teachcam.errors import UserError
from teachcam.pictures import files_under, inspect_picture, read_picture
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.synthesis.sprites import read_sprite
from teachcam.synthesis.views import Labelled

# How often each source is drawn from. It reflects variety: `web` has hundreds of cubes, and `clips` one.
WEIGHTS = {"web": 5.0, "office": 2.5, "home": 0.7, "clips": 0.4, "tutorial": 1.0, "tutorial-opt": 0.35}
# How often each cube-free picture is listed. Most false alarms are on everyday clutter. With 0, it is only
# searched for false alarms.
NEGATIVES = {"rooms": 1, "rooms-held-out": 1, "everyday": 4, "everyday-held-out": 4, "faces": 1, "airplanes": 0}
HELD_OUT = ("office", "home", "clips", "tutorial-opt", "rooms-held-out", "everyday-held-out")
FACES_TRAINED_ON = 240  # the rest are other people, and stay unseen


@dataclass(frozen=True)
class Photo:
    path: Path
    digest: str
    labelled: Labelled


def load_sources(data: Path) -> dict[str, list[Photo]]:
    sources: dict[str, list[Photo]] = {name: [] for name in (*WEIGHTS, *NEGATIVES)}
    for folder in ("cubes-mixed", "cube-clips", "rubiks-emaraic"):
        for sample in read_dataset(data / folder).samples:
            tutorial = "tutorial-opt" if sample.path.name[0] in "opt" else "tutorial"
            source = {"cubes-mixed": sample.path.parent.name, "cube-clips": "clips", "rubiks-emaraic": tutorial}[folder]
            sources[source].append(Photo(sample.path, sample.facts.digest, (read_picture(sample.path), sample.boxes)))
    for folder in ("rooms", "everyday"):
        paths = files_under(data / "no-cube" / folder)
        for index, path in enumerate(paths):  # the last quarter, so that a house's rooms stay together
            sources[folder if index < 0.75 * len(paths) else f"{folder}-held-out"].append(_cube_free(path))
    sources["faces"] = [_cube_free(path) for path in faces(data)[:FACES_TRAINED_ON]]
    sources["airplanes"] = [_cube_free(path) for path in files_under(data / "caltech3" / "images" / "airplane")]
    return sources


def faces(data: Path) -> list[Path]:
    """Portraits in offices, as a webcam sees them. Each person's pictures are together."""
    return files_under(data / "caltech3" / "images" / "face")


def load_objects(folder: Path) -> list[np.ndarray]:
    """Tux Paint's stamps, most of which are photographs of things, cut out. Its alphabets would swamp the rest."""
    paths = [path for path in files_under(folder, frozenset({".png"})) if "alphabets" not in path.parts]
    if not paths:
        raise UserError(f"{folder}: no stamps in it. Install Debian's tuxpaint-stamps-default, or give --objects.")
    return [sprite for sprite in map(read_sprite, paths) if min(sprite.shape[:2]) >= 16]


def _cube_free(path: Path) -> Photo:
    return Photo(path, inspect_picture(path).digest, (read_picture(path), Boxes.of([], [CUBE_CLASS])))


def labelled(photos: Iterable[Photo]) -> list[Labelled]:
    return [photo.labelled for photo in photos]
