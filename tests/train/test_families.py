import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import timm
import torch
from torchvision.models import vgg

from teachcam import Detector, UserError
from teachcam.boxes import Box, Boxes, pairwise_iou
from teachcam.inference.decode import decode
from teachcam.runs.families import FAMILIES, MOBILENET_V3, VGG16
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.runs.schedule import Schedule
from teachcam.scoring.metrics import Evaluation, single_box_scores
from tests.support import CUBE, MUG, blotches, metrics_of, put_labelled
from train import finetune
from train.engine.logbook import Logbook
from train.engine.loop import fit
from train.export.checkpoint import read_checkpoint
from train.families.imagenet import backbones as imagenet
from train.families.learner import TrainingPlan, learner_type
from train.families.two_head import network as two_head
from train.families.two_head.features import FeatureStore
from train.reexport import reexport


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    """Random weights stand in for ImageNet's."""

    def layers(name):
        model = vgg.make_layers(vgg.cfgs["D"]) if name == VGG16 else timm.create_model(name)
        for module in model.modules():
            if isinstance(module, torch.nn.Conv2d):
                torch.nn.init.kaiming_normal_(module.weight)
            elif isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0  # or the untrained network's activations would fade to nothing
        if name != VGG16:
            model(torch.randn(2, 3, 160, 160))
        return model.eval()

    monkeypatch.setattr(imagenet, "published_layers", layers)
    monkeypatch.setattr(finetune, "fetch_weights", lambda *_: 0)


def write_set(folder, count=6, size=(200, 120)):
    for index in range(count):
        put_labelled(Path(folder, f"{index}.jpg"), [(CUBE, MUG)[index % 2]], blotches(index, size))
    return folder


def test_timm_weights_give_the_same_features_in_torchvision(monkeypatch):
    source = imagenet.published_layers(MOBILENET_V3)
    monkeypatch.setattr(imagenet, "published_layers", lambda name: source)
    network, picture = learner_type(FAMILIES["faster-rcnn"])(1), torch.randn(1, 3, 96, 96)
    network.load_imagenet(MOBILENET_V3)
    assert torch.allclose(network.detector.backbone.body(picture)["1"], source.forward_features(picture), atol=1e-3)


@pytest.mark.parametrize("arch", ["ssd", "faster-rcnn"])
def test_our_columns_hold_torchvisions_best_box(arch):
    torch.manual_seed(0)
    network = learner_type(FAMILIES[arch])(3).eval()
    network.load_imagenet(MOBILENET_V3)
    network.detector.transform.min_size = (320,)
    picture = torch.from_numpy(blotches(1, (320, 320))).permute(2, 0, 1) / 255
    with torch.no_grad():
        expected, columns = network.detector([picture])[0], network(picture[None])[0].numpy()
    best = decode(columns, ("a", "b", "c"), as_rows=False, conf=0, iou=0.5).clipped(320, 320)[0]
    assert best.class_ids[0] + 1 == expected["labels"][0]
    assert best.scores[0] == pytest.approx(expected["scores"][0].item(), abs=1e-4)
    assert best.xyxy[0] == pytest.approx(expected["boxes"][0].numpy(), abs=0.1)


@pytest.mark.parametrize("arch", ["ssd", "faster-rcnn", "yolov3-tiny"])
def test_a_family_trains_and_runs_on_any_frame(arch):
    put_labelled(Path(write_set("set"), "empty.jpg"), [])
    finetune.main(["set", "--arch", arch, "--epochs", "2", "--out", "run"])
    run = Run(Path("run"))
    reexport(run.checkpoint, Path("again.onnx"))
    detector, again = Detector(run.model, conf=0), Detector("again.onnx", conf=0)
    assert (detector.info.arch, detector.info.names, again.info) == (arch, ("cube", "mug"), detector.info)
    assert run.report.exists() and not run.is_unfinished
    for frame in (blotches(9, (1280, 720)), blotches(9, (333, 900)), np.zeros((480, 640, 3), np.uint8)):
        found = detector(frame)
        assert len(found) and found.scores == pytest.approx(again(frame).scores)
    if arch != "yolov3-tiny":
        with pytest.raises(UserError, match=f"only an Ultralytics YOLO can be a base.*{arch}"):
            finetune.main(["set", "--base", str(run.checkpoint)])


@pytest.fixture
def small_vgg(monkeypatch):
    """The same layers on a 64 px square, which is twelve times as quick. Random features need a higher rate."""
    monkeypatch.setattr(two_head, "RATE", 1e-3)
    monkeypatch.setattr(two_head, "SIDE", 64)
    monkeypatch.setattr(two_head, "FEATURES", 512 * 2 * 2)


