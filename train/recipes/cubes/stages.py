"""The cube recipe's two stages. The first holds whole sources out and is scored on them; the second adds them."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from teachcam.runs.schedule import Schedule
from teachcam.synthesis.backdrops import Backdrops, digest_of
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from train.engine.console import Console
from train.engine.loop import fit
from train.engine.plan import TrainingPlan
from train.families.nano.bases import GENERAL_BASE, load_base
from train.families.nano.learner import FROM_TRAINED_NECK, Nano
from train.recipes.cubes.data import HELD_OUT, WEIGHTS, CubeData
from train.recipes.cubes.scenes import CubeViews, Source


@dataclass(frozen=True)
class Stage:
    views: int
    head_rate: float
    backbone_rate: float
    held_out: tuple[str, ...]


STAGES = (Stage(130_000, 1.5e-3, 4e-4, HELD_OUT), Stage(45_000, 6e-4, 2e-4, ()))


def train_stage(number: int, data: CubeData, out: Path, device: str) -> None:
    stage, folder = STAGES[number - 1], out / f"stage-{number}"
    rng = np.random.default_rng(number)
    cv2.setRNGSeed(number)
    used = [name for name in WEIGHTS if name not in stage.held_out]
    sources = [Source(data.photos[name], WEIGHTS[name]) for name in used]
    views = CubeViews(sources, Backdrops(data.backdrops, rng), data.things, rng)
    base = load_base(str(GENERAL_BASE if number == 1 else out / f"stage-{number - 1}" / "cubes.pt"), [CUBE_CLASS])
    recipe = replace(FROM_TRAINED_NECK, batch=16, head_rate=stage.head_rate, backbone_rate=stage.backbone_rate)
    learner = Nano(base.model, base.info, "the general base", recipe)
    with Console() as console:
        fit(learner, TrainingPlan(views, None, Schedule(stage.views), folder, console, device))
    digests = base.info.trained_on.union(map(digest_of, set(data.backdrops)), *(data.digests[name] for name in used))
    learner.save(replace(base.info, trained_on=digests), folder / "cubes.pt")
