"""Darknet's tiny YOLOv2: nine convolutions, five priors, and the region loss."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import box_iou

from teachcam.runs.options import RunOptions
from train.families.classic import as_columns
from train.families.yolo import quick_start
from train.families.yolo.darknet_file import BACKBONE_WIDTHS, COCO_WIDTH, PRIORS, Layer, read_layers
from train.families.yolo.grid import Truth, convolution
from train.families.yolo.priors import PriorDetector, Slots, cross_entropy, prior_outputs

OBJECT_WEIGHT, SPARED_ABOVE = 5, 0.6  # Darknet's. Its other weights are 1.
RATE_FROM_BASE = quick_start.KERNEL_RATE / 4


class YoloV2Tiny(PriorDetector):
    kernel_rate = quick_start.KERNEL_RATE

    def __init__(self, classes: int) -> None:
        super().__init__(classes, PRIORS)
        self._classes = classes
        self.convolutions = nn.ModuleList(convolution(*widths) for widths in itertools.pairwise(BACKBONE_WIDTHS))
        self._build_head(COCO_WIDTH)
        quick_start.initialise(self)

    def _build_head(self, width: int) -> None:
        self.eighth = convolution(BACKBONE_WIDTHS[-1], width)
        self.ninth = prior_outputs(width, PRIORS, self._classes)

    @classmethod
    def start(cls, options: RunOptions, names: Sequence[str]) -> Self:
        learner = super().start(options, names)
        if options.base != "imagenet":
            learner._load_darknet(read_layers(Path(options.base)))
            learner.origin, learner.kernel_rate = options.base, RATE_FROM_BASE
        return learner

    def _load_darknet(self, layers: list[Layer]) -> None:
        if len(layers) > len(self.convolutions):
            self._build_head(len(layers[-1].kernels))
        names = "1.bias", "1.weight", "1.running_mean", "1.running_var", "0.weight"
        for block, layer in zip([*self.convolutions, self.eighth], layers, strict=False):
            block.load_state_dict(dict(zip(names, map(torch.from_numpy, layer), strict=True)))

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """A checkpoint's eighth convolution is as wide as its base's was."""
        if (width := len(state_dict["eighth.0.weight"])) != self.ninth.in_channels:
            self._build_head(width)
        return super().load_state_dict(state_dict, strict, assign)

    def optimizer(self) -> torch.optim.Optimizer:
        return quick_start.adamw(self, self.kernel_rate)

    def features(self, picture: torch.Tensor) -> torch.Tensor:
        *halving, sixth, seventh = self.convolutions
        maps = picture
        for block in halving:
            maps = functional.max_pool2d(block(maps), 2)
        maps = functional.max_pool2d(functional.pad(sixth(maps), (0, 1, 0, 1), "replicate"), 2, stride=1)
        return self.eighth(seventh(maps))

    def _slots(self, picture: torch.Tensor) -> Slots:
        return Slots.of(self.ninth(self.features(picture)), self.coarsest_cell, self.priors)

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        slots = self._slots(picture)
        return as_columns(slots.boxes(), slots.outputs[:, 4:5].sigmoid() * slots.outputs[:, 5:].softmax(dim=1))

    def loss(self, picture: torch.Tensor, truth: Truth) -> torch.Tensor:
        return region_loss(self._slots(picture), truth)


def region_loss(slots: Slots, truth: Truth) -> torch.Tensor:
    """Each output's gradient is its weighted error.

    After a sigmoid, that takes cross-entropy. A squared error would barely move an objectness that is near 0.
    """
    chosen, wanted = slots.assign(truth)
    outputs, xyxy = slots.outputs[chosen], slots.boxes().detach()
    offsets = wanted.centres / slots.strides[chosen] - slots.cells[chosen]
    return (
        cross_entropy(outputs[:, :2], offsets)
        + (outputs[:, 2:4] - (wanted.sizes / slots.priors[chosen]).log()).square().sum() / 2
        + OBJECT_WEIGHT * cross_entropy(outputs[:, 4], box_iou(xyxy[chosen], wanted.xyxy).diagonal())
        + slots.background_loss(xyxy, chosen, truth, SPARED_ABOVE)
        + functional.cross_entropy(outputs[:, 5:], wanted.class_ids, reduction="sum")
    )
