"""The cube recipe's stages.

Stage 1 learns cheaply on small views. Each later one adds whole frames, and the places where the stage before saw a
cube that was not there. All but the last hold whole sources out, and are scored on them.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from teachcam import Detector
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.system.files import write_atomically
from train.engine.console import Console
from train.engine.loop import fit
from train.engine.plan import TrainingPlan
from train.export.checkpoint import info_of, load_checkpoint
from train.families.nano.learner import Nano
from train.families.nano.network import build_nano
from train.families.yolo.learner import Recipe
from train.recipes.cubes.assess import assess
from train.recipes.cubes.data import HELD_OUT, NEGATIVES, WEIGHTS, Photo, labelled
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
    learner = Nano(model, info_of(model), "imagenet", stage.recipe)
    with Console() as console:
        fit(learner, TrainingPlan(views, None, Schedule(stage.views), folder, console))

    digests = frozenset(photo.digest for photos in used.values() for photo in photos)
    info = replace(learner.info, threshold=THRESHOLD, trained_on=digests)
    learner.save(info, folder / "cubes.pt")
    learner.export(info, folder / "cubes.onnx")
    if stage.holds_out:
        scores = assess(Detector(folder / "cubes.onnx"), sources)
        write_atomically(folder / "held-out.json", json.dumps(scores, indent=2))
        for measure, rates in scores.items():
            print(f"{measure:40}", *(f"{rate:6.1%} at {threshold}" for threshold, rate in rates.items()), flush=True)
