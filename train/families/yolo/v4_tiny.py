"""Darknet's YOLOv4-tiny: three CSP blocks, two scales with three priors each, and the CIoU loss."""

import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import complete_box_iou_loss

from train.families.classic import as_columns
from train.families.yolo import quick_start
from train.families.yolo.grid import Truth, convolution
from train.families.yolo.priors import PriorDetector, Slots, cross_entropy, prior_outputs

PRIORS_A_SCALE = 3
REACH, SPARED_ABOVE, ALSO_ABOVE = 1.05, 0.7, 0.213  # Darknet's scale_x_y, ignore_thresh and iou_thresh
BOX_WEIGHT = 3


class CspBlock(nn.Module):
    """Only half of its channels go through the inner convolutions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self._half = half = width // 2
        self.entry, self.first, self.second = (convolution(each, each) for each in (width, half, half))
        self.merge = convolution(width, width, 1)

    def forward(self, maps: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Its output, half as large with twice the channels, and its inner path's."""
        entered = self.entry(maps)
        first = self.first(entered[:, self._half :])
        merged = self.merge(torch.cat([self.second(first), first], dim=1))
        return functional.max_pool2d(torch.cat([entered, merged], dim=1), 2), merged


class YoloV4Tiny(PriorDetector):
    def __init__(self, classes: int) -> None:
        super().__init__(classes, 2 * PRIORS_A_SCALE)
        self.stem = nn.Sequential(convolution(3, 32, stride=2), convolution(32, 64, stride=2))
        self.blocks = nn.ModuleList(CspBlock(width) for width in (64, 128, 256))
        self.neck = nn.Sequential(convolution(512, 512), convolution(512, 256, 1))
        self.coarse = nn.Sequential(convolution(256, 512), prior_outputs(512, PRIORS_A_SCALE, classes))
        self.upward = nn.Sequential(convolution(256, 128, 1), nn.Upsample(scale_factor=2))
        self.fine = nn.Sequential(convolution(128 + 256, 256), prior_outputs(256, PRIORS_A_SCALE, classes))
        quick_start.initialise(self)

    def optimizer(self) -> torch.optim.Optimizer:
        return quick_start.adamw(self)

    def _slots(self, picture: torch.Tensor) -> Slots:
        maps = self.stem(picture)
        for block in self.blocks:
            maps, inner = block(maps)
        maps = self.neck(maps)
        fine = self.fine(torch.cat([self.upward(maps), inner], dim=1))
        scales = (
            Slots.of(fine, self.coarsest_cell // 2, self.priors[:PRIORS_A_SCALE]),
            Slots.of(self.coarse(maps), self.coarsest_cell, self.priors[PRIORS_A_SCALE:]),
        )
        return Slots(*map(torch.cat, zip(*scales, strict=True)))

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        slots = self._slots(picture)
        return as_columns(slots.boxes(REACH), slots.outputs[:, 4:5].sigmoid() * slots.outputs[:, 5:].sigmoid())

    def loss(self, picture: torch.Tensor, truth: Truth) -> torch.Tensor:
        slots = self._slots(picture)
        chosen, wanted = slots.assign(truth, ALSO_ABOVE)
        xyxy, logits = slots.boxes(REACH), slots.outputs[:, 4:]
        present = functional.one_hot(wanted.class_ids + 1, logits.shape[1]).to(logits)
        present[:, 0] = 1  # the objectness
        return (
            BOX_WEIGHT * complete_box_iou_loss(xyxy[chosen], wanted.xyxy, reduction="sum")
            + cross_entropy(logits[chosen], present)
            + slots.background_loss(xyxy, chosen, truth, SPARED_ABOVE)
        )
