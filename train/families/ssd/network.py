"""torchvision's SSDlite, at 320×320."""

import torch
from torch import nn
from torchvision.models.detection.anchor_utils import DefaultBoxGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.ssd import SSD
from torchvision.models.detection.ssdlite import SSDLiteFeatureExtractorMobileNet, SSDLiteHead

from teachcam.synthesis.views import Labelled
from train.families.classic import as_columns, own_views
from train.families.imagenet.backbones import DEVIATION, MEAN, normalised
from train.families.imagenet.mobilenet import BATCH, MobileNetDetector
from train.families.learner import TrainingPlan

FIRST_MAP_BLOCK = 13  # its expansion, at stride 16, is the finest feature map


class Ssd(MobileNetDetector):
    size = stride = 320  # its default boxes are fractions of the input, so the input cannot vary

    def _build(self, features: nn.Sequential, classes: int) -> nn.Module:
        # torchvision's own builder halves the backbone's tail unless it downloads the weights itself.
        shape = self.size, self.size
        backbone = SSDLiteFeatureExtractorMobileNet(features, FIRST_MAP_BLOCK, nn.BatchNorm2d)
        anchors = DefaultBoxGenerator([[2, 3]] * 6, min_ratio=0.2, max_ratio=0.95)
        with torch.no_grad():
            channels = [level.shape[1] for level in backbone.eval()(torch.zeros(1, 3, *shape)).values()]
        head = SSDLiteHead(channels, anchors.num_anchors_per_location(), classes, nn.BatchNorm2d)
        return SSD(backbone, anchors, shape, classes, image_mean=MEAN, image_std=DEVIATION, head=head)

    def next_batch(self, plan: TrainingPlan) -> list[Labelled]:
        return own_views(plan).whole(BATCH)

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        ssd = self.detector
        maps = list(ssd.backbone(normalised(picture)).values())
        outputs = ssd.head(maps)
        anchors = ssd.anchor_generator(ImageList(picture, [(self.size, self.size)]), maps)[0]
        boxes = ssd.box_coder.decode_single(outputs["bbox_regression"][0], anchors)
        return as_columns(boxes, outputs["cls_logits"][0].softmax(dim=1)[:, 1:])
