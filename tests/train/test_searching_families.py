"""R-CNN and Fast R-CNN, whose proposals come from selective search."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from teachcam import Detector, UserError
from teachcam.boxes import Box, Boxes
from teachcam.runs.families import FAMILIES
from teachcam.runs.options import RunOptions
from teachcam.runs.schedule import Schedule
from teachcam.scoring.metrics import Evaluation
from tests.support import blotches
from tests.train.test_families import no_downloads  # noqa: F401
from train import deploy
from train.engine.loop import fit
from train.families.learner import TrainingPlan, learner_type
from train.reexport import reexport

NAMES, SIDE = ("cube", "mug"), 96


def scene(seed, label, left, top):
    picture = blotches(seed, (SIDE, SIDE)) // 2
    picture[top : top + 40, left : left + 40] = (0, 0, 255) if label == "cube" else (0, 255, 0)
    return picture, Boxes.of([Box(label, (left, top, left + 40, top + 40))], NAMES)


def map50(pairs):
    return Evaluation(list(pairs)).scores(0.5).map50


@pytest.mark.parametrize(("arch", "steps"), [("rcnn", 20), ("fast-rcnn", 40)])
def test_it_learns_and_its_checkpoint_reopens_as_a_model_for_any_frame(arch, steps):
    scenes = [scene(0, "cube", 10, 8), scene(1, "mug", 44, 50)]
    views = [*scenes, (blotches(2, (SIDE, SIDE)) // 2, Boxes.of([], NAMES))]
    torch.manual_seed(0)
    learner = learner_type(FAMILIES[arch]).start(RunOptions([], arch=arch), NAMES)
    learner.info, learner._views = replace(learner.info, size=SIDE), lambda plan: views
    assert map50(learner.validate(learner.network, scenes)) < 0.5
    fit(learner, TrainingPlan(views, None, Schedule(steps * len(views)), Path("run"), lambda event: None))
    learner.save(learner.info, Path("model.pt"))
    reexport(Path("model.pt"), Path("model.onnx"))

    detector = Detector("model.onnx", conf=0)
    assert detector.info == learner.info
    larger = [(boxes.scaled(3, 3), cv2.resize(picture, None, fx=3, fy=3)) for picture, boxes in scenes]
    assert map50((truth, detector(picture)) for truth, picture in larger) > 0.9
    for frame in (blotches(9, (1280, 720)), blotches(9, (90, 900)), np.zeros((480, 640, 3), np.uint8)):
        assert len(detector(frame))
    with pytest.raises(UserError, match=f"cannot be exported.*{arch}.*selective search"):
        deploy.main(["model.onnx", "--format", "onnx", "--out", "out"])
    assert not Path("out").exists()
