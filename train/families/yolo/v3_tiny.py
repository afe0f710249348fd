"""Ultralytics' YOLOv3-tiny, from scratch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from ultralytics.nn.tasks import DetectionModel

from teachcam.runs.options import RunOptions
from train.export.checkpoint import info_of
from train.families.yolo.learner import Recipe, Yolo


class YoloV3Tiny(Yolo):
    @classmethod
    def start(cls, options: RunOptions, names: Sequence[str]) -> Self:
        model = DetectionModel("yolov3-tiny.yaml", nc=len(names), verbose=False)
        model.names = dict(enumerate(names))
        return cls(model, replace(info_of(model), arch=options.arch), "scratch", Recipe(head_rate=1e-3))