@pytest.mark.parametrize("box_loss", two_head.BOX_LOSSES)
def test_two_head_learns_its_pictures(box_loss, small_vgg, capsys):
    put_labelled(Path(write_set("set"), "empty.jpg"), [], blotches(77))
    finetune.main(["set", "--val", write_set("same"), "--arch", "two-head", "--box-loss", box_loss, "--epochs", "90"])
    run = Run(Path("runs", "set"))
    metrics = metrics_of(run)
    assert metrics["class_accuracy"] == 1 and metrics["box_mse"] < 2e-3 and metrics["optimistic"]
    assert metrics["history"][-1]["epoch"] == pytest.approx(90, abs=1)
    assert metrics["history"][-1]["map50"] == pytest.approx(metrics["map50"])
    assert "box MSE" in run.report.read_text(encoding="utf-8") and "class accuracy" in capsys.readouterr().out
    assert run.options().family_options == {"box_loss": box_loss} and not run.state_files()
    found = Detector(run.model)(blotches(1, (1000, 240)))
    assert found.labels == ["mug"] and pairwise_iou(found.xyxy, Boxes.of([MUG]).scaled(5, 2).xyxy) > 0.6


def test_two_head_resumes_with_its_features_and_unfreezes_only_the_last_block(small_vgg, monkeypatch):
    run = Run(Path("run"))
    with monkeypatch.context() as patch:
        patch.setattr(Logbook, "is_over", property(lambda log: not log._plan.stop.set()))  # as after Ctrl+C
        finetune.main([write_set("set"), "--arch", "two-head", "--unfreeze", "--epochs", "3", "--out", "run"])
    before = read_checkpoint(run.checkpoint)[0]
    assert run.is_unfinished

    monkeypatch.setattr(FeatureStore, "_save", lambda store, part, rows, start: computed.append(len(rows) - start))
    computed = []
    finetune.main(["--resume", "--out", "run"])
    after = read_checkpoint(run.checkpoint)[0]
    changed = {name.split(".")[1] for name in after if "backbone" in name and not after[name].equal(before[name])}
    assert (computed, changed, run.is_unfinished) == ([0, 0], {"24", "26", "28"}, False)
    assert [point["epoch"] for point in metrics_of(run)["history"]] == [1, 3]


def test_two_head_refuses_several_boxes():
    put_labelled(Path(write_set("set"), "both.jpg"), [CUBE, MUG])
    with pytest.raises(UserError, match=r"(?s)exactly one box.*both\.jpg: 2 boxes"):
        finetune.main(["set", "--arch", "two-head"])
    assert not Path("runs").exists()


@pytest.mark.parametrize("arguments", [["--unfreeze"], ["--arch", "ssd", "--base", "bundled"], ["--arch", "detr"]])
def test_options_that_do_not_go_together(arguments, capsys):
    with pytest.raises(SystemExit):
        finetune.parse(arguments)
    assert "--arch" in capsys.readouterr().err.splitlines()[-1]


def test_single_box_scores():
    names = ("cube", "mug")
    truth, off = Boxes.of([CUBE], names), Boxes.of([Box("mug", (40, 10, 90, 72))], names)
    scores = single_box_scores([(truth, truth), (truth, off), (truth[:0], off)], [(200, 120)] * 3)
    assert (scores.class_accuracy, scores.box_mse) == (0.5, pytest.approx(2 * 0.1**2 / 8))


def test_the_default_run_imports_no_classic_family():
    imports = "import sys, train.finetune, train.engine.training_run, train.families.nano.learner"
    code = f"{imports}; print('train.families.classic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(("arch", "steps"), [("ssd", 30), ("faster-rcnn", 100), ("yolov3-tiny", 60)])
def test_a_family_learns_where_its_objects_are(arch, steps):
    """Two small pictures, over and over, as whole runs would take minutes."""
    names, side = ("cube", "mug"), 320 if arch == "ssd" else 96
    batch = []
    for label, colour, corner in (("cube", (0, 0, 255), 0.1), ("mug", (0, 255, 0), 0.45)):
        start, end = round(corner * side), round((corner + 0.45) * side)
        picture = cv2.rectangle(blotches(len(batch), (side, side)) // 2, (start, start), (end, end), colour, -1)
        batch.append((picture, Boxes.of([Box(label, (start, start, end, end))], names)))
    torch.manual_seed(0)
    learner = learner_type(FAMILIES[arch]).start(RunOptions([], arch=arch), names)
    learner.info, learner.next_batch = replace(learner.info, size=side), lambda plan: batch
    for module in learner.network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 0.5  # or its statistics would lag behind so few steps
    views_in_step = learner.recipe.batch if FAMILIES[arch].is_yolo else len(batch)

    def map50():
        return Evaluation(list(learner.validate(learner.network, batch))).scores(0.5).map50

    before = map50()
    fit(learner, TrainingPlan(batch, None, Schedule(steps * views_in_step), Path("run"), lambda event: None))
    assert before < 0.5 and map50() > 0.9
