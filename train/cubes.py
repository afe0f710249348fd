"""Reproduces the bundled weights: `python -m train.cubes DATA`. Run it again to carry on after a kill.

Stage 1 learns cheaply on small views. Each later one adds whole frames, and the places where the stage before saw a
cube that was not there. All but the last hold whole sources out, and are scored on them.
"""

import argparse
import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from teachcam import Detector
from teachcam.errors import run_command
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.system.files import write_atomically
from train.engine.bases import GENERAL_BASE, load_base
from train.engine.checkpoint import info_of, load_checkpoint, save_checkpoint
from train.engine.console import Console
from train.engine.fit import Recipe, fit
from train.engine.logbook import Job
from train.export.onnx_file import export
from train.families.nano.network import build_nano
from train.recipes.cubes.assess import assess
from train.recipes.cubes.data import HELD_OUT, NEGATIVES, WEIGHTS, Photo, labelled, load_objects, load_sources
from train.recipes.cubes.mining import false_alarms
from train.recipes.cubes.scenes import CubeViews, Source

THRESHOLD = 0.5


@dataclass(frozen=True)
class Stage:
    views: int
    recipe: Recipe
    holds_out: bool


_START = Recipe(batch=16, head_rate=2e-3, backbone_rate=3e-4, frozen_layers=1, fixed_statistics_from=2)
_FURTHER = replace(_START, head_rate=8e-4, backbone_rate=3e-4, fixed_statistics_from=0)
STAGES = (
    Stage(50_000, _START, holds_out=True),
    Stage(110_000, _FURTHER, holds_out=True),
    Stage(130_000, _FURTHER, holds_out=True),
    Stage(70_000, _FURTHER, holds_out=True),
    Stage(140_000, _FURTHER, holds_out=False),
)


def train_stage(number: int, sources: dict[str, list[Photo]], objects: list[np.ndarray], out: Path) -> None:
    stage, folder, earlier = STAGES[number - 1], out / f"stage-{number}", out / f"stage-{number - 1}"
    used = {name: photos for name, photos in sources.items() if not (stage.holds_out and name in HELD_OUT)}
    rooms = labelled(photo for name, times in NEGATIVES.items() for photo in times * used.get(name, []))
    cubes = [Source(labelled(used[name]), weight) for name, weight in WEIGHTS.items() if name in used]
    views = CubeViews(cubes, rooms, objects, seed=number)
    if number > 1:
        cube_free = labelled(photo for name in NEGATIVES for photo in used.get(name, []))
        views.harden(list(false_alarms(Detector(earlier / "cubes.onnx"), cube_free)))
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
    parser.add_argument("--objects", type=Path, default=Path("/usr/share/tuxpaint/stamps"), help="Tux Paint's stamps")
    parser.add_argument("--last-stage", type=int, choices=range(1, len(STAGES) + 1), default=len(STAGES))
    arguments = parser.parse_args()
    objects, sources = load_objects(arguments.objects), load_sources(arguments.data)
    for number in range(1, arguments.last_stage + 1):
        if not (arguments.out / f"stage-{number}" / "cubes.onnx").exists():
            train_stage(number, sources, objects, arguments.out)
    last, general = arguments.out / f"stage-{number}", load_base("imagenet", ["object"])
    general.save(general.info, last / GENERAL_BASE.name)
    print(f"To ship it, copy cubes.onnx, cubes.pt and {GENERAL_BASE.name} from {last} to weights/.")


if __name__ == "__main__":
    sys.exit(run_command(main))
