"""Versions of a cube model, made without a trainer: the bundled one, or one that has the wrong name for its class."""

import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from teachcam import Detector
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.split import Split
from teachcam.runs.events import Finished
from teachcam.runs.options import RunOptions
from teachcam.scoring.generalisation import HeldOut
from teachcam.scoring.verdict import Circumstances
from teachcam.synthesis.cube.scenes import random_scene
from teachcam.synthesis.pasted_views import CutOuts
from teachcam.teaching.examples import read_examples
from teachcam.teaching.outcome import Fitted, write_outcome
from teachcam.teaching.trained_model import Trained, publish_trained
from teachcam.teaching.versions import new_version
from tests.support import put_finder, put_labelled


def cube_dataset():
    for index in range(5):
        picture, boxes = random_scene(np.random.default_rng(index), 320, 240, cubes=1)
        put_labelled(Path("cubes", f"{index}.jpg"), list(boxes), picture)
    return Workspace(Path("cubes").absolute())


class Version:
    """A fitting that scores on all of the dataset."""

    def __init__(self, workspace, is_blind=False, base=None, run=None):
        self.run, self._options = run or new_version(workspace), RunOptions([str(workspace.root)])
        self._base, self._info = base, Detector().info
        if is_blind:
            self._info = replace(self._info, names=("dice",))

    def events(self):
        said, run = [], self.run
        run.save_options(self._options)
        os.utime(run.folder / "run.json", (len([*run.folder.parent.iterdir()]),) * 2)  # some clocks are coarse
        examples = read_examples(self._options, said.append)
        split = Split({"train": [], "val": examples.dataset.samples, "test": []}, [])
        circumstances = Circumstances(5, 1, 0, False)
        fitted = Fitted(circumstances, time.monotonic(), self._base)
        trained = Trained(self._info, _export, base_threshold=0.5)
        published = publish_trained(run, trained, HeldOut(split.parts["val"], [], CutOuts((), {}), 0))
        write_outcome(run, examples, split, fitted, published, said.append)
        yield from (*said, Finished(str(run.folder)))

    def finished(self):
        self.said = "\n".join(getattr(event, "text", "") for event in self.events())
        return self.run

    def stop(self): ...

    def kill(self): ...


def _export(info, path):
    put_finder(path, info)
