"""What Darknet's YOLOs share: its convolution, and grids whose cells each answer for the objects centred in them."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import torch
from torch import nn

from teachcam.synthesis.views import Labelled
from train.families.classic import ClassicDetector
from train.families.learner import Step, TrainingPlan
from train.families.yolo.learner import collate
from train.families.yolo.mosaic import Mosaics


class Truth(NamedTuple):
    xyxy: torch.Tensor
    class_ids: torch.Tensor

    @property
    def centres(self) -> torch.Tensor:
        return (self.xyxy[:, :2] + self.xyxy[:, 2:]) / 2

    @property
    def sizes(self) -> torch.Tensor:
        return self.xyxy[:, 2:] - self.xyxy[:, :2]


class GridDetector(ClassicDetector):
    """Its input is a square, as in Darknet. It has only convolutions, so it can learn from mosaics of any size."""

    tiles: ClassVar[int] = 6
    coarsest_cell: ClassVar[int] = 32

    def prepare(self, plan: TrainingPlan) -> None:
        self._mosaics = Mosaics(self.tiles, self.coarsest_cell)

    def next_batch(self, plan: TrainingPlan) -> Labelled:
        return self._mosaics.draw(plan, self.info.size)

    def backward(self, batch: Labelled, plan: TrainingPlan) -> Step:
        truth = Truth(*(torch.from_numpy(values).to(plan.device) for values in (batch[1].xyxy, batch[1].class_ids)))
        loss = self.loss(collate([batch], plan.device)["img"], truth) / self.tiles
        loss.backward()
        return Step(loss.item(), self.tiles)

    @abstractmethod
    def loss(self, picture: torch.Tensor, truth: Truth) -> torch.Tensor:
        """Summed over the picture."""


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.1, inplace=True),
    )


def output_layer(inputs: int, first_answer: list[float]) -> nn.Conv2d:
    """Until it has learned, every cell gives nearly the `first_answer`."""
    layer = nn.Conv2d(inputs, len(first_answer), 1)
    with torch.no_grad():
        layer.weight *= 0.1
    layer.bias = nn.Parameter(torch.tensor(first_answer))
    return layer


def by_cell(grid: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """A row of values for each cell of one picture's grid, and the cells' columns and rows."""
    channels, height, width = map(int, grid.shape[1:])
    places = torch.tensor([(column, row) for row in range(height) for column in range(width)])
    return grid.reshape(channels, -1).T, places.to(grid)


def corners(centres: torch.Tensor, sizes: torch.Tensor) -> torch.Tensor:
    return torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1)
