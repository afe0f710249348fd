"""From a run's options to the learner of its `--arch`."""

from dataclasses import replace

import torch
from ultralytics.nn.tasks import DetectionModel

from teachcam.dataset import Dataset
from teachcam.errors import UserError
from teachcam.runs import RunOptions
from train.baselines.faster_rcnn import FasterRcnn
from train.baselines.learner import BaselineLearner
from train.baselines.network import Baseline
from train.baselines.ssd import Ssd
from train.baselines.two_head import TwoHead
from train.checkpoint import info_of
from train.fit import Recipe
from train.learner import Learner, YoloLearner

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
