"""The cube recipe's sources, and which of them are held out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from teachcam.dataset import read_dataset
from teachcam.pictures import files_under, read_picture
from teachcam.synthesis.backdrops import is_held_out
from teachcam.synthesis.sprites import read_sprite
from teachcam.synthesis.views import Labelled, any_of
from train.recipes.general.drawn_things import draw_thing

# How often each source is drawn from. It reflects variety: `web` has hundreds of cubes, and `clips` one.
WEIGHTS = {"web": 5.0, "office": 2.5, "home": 0.7, "clips": 0.4, "tutorial": 1.0, "tutorial-opt": 0.35}
HELD_OUT = ("office", "home", "clips", "tutorial-opt")  # until the last stage
FACES_TRAINED_ON = 240  # the rest are other people, and stay unseen
DRAWN_THINGS = 1000  # packets, cans and tools, which the cut-outs lack
INDOOR_REPEATS = 3  # a webcam looks at a room, and most of `everyday` is outdoors


@dataclass(frozen=True)
class CubeData:
    photos: dict[str, list[Labelled]]  # of cubes, by source
    digests: dict[str, set[str]]
    backdrops: list[Path]
    cube_free: dict[str, list[Path]]  # no stage trains on these, nor did the general base
    things: list[np.ndarray]  # sprites of anything else


def load_data(data: Path) -> CubeData:
    photos: dict[str, list[Labelled]] = {name: [] for name in WEIGHTS}
    digests: dict[str, set[str]] = {name: set() for name in WEIGHTS}
    for folder in ("cubes-mixed", "cube-clips", "rubiks-emaraic"):
        for sample in read_dataset(data / folder).samples:
            tutorial = "tutorial-opt" if sample.path.name[0] in "opt" else "tutorial"
            source = {"cubes-mixed": sample.path.parent.name, "cube-clips": "clips", "rubiks-emaraic": tutorial}[folder]
            photos[source].append((read_picture(sample.path), sample.boxes))
            digests[source].add(sample.facts.digest)
    indoors = [path for folder in ("rooms", "everyday") for path in _quarters(data / "no-cube" / folder)[0]]
    backdrops = [path for path in files_under(data / "everyday") if not is_held_out(path)]
    backdrops += INDOOR_REPEATS * indoors + faces(data)[:FACES_TRAINED_ON]
    things = [read_sprite(path, 160) for path in files_under(data / "cut-outs")]
    rng = np.random.default_rng(0)
    things += [draw_thing(read_picture(any_of(backdrops, rng)), rng) for _ in range(DRAWN_THINGS)]
    return CubeData(photos, digests, backdrops, cube_free(data), things)


def cube_free(data: Path) -> dict[str, list[Path]]:
    return {
        "no-cube": [path for folder in ("rooms", "everyday") for path in _quarters(data / "no-cube" / folder)[1]],
        "everyday": [path for path in files_under(data / "everyday") if is_held_out(path)],
    }


def reserved(held_out: dict[str, list[Path]]) -> list[Path]:
    """The cube-free photos that only count false alarms. The others choose thresholds."""
    return held_out["no-cube"] + held_out["everyday"][1::2]


def _quarters(folder: Path) -> tuple[list[Path], list[Path]]:
    """The first three and the last, so that a house's rooms stay together."""
    paths = files_under(folder)
    return paths[: 3 * len(paths) // 4], paths[3 * len(paths) // 4 :]


def faces(data: Path) -> list[Path]:
    """Portraits in offices, as a webcam sees them. Each person's pictures are together."""
    return files_under(data / "caltech3" / "images" / "face")
