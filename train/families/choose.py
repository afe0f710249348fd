"""From a run's options to the learner of its `--arch`."""

from dataclasses import replace

import torch
from ultralytics.nn.tasks import DetectionModel

from teachcam.dataset import Dataset
from teachcam.errors import UserError
from teachcam.runs.folder import RunOptions
from train.engine.checkpoint import info_of
from train.engine.fit import Recipe
from train.engine.learner import Learner, YoloLearner
from train.families.classic_learner import BaselineLearner
from train.families.family import Baseline
from train.families.rcnn.faster_rcnn import FasterRcnn
from train.families.ssd.network import Ssd
from train.families.two_head.network import TwoHead

NETWORKS: dict[str, type[Baseline]] = {"two-head": TwoHead, "ssd": Ssd, "faster-rcnn": FasterRcnn}


def baseline_learner(options: RunOptions, dataset: Dataset) -> Learner:
    torch.manual_seed(0)
    if options.arch == "yolov3-tiny":
        model = DetectionModel("yolov3-tiny.yaml", nc=len(dataset.names), verbose=False)
        model.names = dict(enumerate(dataset.names))
        info = replace(info_of(model), arch=options.arch)
        return YoloLearner(model, info, "scratch", recipe=Recipe(head_rate=1e-3))
    if options.arch not in NETWORKS:
        raise UserError(f"--arch {options.arch}: from a newer teachcam")
    network = NETWORKS[options.arch](len(dataset.names))
    network.configure(options)
    network.load_imagenet()
    return BaselineLearner(network, options.arch, dataset.names)
