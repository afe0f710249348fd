"""What the training loop and the export need of a network that Ultralytics does not train."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import torch
from torch import nn
from torchvision.ops import box_convert

from teachcam import Detector
from teachcam.inference.letterbox import INPUT_SIZE, STRIDE
from teachcam.inference.model_info import ModelInfo
from teachcam.runs.folder import RunOptions
from teachcam.synthesis.views import DatasetViews, LabelledFiles
from train.engine.logbook import Job
from train.evaluation.metrics import LOWEST_SCORE, Pair
from train.evaluation.torch_network import TorchNetwork

Step = tuple[torch.Tensor, float]  # a batch's loss, and the number of views that it counts as


class Baseline(nn.Module, ABC):
    """Called on one letterboxed picture, it answers in YOLO's layout, so nothing downstream knows the family."""

    size: ClassVar[int] = INPUT_SIZE
    stride: ClassVar[int] = STRIDE  # with `stride == size`, the input is always a square of that side
    keeps_last_weights: ClassVar[bool] = False  # and not those that validated best
    validation_passes: ClassVar[int] = 2
    has_fixed_order: ClassVar[bool] = True  # of its candidate boxes

    @abstractmethod
    def __init__(self, classes: int) -> None:
        super().__init__()

    def configure(self, options: RunOptions) -> None:
        """Take the options that are this family's own."""

    @abstractmethod
    def load_imagenet(self) -> None: ...

    @abstractmethod
    def optimizer(self) -> torch.optim.Optimizer: ...

    def prepare(self, views: DatasetViews, job: Job) -> None:
        """Do the work that comes before the first step."""

    @abstractmethod
    def steps(self, views: DatasetViews, job: Job) -> Iterator[Step]:
        """Without end."""

    def validate(self, files: LabelledFiles, info: ModelInfo) -> Iterator[Pair]:
        detector = Detector(TorchNetwork(self, info), conf=LOWEST_SCORE)
        return ((truth, detector(picture)) for picture, truth in files)


def as_columns(xyxy: torch.Tensor, class_scores: torch.Tensor) -> torch.Tensor:
    """N×4 boxes and N×classes scores, as [1, 4 + classes, N] with centres and sizes."""
    return torch.cat([box_convert(xyxy, "xyxy", "cxcywh"), class_scores], dim=1).T[None]
