"""R-CNN: a frozen ImageNet network describes each warped proposal, and linear layers classify it and move its box."""

from collections import deque

import torch
from torch import nn

from teachcam.synthesis.views import Labelled
from train.families.classic import own_views
from train.families.learner import TrainingPlan
from train.families.rcnn.searching import BLOCKS, CHANNELS, STRIDE, Regions, Searched, SearchingDetector, Warp

WARPED_SIDE = 48
REMEMBERED_VIEWS = 1000  # about 200 MB of features
RECALLED_VIEWS = 32  # in each step, beside the new one


class Rcnn(SearchingDetector):
    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self._remembered: deque[Regions] = deque(maxlen=REMEMBERED_VIEWS)

    def _build(self, features: nn.Sequential, classes: int) -> nn.Module:
        length = CHANNELS * (WARPED_SIDE // STRIDE) ** 2
        frozen = features[:BLOCKS].requires_grad_(False)
        describe = nn.Sequential(frozen, nn.Flatten(), nn.LayerNorm(length, elementwise_affine=False))
        return self._assemble(nn.Identity(), Warp(WARPED_SIDE, stride=1, samples=1), describe, length, classes)

    def _views(self, plan: TrainingPlan) -> list[Labelled]:
        return own_views(plan).whole(1)

    def _regions(self, batch: Searched, device: str) -> Regions:
        """Features cost far more than a step and never go stale, so each step also learns from earlier ones."""
        self._remembered.append(super()._regions(batch, device))
        earlier = torch.randperm(len(self._remembered) - 1)[:RECALLED_VIEWS].tolist()
        features, classes, offsets = zip(*(self._remembered[index] for index in (-1, *earlier)), strict=True)
        return torch.cat(features), torch.cat(classes), torch.cat(offsets)
