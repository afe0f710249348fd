"""The cube recipe's stages.

The first holds whole sources out, and is scored on them. Later ones add them, and the false alarms of the stage before.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from teachcam import Detector
from teachcam.pictures import digest_of
from teachcam.runs.console import Console
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.synthesis.cube.views import CubeViews, Mix, Source
from teachcam.system.files import write_atomically
from teachcam.teaching.publishing import publish
from train.engine.loop import fit
from train.export.quick.graph import quick_form
from train.families.learner import TrainingPlan
from train.families.nano.bases import GENERAL_BASE, load_base
from train.families.nano.learner import FROM_TRAINED_NECK, Nano
from train.families.yolo.learner import Recipe
from train.recipes.cubes.assess import answers, false_alarms, figures, threshold_for
from train.recipes.cubes.data import HELD_OUT, WEIGHTS, CubeData


@dataclass(frozen=True)
class Stage:
    views: int
    recipe: Recipe
    mix: Mix
    held_out: tuple[str, ...] = ()


FIGURES = "held-out.txt"
COMMON_THRESHOLD = 0.5  # at which stages can be set side by side, besides each one's own
_RECIPE = replace(FROM_TRAINED_NECK, batch=16, uses=1, frozen_layers=0)
STAGES = (
    Stage(150_000, replace(_RECIPE, head_rate=1.5e-3, backbone_rate=4e-4), Mix(), HELD_OUT),
    Stage(170_000, replace(_RECIPE, head_rate=9e-4, backbone_rate=3e-4), Mix()),
)


def run_stage(number: int, data: CubeData, out: Path, device: str) -> None:
    """Whatever an earlier, killed command finished is not done again."""
    stage, folder = STAGES[number - 1], out / f"stage-{number}"
    if (folder / FIGURES).exists():
        return
    rng = np.random.default_rng(number)
    cv2.setRNGSeed(number)
    used = [name for name in WEIGHTS if name not in stage.held_out]
    sources = [Source(data.photos[name], WEIGHTS[name]) for name in used]
    earlier = out / f"stage-{number - 1}" / "cubes.onnx" if number > 1 else None
    alarms = list(false_alarms(earlier, data.backdrops)) if earlier else []
    views = CubeViews(sources, Backdrops(data.backdrops, rng), data.things, rng, alarms, stage.mix)
    if not (folder / "cubes.pt").exists():
        learner = _learner(stage, earlier.with_suffix(".pt") if earlier else GENERAL_BASE)
        with Console() as console:
            fit(learner, TrainingPlan(views, None, Schedule(stage.views), folder, console, device))
        digests = set(map(digest_of, data.backdrops)).union(*(data.digests[name] for name in used))
        learner.save(replace(learner.info, trained_on=learner.info.trained_on | digests), folder / "cubes.pt")
    _publish(stage, folder, views, data)


def _learner(stage: Stage, checkpoint: Path) -> Nano:
    base = load_base(str(checkpoint), [CUBE_CLASS])
    return Nano(base.model, base.info, checkpoint.name, stage.recipe)


def _publish(stage: Stage, folder: Path, views: CubeViews, data: CubeData) -> None:
    learner = _learner(stage, folder / "cubes.pt")
    info, kept, check = publish(
        folder / "cubes.onnx",
        partial(learner.export, learner.info),
        partial(quick_form, views=views),
        lambda opened: answers(Detector(opened(None)), data),
        lambda answered: replace(learner.info, threshold=threshold_for(answered)),
    )
    learner.save(info, folder / "cubes.pt")
    unseen = {name: pairs for name, pairs in kept.items() if stage.held_out or not len(pairs[0][0])}
    lines = [check.text()] if check else []
    for threshold in (info.threshold, COMMON_THRESHOLD):
        lines += f"At a threshold of {threshold}:", *figures(unseen, threshold)
    text = "\n".join([*lines, ""])
    write_atomically(folder / FIGURES, text)
    print(text, flush=True)
