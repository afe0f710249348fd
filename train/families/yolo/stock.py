"""Ultralytics' own YOLOv3-tiny and YOLOv5n, from scratch."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import torch
from ultralytics.nn.tasks import DetectionModel

from teachcam.runs.options import RunOptions
from teachcam.synthesis.views import Labelled
from train.export.checkpoint import info_of
from train.families.learner import TrainingPlan
from train.families.yolo import quick_start
from train.families.yolo.learner import Recipe, Yolo
from train.families.yolo.mosaic import Mosaics

TILES = 6
BIN_SLOPE = -0.35  # of the logits of an edge's distance. Boxes begin about five strides wide, and not fifteen.


class StockYolo(Yolo):
    """The family's name is that of Ultralytics' description of it."""

    @classmethod
    def start(cls, options: RunOptions, names: Sequence[str]) -> Self:
        model = DetectionModel(f"{options.arch}.yaml", nc=len(names), verbose=False)
        model.names = dict(enumerate(names))
        learner = cls(model, replace(info_of(model), arch=options.arch), "scratch", Recipe(batch=TILES))
        quick_start.initialise(model)
        head = model.model[-1]
        for branch in head.cv2:
            branch[-1].bias.data = BIN_SLOPE * torch.arange(head.reg_max).repeat(4)
        return learner

    def prepare(self, plan: TrainingPlan) -> None:
        super().prepare(plan)
        self._mosaics = Mosaics(TILES)

    def optimizer(self) -> torch.optim.Optimizer:
        return quick_start.adamw(self.network)

    def next_batch(self, plan: TrainingPlan) -> list[Labelled]:
        return [self._mosaics.draw(plan, self.info.size)]
