"""torchvision's Faster R-CNN with a feature pyramid, sized for a CPU."""

from typing import Any

import torch
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.transform import GeneralizedRCNNTransform
from torchvision.ops import MultiScaleRoIAlign

from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.synthesis.views import Labelled
from train.families.imagenet.backbones import DEVIATION, MEAN, normalised
from train.families.imagenet.mobilenet import BATCH, MobileNetDetector
from train.families.learner import TrainingPlan
from train.families.rcnn.region_heads import region_columns

PYRAMID_BLOCKS = (12, 16)  # they end strides 16 and 32, and pooling adds 64
PYRAMID_CHANNELS = 128
ANCHOR_SIDES = ((20, 40, 64), (96, 128, 176), (240, 320, 416))
PROPOSALS, TRAINING_REGIONS = 100, 32  # for each picture. The stock 1,000 and 512 would cost more than all the rest.


class _KeepingSize(GeneralizedRCNNTransform):
    """The views are already at the letterbox's scale."""

    def resize(self, image: torch.Tensor, target: Any = None) -> tuple[torch.Tensor, Any]:
        return image, target


class FasterRcnn(MobileNetDetector):
    has_fixed_order = False

    def _build(self, features: nn.Sequential, classes: int) -> nn.Module:
        levels = {str(block): str(level) for level, block in enumerate(PYRAMID_BLOCKS)}
        channels = [features[block].out_channels for block in PYRAMID_BLOCKS]
        detector = FasterRCNN(
            BackboneWithFPN(features, levels, channels, PYRAMID_CHANNELS),
            classes,
            rpn_anchor_generator=AnchorGenerator(ANCHOR_SIDES, ((0.5, 1.0, 2.0),) * len(ANCHOR_SIDES)),
            rpn_pre_nms_top_n_train=3 * PROPOSALS,
            rpn_post_nms_top_n_train=2 * PROPOSALS,
            rpn_pre_nms_top_n_test=3 * PROPOSALS,
            rpn_post_nms_top_n_test=PROPOSALS,
            box_roi_pool=MultiScaleRoIAlign(list(levels.values()), output_size=7, sampling_ratio=2),
            box_batch_size_per_image=TRAINING_REGIONS,
        )
        detector.transform = _KeepingSize(INPUT_SIZE, INPUT_SIZE, MEAN, DEVIATION)
        return detector

    def next_batch(self, plan: TrainingPlan) -> list[Labelled]:
        return plan.views.batch(BATCH, plan.schedule)

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        size = picture.shape[2], picture.shape[3]
        maps = self.detector.backbone(normalised(picture))
        proposals = self.detector.rpn(ImageList(picture, [size]), maps)[0]
        return region_columns(self.detector.roi_heads, maps, proposals[0], size)
