"""The cube recipe's sources, and which of them the first stage holds out."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from teachcam.boxes import Boxes
from teachcam.dataset import read_dataset
from teachcam.pictures import files_under, inspect_picture, read_picture
from teachcam.render.scenes import CUBE_CLASS
from train.views import Labelled

# How often each source is drawn from. It reflects variety: `web` has hundreds of cubes, and `clips` one.
WEIGHTS = {"web": 5.0, "office": 2.5, "home": 0.7, "clips": 0.4, "tutorial": 1.0, "tutorial-opt": 0.35}
NEGATIVES = ("rooms", "rooms-held-out")
HELD_OUT = ("office", "home", "clips", "tutorial-opt", "rooms-held-out")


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
            photo = Photo(path, inspect_picture(path).digest, (read_picture(path), Boxes.of([], [CUBE_CLASS])))
            sources[NEGATIVES[index >= 0.75 * len(paths)]].append(photo)
    return sources


def labelled(photos: Iterable[Photo]) -> list[Labelled]:
    return [photo.labelled for photo in photos]
