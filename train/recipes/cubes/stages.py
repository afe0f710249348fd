"""The cube recipe's stages.

The first holds whole sources out, and is scored on them. The second adds them, and the first's false alarms.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from teachcam import Detector
from teachcam.inference.opening import read_model
from teachcam.pictures import digest_of
from teachcam.runs.console import Console
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.synthesis.cube.views import CubeViews, FalseAlarm, Mix, Source
from teachcam.system.files import write_atomically
from teachcam.teaching.publishing import publish, save_model
from train.engine.loop import fit
from train.export.quick.graph import quick_form
from train.families.learner import TrainingPlan
from train.families.nano.bases import GENERAL_BASE, load_base
from train.families.nano.learner import FROM_TRAINED_NECK, Nano
from train.families.yolo.learner import Recipe
from train.recipes.cubes.assess import (
    CHOOSING,
    LOWEST_THRESHOLD,
    answers,
    choosing,
    false_alarms,
    figures,
    threshold_for,
)
from train.recipes.cubes.data import HELD_OUT, WEIGHTS, CubeData
from train.recipes.cubes.doubts import material, real_cubes, with_look


@dataclass(frozen=True)
class Stage:
    views: int
    recipe: Recipe
    mix: Mix
    held_out: tuple[str, ...] = ()

    @property
    def sources(self) -> list[str]:
        return [name for name in WEIGHTS if name not in self.held_out]


CHECKPOINT, FINDER, MODEL, FIGURES = "cubes.pt", "finder.onnx", "cubes.onnx", "held-out.txt"
VARIETY, LOOK_VARIETY = 4000, 1000  # of sprites
LOOK_PATCHINGS = 3  # its threshold allows so few alarms that it needs more pictures
THINNED = {"clips": 8, "tutorial": 2, "tutorial-opt": 2}  # for the look, as their frames are much alike
_RECIPE = replace(FROM_TRAINED_NECK, batch=16, uses=1, frozen_layers=0)
STAGES = (
    Stage(150_000, replace(_RECIPE, head_rate=1.5e-3, backbone_rate=4e-4), Mix(), HELD_OUT),
    Stage(
        120_000, replace(_RECIPE, head_rate=8e-4, backbone_rate=2e-4, class_gain=2.5), Mix(0.5, harsh=0.5, alarms=0.2)
    ),
)


def train_finder(number: int, data: CubeData, out: Path, device: str) -> None:
    """Whatever an earlier, killed command finished is not done again."""
    stage, folder = STAGES[number - 1], out / f"stage-{number}"
    if (folder / FINDER).exists():
        return
    earlier = out / f"stage-{number - 1}" if number > 1 else None
    alarms = list(false_alarms(earlier / FINDER, data.backdrops)) if earlier else []
    views = _views(number, data, alarms)
    if not (folder / CHECKPOINT).exists():
        learner = _learner(stage, earlier / CHECKPOINT if earlier else GENERAL_BASE)
        with Console() as console:
            fit(learner, TrainingPlan(views, None, Schedule(stage.views), folder, console, device))
        digests = set(map(digest_of, data.backdrops)).union(*(data.digests[name] for name in stage.sources))
        learner.save(replace(learner.info, trained_on=learner.info.trained_on | digests), folder / CHECKPOINT)
    _publish(stage, folder, views, data)


def finish_stage(number: int, data: CubeData, out: Path) -> None:
    """Give its finder the second look, and score the two together on what the stage held out."""
    stage, folder = STAGES[number - 1], out / f"stage-{number}"
    if (folder / FIGURES).exists():
        return
    rng = np.random.default_rng(number)
    views = material(_views(number, data, variety=LOOK_VARIETY), data.backdrops, rng)
    photos = [photo for name in stage.sources for photo in data.photos[name][:: THINNED.get(name, 1)]]
    cubes, cube_free = real_cubes(photos, data.backdrops, rng), list(choosing(data, LOOK_PATCHINGS))
    save_model(with_look(read_model(folder / FINDER), views, cubes, cube_free), folder / MODEL)
    detector = Detector(folder / MODEL, threads=1)
    unseen = {name: pairs for name, pairs in answers(detector, data).items() if stage.held_out or not len(pairs[0][0])}
    text = "\n".join([f"Stage {number}, at its threshold of {detector.conf}:", *figures(unseen), ""])
    write_atomically(folder / FIGURES, text)
    print(text, flush=True)


def _views(number: int, data: CubeData, alarms: Sequence[FalseAlarm] = (), variety: int = VARIETY) -> CubeViews:
    stage, rng = STAGES[number - 1], np.random.default_rng(number)
    cv2.setRNGSeed(number)
    sources = [Source(data.photos[name], WEIGHTS[name]) for name in stage.sources]
    return CubeViews(sources, Backdrops(data.backdrops, rng), data.things, rng, alarms, stage.mix, variety)


def _learner(stage: Stage, checkpoint: Path) -> Nano:
    base = load_base(str(checkpoint), [CUBE_CLASS])
    return Nano(base.model, base.info, checkpoint.name, stage.recipe)


def _publish(stage: Stage, folder: Path, views: CubeViews, data: CubeData) -> None:
    learner = _learner(stage, folder / CHECKPOINT)
    info, _, check = publish(
        folder / FINDER,
        partial(learner.export, learner.info),
        partial(quick_form, views=views),
        lambda opened: answers(Detector(opened(None), LOWEST_THRESHOLD), data),
        lambda answered: replace(learner.info, threshold=threshold_for(answered[CHOOSING])),
    )
    learner.save(info, folder / CHECKPOINT)
    if check:
        print(check.text(), flush=True)
