"""Fast R-CNN: the picture goes through the backbone once, and each proposal is pooled from its features."""

from torch import nn
from torchvision.models.detection.faster_rcnn import TwoMLPHead

from teachcam.synthesis.views import Labelled
from train.families.learner import TrainingPlan
from train.families.rcnn.searching import BLOCKS, CHANNELS, STRIDE, SearchingDetector, Warp

POOLED_SIDE, WIDTH = 5, 256
BATCH = 4


class FastRcnn(SearchingDetector):
    def _build(self, features: nn.Sequential, classes: int) -> nn.Module:
        dense = TwoMLPHead(CHANNELS * POOLED_SIDE**2, WIDTH)
        return self._assemble(features[:BLOCKS], Warp(POOLED_SIDE, STRIDE, samples=2), dense, WIDTH, classes)

    def _views(self, plan: TrainingPlan) -> list[Labelled]:
        return plan.views.batch(BATCH, plan.schedule)
