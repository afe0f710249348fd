"""Reproduces the bundled weights: `python -m train.cubes DATA`. Run it again to carry on after a kill.

Stage 1 holds whole sources out and is scored on them. Stage 2 goes on from it with every source, and with the
places where stage 1 saw a cube that was not there.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from ultralytics.nn.tasks import DetectionModel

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
from train.fit import Job, Recipe, fit
from train.network import build_nano
from train.schedule import Schedule
from train.views import Labelled

STAGE_VIEWS = (45_000, 100_000)
RECIPE = Recipe(batch=16, head_rate=2e-3, backbone_rate=3e-4, frozen_layers=1)
THRESHOLD = 0.4


def false_alarms(detector: Detector, rooms: Sequence[Labelled]) -> Iterator[tuple[Labelled, np.ndarray]]:
    for room in rooms:
        for box in detector.timed(room[0], conf=0.05)[0].xyxy[:3]:
            yield room, box


def train_stage(
    stage: int, model: DetectionModel, sources: dict[str, list[Photo]], views: int, out: Path, miner: Detector | None
) -> None:
    rooms = labelled(photo for name in NEGATIVES for photo in sources.get(name, []))
    cubes = [Source(labelled(sources[name]), weight) for name, weight in WEIGHTS.items() if name in sources]
    scenes = CubeViews(cubes, rooms, seed=stage)
    if miner:
        scenes.false_alarms = list(false_alarms(miner, rooms))
    with Console() as console:
        model, _ = fit(Job(model, scenes, None, Schedule(views), out / f"stage-{stage}", console, recipe=RECIPE))
    digests = frozenset(photo.digest for photos in sources.values() for photo in photos)
    info = replace(info_of(model), threshold=THRESHOLD, trained_on=digests)
    save_checkpoint(model, info, out / f"stage-{stage}" / "cubes.pt")
    export(model, info, out / f"stage-{stage}" / "cubes.onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the sets that weights/README.md lists")
    parser.add_argument("--out", type=Path, default=Path("runs/cubes"))
    parser.add_argument("--views", type=int, nargs=2, default=STAGE_VIEWS, help="views in each stage; 0 skips one")
    arguments = parser.parse_args()
    sources, out = load_sources(arguments.data), arguments.out

    first = out / "stage-1" / "cubes.onnx"
    if not first.exists():
        kept = {name: photos for name, photos in sources.items() if name not in HELD_OUT}
        train_stage(1, build_nano([CUBE_CLASS]), kept, arguments.views[0], out, None)
        scores = assess(Detector(first), sources)
        write_atomically(out / "held-out.json", json.dumps(scores, indent=2))
        for measure, rates in scores.items():
            print(f"{measure:40}", *(f"{rate:6.1%} at {threshold}" for threshold, rate in rates.items()))
    if arguments.views[1] and not (out / "stage-2" / "cubes.onnx").exists():
        train_stage(2, load_checkpoint(first.with_suffix(".pt"))[0], sources, arguments.views[1], out, Detector(first))
        print(f"To ship it, copy cubes.onnx and cubes.pt from {out / 'stage-2'} to weights/.")


if __name__ == "__main__":
    sys.exit(run_command(main))
