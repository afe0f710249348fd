"""Reproduces the bundled weights: `python -m train.cubes DATA`. Run it again to carry on after a kill.

Stage 1 learns cheaply on small views. Each later one adds whole frames, and the places where the stage before saw a
cube that was not there. All but the last hold whole sources out, and are scored on them.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from teachcam import Detector
from teachcam.errors import run_command
from teachcam.files import write_atomically
from teachcam.render.scenes import CUBE_CLASS
from train.checkpoint import info_of, load_checkpoint, save_checkpoint
from train.console import Console
from train.cubes.assess import assess
from train.cubes.data import HELD_OUT, NEGATIVES, WEIGHTS, Photo, labelled, load_sources
from train.cubes.scenes import CubeViews, Source
from train.export import export
from train.fit import Recipe, fit
from train.job import Job
from train.network import build_nano
from train.schedule import Schedule
from train.views import Labelled

THRESHOLD = 0.4


@dataclass(frozen=True)
class Stage:
    views: int
    recipe: Recipe
    holds_out: bool


_START = Recipe(batch=16, head_rate=2e-3, backbone_rate=3e-4, frozen_layers=1, fixed_statistics_from=2)
_FURTHER = replace(_START, head_rate=7e-4, backbone_rate=2.5e-4, fixed_statistics_from=0)
_LONG = replace(_FURTHER, head_rate=9e-4, backbone_rate=3.5e-4)
STAGES = (
    Stage(45_000, _START, holds_out=True),
    Stage(36_000, _FURTHER, holds_out=True),
    Stage(70_000, _LONG, holds_out=True),
    Stage(110_000, _LONG, holds_out=False),
)


def false_alarms(detector: Detector, rooms: Sequence[Labelled]) -> Iterator[tuple[Labelled, np.ndarray]]:
    for room in rooms:
        for box in detector.timed(room[0], conf=0.05)[0].xyxy[:3]:
            yield room, box


def train_stage(number: int, sources: dict[str, list[Photo]], out: Path) -> None:
    stage, folder, earlier = STAGES[number - 1], out / f"stage-{number}", out / f"stage-{number - 1}"
    used = {name: photos for name, photos in sources.items() if not (stage.holds_out and name in HELD_OUT)}
    rooms = labelled(photo for name in NEGATIVES for photo in used.get(name, []))
    cubes = [Source(labelled(used[name]), weight) for name, weight in WEIGHTS.items() if name in used]
    views = CubeViews(cubes, rooms, seed=number)
    if number > 1:
        views.harden(list(false_alarms(Detector(earlier / "cubes.onnx"), rooms)))
    model = load_checkpoint(earlier / "cubes.pt")[0] if number > 1 else build_nano([CUBE_CLASS])
    with Console() as console:
        model, _ = fit(model, views, Job(None, Schedule(stage.views), folder, console), stage.recipe)

    digests = frozenset(photo.digest for photos in used.values() for photo in photos)
    info = replace(info_of(model), threshold=THRESHOLD, trained_on=digests)
    save_checkpoint(model, info, folder / "cubes.pt")
    export(model, info, folder / "cubes.onnx")
    if stage.holds_out:
        scores = assess(Detector(folder / "cubes.onnx"), sources)
        write_atomically(folder / "held-out.json", json.dumps(scores, indent=2))
        for measure, rates in scores.items():
            print(f"{measure:40}", *(f"{rate:6.1%} at {threshold}" for threshold, rate in rates.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the sets that weights/README.md lists")
    parser.add_argument("--out", type=Path, default=Path("runs/cubes"))
    parser.add_argument("--last-stage", type=int, choices=range(1, len(STAGES) + 1), default=len(STAGES))
    arguments = parser.parse_args()
    sources = load_sources(arguments.data)
    for number in range(1, arguments.last_stage + 1):
        if not (arguments.out / f"stage-{number}" / "cubes.onnx").exists():
            train_stage(number, sources, arguments.out)
    print(f"To ship it, copy cubes.onnx and cubes.pt from {arguments.out / f'stage-{number}'} to weights/.")


if __name__ == "__main__":
    sys.exit(run_command(main))
