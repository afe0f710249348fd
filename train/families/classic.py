"""What the families that are no YOLO share: they answer in YOLO's layout, and are saved as bare weights."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from torch import nn
from torchvision.ops import box_convert

from teachcam.inference.model_info import ModelInfo
from teachcam.pictures.letterbox import INPUT_SIZE, STRIDE
from teachcam.runs.options import RunOptions
from teachcam.synthesis.views import DatasetViews
from train.export.checkpoint import save_bare_weights
from train.export.onnx_file import write_onnx
from train.families.learner import Learner, TrainingPlan


class ClassicDetector(nn.Module, Learner):
    """Called on one letterboxed picture, it answers in YOLO's layout, so nothing downstream knows the family."""

    size: ClassVar[int] = INPUT_SIZE
    stride: ClassVar[int] = STRIDE  # with `stride == size`, the input is always a square of that side
    has_fixed_order: ClassVar[bool] = True  # of its candidate boxes
    proposals: ClassVar[int] = 0  # from selective search, which `forward` then takes after the picture

    @abstractmethod
    def __init__(self, classes: int) -> None:
        super().__init__()

    @classmethod
    def start(cls, options: RunOptions, names: Sequence[str]) -> Self:
        learner = cls(len(names))
        learner.info = ModelInfo(tuple(names), cls.size, cls.stride, arch=options.arch, proposals=cls.proposals)
        learner.load_imagenet(str(options.family.weights))
        return learner

    @property
    def network(self) -> nn.Module:
        return self

    @abstractmethod
    def load_imagenet(self, weights: str) -> None: ...

    def save(self, info: ModelInfo, path: Path) -> None:
        save_bare_weights(self.state_dict(), info, path)

    def export(self, info: ModelInfo, path: Path, probe: np.ndarray | None = None) -> None:
        open_axes = {} if info.stride == info.size else {"images": {2: "height", 3: "width"}, "output0": {2: "anchors"}}
        if info.proposals:
            open_axes["proposals"] = {0: "anchors"}
        write_onnx(self.eval(), open_axes, info, path, self, probe, in_order=self.has_fixed_order)


def own_views(plan: TrainingPlan) -> DatasetViews:
    """The views of a family that pastes nothing."""
    assert isinstance(plan.views, DatasetViews)
    return plan.views


def as_columns(xyxy: torch.Tensor, class_scores: torch.Tensor) -> torch.Tensor:
    """N×4 boxes and N×classes scores, as [1, 4 + classes, N] with centres and sizes."""
    return torch.cat([box_convert(xyxy, "xyxy", "cxcywh"), class_scores], dim=1).T[None]
