import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from teachcam import Detector
from teachcam.boxes import Box, Boxes
from teachcam.pictures import read_picture
from teachcam.runs.families import FAMILIES
from teachcam.runs.options import RunOptions
from teachcam.runs.schedule import Schedule
from teachcam.scoring.metrics import LOWEST_SCORE, Evaluation
from teachcam.synthesis.views import DatasetViews, LabelledFiles
from tests.support import blotches
from tests.train.test_families import no_downloads  # noqa: F401 (a fixture)
from train.engine.loop import fit
from train.families.learner import TrainingPlan, learner_type
from train.families.yolo.grid import Truth
from train.families.yolo.mosaic import Mosaics
from train.families.yolo.priors import Slots, k_means
from train.families.yolo.v1 import squared_errors
from train.families.yolo.v2_tiny import region_loss
from train.reexport import reexport

NAMES = ("cube", "mug")


def plan_for(side, views=1, backdrop=None):
    """On one picture, of a red cube and a green mug."""
    picture = blotches(0, (side, side)) // 2 if backdrop is None else np.full((side, side, 3), backdrop, np.uint8)
    corners = np.rint(side * np.array([[0.08, 0.5, 0.38, 0.9], [0.46, 0.08, 0.94, 0.44]])).astype(int)
    for (left, top, right, bottom), colour in zip(corners, [(0, 0, 255), (0, 255, 0)], strict=True):
        picture[top:bottom, left:right] = colour
    cv2.imwrite("picture.png", picture)
    files = LabelledFiles([Path("picture.png")], [Boxes.of(map(Box, NAMES, map(tuple, corners)), NAMES)])
    return TrainingPlan(DatasetViews(files, np.array([side / 2])), None, Schedule(views), Path("run"), lambda event: 0)


@pytest.mark.parametrize(
    ("arch", "side", "steps"),
    [("yolov1", 256, 40), ("yolov2-tiny", 128, 30), ("yolov4-tiny", 128, 30), ("yolov5n", 96, 50)],
)
def test_a_yolo_learns_resumes_and_reopens(arch, side, steps):
    """One small picture, over and over. The resumed run has too few steps left to learn it afresh."""
    family = FAMILIES[arch]

    def train(stop_after):
        torch.manual_seed(0)
        learner = learner_type(family).start(RunOptions([], arch=arch, base="imagenet"), NAMES)
        learner.info = replace(learner.info, size=side, stride=min(side, learner.info.stride))
        for module in learner.network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 0.5  # or its statistics would lag behind so few steps
        views_in_step = learner.recipe.batch if family.is_yolo else learner.tiles
        plan, reports = plan_for(side, steps * views_in_step), []
        view = plan.views.files[0]
        learner.next_batch = lambda plan: [view] if family.is_yolo else view

        def report(progress):
            reports.append(progress)
            if len(reports) == stop_after:
                plan.stop.set()

        plan.report = report
        fit(learner, plan)
        return learner, view[1], len(reports)

    train(stop_after=steps - 2)
    learner, truth, steps_resumed = train(stop_after=None)
    learner.save(learner.info, Path("model.pt"))
    reexport(Path("model.pt"), Path("model.onnx"))
    detector = Detector("model.onnx", conf=LOWEST_SCORE)
    assert (detector.info.arch, steps_resumed) == (arch, 2)
    assert Evaluation([(truth, detector(read_picture(Path("picture.png"))))]).scores(0.5).map50 > 0.9


def test_a_mosaics_boxes_lie_on_its_objects(monkeypatch):
    monkeypatch.setattr("train.families.yolo.mosaic.degrade", lambda picture, *_, **__: picture)
    plan, mosaics, shares = plan_for(200, backdrop=0), Mosaics(6, stride=64), []
    for _ in range(20):
        picture, boxes = mosaics.draw(plan, 128)
        assert picture.shape[0] == picture.shape[1] and picture.shape[0] % 64 == 0
        for (left, top, right, bottom), class_id in zip(np.rint(boxes.xyxy).astype(int), boxes.class_ids, strict=True):
            shares.append(np.mean(picture[top:bottom, left:right, 2 - class_id] > 127))
    assert len(shares) > 20 * 5 and min(shares) > 0.6 and np.mean(shares) > 0.92


def test_k_means_finds_the_usual_sizes():
    usual = torch.tensor([[20.0, 30], [90, 40], [50, 120], [300, 280]])
    sizes = torch.cat([(usual * change).repeat_interleave(torch.tensor([8, 5, 6, 4]), dim=0) for change in (0.9, 1.1)])
    assert torch.allclose(k_means(sizes, 4), usual)
    assert k_means(usual[:1], 5).tolist() == [[20, 30]] * 5


def truth_of(*boxes):
    return Truth(torch.tensor(boxes, dtype=torch.float32).reshape(-1, 4), torch.ones(len(boxes), dtype=torch.int64))


def test_the_region_loss_has_the_errors_as_gradients():
    """Two cells of three priors. The object is centred in the second cell, at (40, 16), and is 64×60."""
    priors, grid = torch.tensor([[10.0, 10], [64, 64], [64, 72]]), torch.zeros(1, 3 * 7, 1, 2, requires_grad=True)
    region_loss(Slots.of(grid, 32, priors), truth_of((8, -14, 72, 46))).backward()
    iou = 56 * 60 / (64 * 64 + 8 * 60)
    expected = np.zeros((2, 3, 7))
    expected[0, :, 4] = expected[1, 0, 4] = 0.5  # the second cell's third box has an IoU of 0.66, and is spared
    expected[1, 1] = 0.5 - 0.25, 0, 0, -math.log(60 / 64), 5 * (0.5 - iou), 0.5, -0.5
    assert grid.grad[0, :, 0].T.reshape(2, 3, 7).numpy() == pytest.approx(expected, abs=1e-5)
    assert region_loss(Slots.of(grid, 32, priors), truth_of()).item() == pytest.approx(6 * math.log(2))


def test_yolov1_has_the_papers_loss():
    """Two cells, each with boxes of 28 and 112 px. Of two objects in the second cell, the first counts."""
    grid = torch.tensor([0.5, 0.5, 0.25, 0.25, 0.2, 0.5, 0.5, 0.5, 0.5, 0.4, 0.3, 0.6]).view(1, 12, 1, 1)
    grid, first, second = grid.repeat(1, 1, 1, 2), (56, -24, 168, 88), (90, 20, 100, 30)
    iou = 96 / 128
    expected = 5 * 0.25**2 + (0.4 - iou) ** 2 + 0.5 * (2 * 0.2**2 + 0.4**2) + 0.3**2 + 0.4**2
    assert squared_errors(grid, truth_of(first, second)).item() == pytest.approx(expected)
    assert squared_errors(grid, truth_of()).item() == pytest.approx(0.2**2 + 0.4**2)
