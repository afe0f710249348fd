"""Priors, or anchors: the usual sizes of a dataset's boxes, of which a network predicts multiples."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torchvision.ops import box_iou

from teachcam.synthesis.views import LabelledFiles
from train.families.classic import own_views
from train.families.learner import TrainingPlan
from train.families.yolo.grid import GridDetector, Truth, by_cell, corners, output_layer

MOST_PICTURES = 400  # whose boxes are clustered
ROUNDS = 30
FIRST_OBJECTNESS = -4.0  # a logit: few boxes hold an object
MAX_LOG_SCALE = 6.0  # keeps a wild box finite


def shape_iou(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Of each pair of sizes, as boxes with one centre."""
    shared = torch.minimum(first[:, None], second).prod(dim=2)
    return shared / (first.prod(dim=1)[:, None] + second.prod(dim=1) - shared)


def k_means(sizes: torch.Tensor, count: int) -> torch.Tensor:
    """Smallest first. Nearness is IoU, so that large boxes count no more than small ones."""
    by_area = sizes[sizes.prod(dim=1).argsort()]
    means = by_area[((torch.arange(count) + 0.5) / count * len(sizes)).long()]
    for _ in range(ROUNDS):
        nearest = shape_iou(sizes, means).argmax(dim=1)
        for index in nearest.unique():
            means[index] = sizes[nearest == index].mean(dim=0)
    return means[means.prod(dim=1).argsort()]


def box_sizes(files: LabelledFiles, input_size: int) -> torch.Tensor:
    """As the network will see them."""
    with_boxes = [index for index, boxes in enumerate(files.boxes) if len(boxes)]
    chosen = np.random.default_rng(0).permutation(with_boxes)[:MOST_PICTURES]
    sizes = [boxes.sizes * input_size / max(picture.shape) for picture, boxes in map(files.__getitem__, chosen)]
    return torch.from_numpy(np.concatenate(sizes)).float()


class Slots(NamedTuple):
    """A row for each prior in each cell."""

    outputs: torch.Tensor  # raw: x, y, width, height, objectness, and then the classes
    cells: torch.Tensor  # column and row
    strides: torch.Tensor
    priors: torch.Tensor

    @classmethod
    def of(cls, grid: torch.Tensor, stride: int, priors: torch.Tensor) -> "Slots":
        values, cells = by_cell(grid)
        count = len(priors)
        outputs, repeated = values.reshape(len(cells) * count, -1), cells.repeat(1, count).reshape(-1, 2)
        return cls(outputs, repeated, torch.full_like(repeated, stride), priors.repeat(len(cells), 1))

    def boxes(self, reach: float = 1.0) -> torch.Tensor:
        """As xyxy. A centre ranges over `reach` cells."""
        offsets = (self.outputs[:, :2].sigmoid() - 0.5) * reach + 0.5
        sizes = self.priors * self.outputs[:, 2:4].clamp(max=MAX_LOG_SCALE).exp()
        return corners((self.cells + offsets) * self.strides, sizes)

    def assign(self, truth: Truth, also_above: float = 1.0) -> tuple[torch.Tensor, Truth]:
        """The slots that answer for an object, and each one's object.

        Of the priors in the cell of its centre, they are the best fit and those whose IoU is `also_above`.
        """
        is_in_cell = ((truth.centres[:, None] / self.strides).floor() == self.cells).all(dim=2)
        fits = shape_iou(truth.sizes, self.priors).masked_fill(~is_in_cell, 0)
        objects, slots = (fits > also_above).scatter(1, fits.argmax(dim=1, keepdim=True), True).nonzero(as_tuple=True)
        return slots, Truth(truth.xyxy[objects], truth.class_ids[objects])

    def background_loss(
        self, xyxy: torch.Tensor, chosen: torch.Tensor, truth: Truth, spared_above: float
    ) -> torch.Tensor:
        """For the objectness of the slots not `chosen`. One whose box lies well on an object is spared."""
        is_background = (box_iou(xyxy.detach(), truth.xyxy) <= spared_above).all(dim=1).index_fill(0, chosen, False)
        logits = self.outputs[is_background, 4]
        return cross_entropy(logits, torch.zeros_like(logits))


def cross_entropy(logits: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")


def prior_outputs(inputs: int, priors: int, classes: int) -> nn.Conv2d:
    """Each box begins as its prior, in the middle of its cell."""
    return output_layer(inputs, [0, 0, 0, 0, FIRST_OBJECTNESS, *[0] * classes] * priors)


class PriorDetector(GridDetector):
    stride = GridDetector.size
    origin = "scratch"
    priors: torch.Tensor  # a buffer, so that checkpoints keep it

    def __init__(self, classes: int, priors: int) -> None:
        super().__init__(classes)
        self.register_buffer("priors", torch.ones(priors, 2))

    def load_imagenet(self, weights: str) -> None:
        """timm has none for these backbones."""

    def prepare(self, plan: TrainingPlan) -> None:
        super().prepare(plan)
        self.priors.copy_(k_means(box_sizes(own_views(plan).files, self.info.size), len(self.priors)))
