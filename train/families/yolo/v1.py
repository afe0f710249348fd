"""The first YOLO: a 7×7 grid with two boxes and one class a cell, and the paper's loss, on MobileNetV4."""

from typing import Self

import timm
import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import box_iou

from teachcam.runs.families import MOBILENET_V4
from train.families.classic import as_columns
from train.families.imagenet import backbones
from train.families.yolo import quick_start
from train.families.yolo.grid import GridDetector, Truth, by_cell, convolution, corners, output_layer

SIDE, CELL, BOXES = 448, 64, 2
COORDINATE_WEIGHT, NO_OBJECT_WEIGHT = 5, 0.5
FIRST_BOXES = [0.5, 0.5, 0.35, 0.35, 0, 0.5, 0.5, 0.55, 0.55, 0]  # a small one and a large one
FEATURES, WIDTH = 960, 256
FROZEN_LAYERS = 4  # down to stride 8, as in the default recipe
BACKBONE_RATE = 3e-4


class YoloV1(GridDetector):
    """A box is x and y in its cell, the roots of its sides as shares of the input's, and a confidence."""

    size = stride = SIDE
    tiles, coarsest_cell = 12, CELL

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self.backbone = _features_of(timm.create_model(MOBILENET_V4))
        self.backbone[:FROZEN_LAYERS].requires_grad_(False)
        self.head = nn.Sequential(
            convolution(FEATURES, WIDTH, 1),
            convolution(WIDTH, WIDTH, 4, stride=2),
            convolution(WIDTH, WIDTH),
            output_layer(WIDTH, FIRST_BOXES + [1 / classes] * classes),
        )

    def load_imagenet(self, weights: str) -> None:
        self.backbone.load_state_dict(_features_of(backbones.published_layers(weights)).state_dict())

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.backbone.eval()  # one mosaic's statistics would spoil ImageNet's
        return self

    def optimizer(self) -> torch.optim.Optimizer:
        optimizer = quick_start.adamw(self.head)
        optimizer.add_param_group({"params": list(self.backbone[FROZEN_LAYERS:].parameters()), "lr": BACKBONE_RATE})
        return optimizer

    def _grid(self, picture: torch.Tensor) -> torch.Tensor:
        return self.head(self.backbone(backbones.normalised(picture)))

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        boxes, classes, cells = _split(self._grid(picture))
        scores = boxes[..., 4:].clamp(0, 1) * classes[:, None].clamp(0, 1)
        return as_columns(_in_pixels(boxes, cells).flatten(0, 1), scores.flatten(0, 1))

    def loss(self, picture: torch.Tensor, truth: Truth) -> torch.Tensor:
        return squared_errors(self._grid(picture), truth)


def squared_errors(grid: torch.Tensor, truth: Truth) -> torch.Tensor:
    """A cell answers for the first object that is centred in it, with whichever of its boxes fits that better."""
    boxes, classes, cells = _split(grid)
    is_in_cell = ((truth.centres[:, None] / CELL).floor() == cells).all(dim=2)
    objects, chosen = (is_in_cell & (is_in_cell.cumsum(dim=0) == 1)).nonzero(as_tuple=True)
    xyxy = _in_pixels(boxes.detach(), cells)[chosen]
    ious, better = torch.stack([box_iou(each, truth.xyxy[objects]).diagonal() for each in xyxy.unbind(1)]).max(dim=0)
    wanted = torch.cat([truth.centres[objects] / CELL - cells[chosen], (truth.sizes[objects] / SIDE).sqrt()], dim=1)
    answers, is_idle = boxes[chosen, better], torch.ones_like(boxes[..., 4], dtype=torch.bool)
    is_idle[chosen, better] = False
    return (
        COORDINATE_WEIGHT * (answers[:, :4] - wanted).square().sum()
        + (answers[:, 4] - ious).square().sum()
        + NO_OBJECT_WEIGHT * boxes[..., 4][is_idle].square().sum()
        + (classes[chosen] - functional.one_hot(truth.class_ids[objects], classes.shape[1])).square().sum()
    )


def _split(grid: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Each cell's boxes, its classes, and its column and row."""
    values, cells = by_cell(grid)
    return values[:, : 5 * BOXES].reshape(-1, BOXES, 5), values[:, 5 * BOXES :], cells


def _in_pixels(boxes: torch.Tensor, cells: torch.Tensor) -> torch.Tensor:
    return corners((cells[:, None] + boxes[..., :2]) * CELL, boxes[..., 2:4].square() * SIDE)


def _features_of(mobilenet: nn.Module) -> nn.Sequential:
    stem, norm, stages = (mobilenet.get_submodule(name) for name in ("conv_stem", "bn1", "blocks"))
    return nn.Sequential(stem, norm, *stages.children())
