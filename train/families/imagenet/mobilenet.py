"""What SSDlite and the R-CNNs share: torchvision's MobileNetV3-Large, and its way of giving a loss."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import nn
from torchvision.models import mobilenet_v3_large
from torchvision.ops import FrozenBatchNorm2d

from teachcam.synthesis.views import Labelled
from train.families.classic import ClassicDetector
from train.families.imagenet.backbones import load_weights
from train.families.learner import Step, TrainingPlan

BATCH = 8
FROZEN_BLOCKS = 7  # down to stride 8, as in the default recipe
HEAD_RATE, BACKBONE_RATE = 1e-3, 2e-4


class MobileNetDetector(ClassicDetector):
    detector: Any  # torchvision's, which has no type annotations. Its class 0 is the background.

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        features = mobilenet_v3_large(norm_layer=FrozenBatchNorm2d).features
        features[:FROZEN_BLOCKS].requires_grad_(False)
        self.detector = self._build(features, classes + 1)
        self._backbone = (features,)  # in a tuple, or torch would save its weights a second time

    @abstractmethod
    def _build(self, features: nn.Sequential, classes: int) -> nn.Module: ...

    def load_imagenet(self, weights: str) -> None:
        load_weights(self._backbone[0], weights)

    def optimizer(self) -> torch.optim.Optimizer:
        pretrained = set(self._backbone[0].parameters())
        learning = [weight for weight in self.parameters() if weight.requires_grad]
        groups = [
            {"params": [weight for weight in learning if weight in pretrained], "lr": BACKBONE_RATE},
            {"params": [weight for weight in learning if weight not in pretrained], "lr": HEAD_RATE},
        ]
        return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    def backward(self, batch: list[Labelled], plan: TrainingPlan) -> Step:
        pictures, targets = as_tensors(batch, plan.device)
        losses = self.detector(list(pictures), targets)
        loss = torch.stack(list(losses.values())).sum()
        loss.backward()
        return Step(loss.item(), len(batch))


def as_tensors(batch: list[Labelled], device: str) -> tuple[torch.Tensor, list[dict[str, torch.Tensor]]]:
    """RGB pictures from 0 to 1, and torchvision's targets."""
    stacked = torch.from_numpy(np.stack([picture for picture, _ in batch])).to(device)
    targets = [
        {"boxes": torch.from_numpy(boxes.xyxy).to(device), "labels": torch.from_numpy(boxes.class_ids + 1).to(device)}
        for _, boxes in batch
    ]
    return stacked.flip(3).permute(0, 3, 1, 2) / 255, targets
