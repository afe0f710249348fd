"""The tutorials' first detector: a frozen VGG16 with one branch for a box and one for a class."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torchvision.models import vgg
from torchvision.ops import distance_box_iou_loss

from teachcam.inference.decode import decode
from teachcam.pictures.letterbox import Letterbox
from teachcam.runs.events import Message
from teachcam.runs.options import RunOptions
from teachcam.scoring.metrics import Pair
from teachcam.synthesis.views import LabelledFiles
from train.families.classic import ClassicDetector, as_columns, own_views
from train.families.imagenet.backbones import load_weights, normalised
from train.families.learner import Step, TrainingPlan
from train.families.two_head.features import FeatureStore

SIDE = 224
FEATURES = 512 * 7 * 7
LAST_BLOCK = 24  # its first layer
FIRST_BOX = torch.tensor([0.2, 0.2, 0.8, 0.8])  # untrained corners would all meet in the middle, where IoU has no slope
BATCH, RATE = 32, 1e-4
FEATURE_SHARE = 0.8  # of `--minutes`, at most, so that the branches have some time too


def _ordered(corners: torch.Tensor) -> torch.Tensor:
    first, second = corners[:, :2], corners[:, 2:]
    return torch.cat([torch.minimum(first, second), torch.maximum(first, second)], dim=1)


BOX_LOSSES: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "mse": functional.mse_loss,
    "huber": partial(functional.huber_loss, delta=0.05),  # at the usual 1, corners from 0 to 1 would only give MSE
    "diou": lambda found, truth: distance_box_iou_loss(_ordered(found), truth, reduction="mean"),
}


def _branch(widths: tuple[int, ...], dropout: float = 0.0) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Flatten()]
    for inputs, outputs in itertools.pairwise((FEATURES, *widths)):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout)]
    return nn.Sequential(*layers[:-2])


class TwoHead(ClassicDetector):
    options: dict[str, Any]
    stride = 1  # no padding: the picture is squeezed into a square, and corners are fractions of its sides
    keeps_last_weights = True
    validation_passes = 0  # its features are ready

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self.backbone = vgg.make_layers(vgg.cfgs["D"]).requires_grad_(False)
        corners = _branch((128, 64, 32, 4))
        corners[-1].bias = nn.Parameter(FIRST_BOX.logit())
        self.box_branch = nn.Sequential(corners, nn.Sigmoid())
        self.class_branch = _branch((512, 512, classes), dropout=0.5)
        self._frozen_layers = len(self.backbone)

    @classmethod
    def start(cls, options: RunOptions, names: Sequence[str]) -> Self:
        learner = super().start(options, names)
        learner.options = options.with_defaults()
        if learner.options["unfreeze"]:
            learner._frozen_layers = LAST_BLOCK
            learner.backbone[LAST_BLOCK:].requires_grad_()
        return learner

    def load_imagenet(self, weights: str) -> None:
        load_weights(self.backbone, weights)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam([weight for weight in self.parameters() if weight.requires_grad], RATE, fused=True)

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        extent = torch.stack([torch.as_tensor(picture.shape[axis]) for axis in (3, 2, 3, 2)]).to(picture)
        return self._columns(self._frozen(picture), extent)

    def _frozen(self, picture: torch.Tensor) -> torch.Tensor:
        square = functional.interpolate(picture, (SIDE, SIDE), mode="bilinear")
        return self.backbone[: self._frozen_layers](normalised(square))

    def _branches(self, frozen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.backbone[self._frozen_layers :](frozen)
        return self.box_branch(features), self.class_branch(features)

    def _columns(self, frozen: torch.Tensor, extent: torch.Tensor) -> torch.Tensor:
        corners, logits = self._branches(frozen)
        return as_columns(_ordered(corners) * extent, logits.softmax(dim=1))

    def prepare(self, plan: TrainingPlan) -> None:
        """Run the frozen layers on each picture once. That is most of the work, and rules out augmentation."""
        assert plan.validation is not None
        files, seconds_left = own_views(plan).files, plan.schedule.seconds - plan.schedule.seconds_done
        deadline = time.monotonic() + FEATURE_SHARE * seconds_left
        # In mixed order, so that a run that is short of time still sees every class.
        order = [int(i) for i in np.random.default_rng(0).permutation(len(files)) if len(files.boxes[i])]
        if len(order) < len(files):
            plan.report(Message(f"two-head cannot learn from the {len(files) - len(order)} pictures with no object."))

        def compute(picture: np.ndarray) -> torch.Tensor:
            blob = Letterbox.fit(picture.shape[1::-1], (self.size, self.size), self.stride).blob(picture)
            return self._frozen(torch.from_numpy(blob).to(plan.device))[0]

        store = FeatureStore(plan.folder, compute)
        self._training = store.fill("train", files, order, lambda: plan.stop.is_set() or time.monotonic() > deadline)
        if len(self._training) < len(order):
            cut_short = f"There was time for only {len(self._training)} of {len(order)} training pictures."
            plan.report(Message(cut_short, is_warning=True))
        late = deadline + (1 - FEATURE_SHARE) / 4 * seconds_left  # these give only the curves
        self._validation = store.fill(
            "val", plan.validation, range(len(plan.validation)), lambda: plan.stop.is_set() or time.monotonic() > late
        )

        boxes = [files.boxes[row.position] for row in self._training]
        corners = [box.xyxy / np.tile(row.size, 2) for box, row in zip(boxes, self._training, strict=True)]
        self._true_corners = torch.tensor(np.concatenate(corners), dtype=torch.float32, device=plan.device)
        self._true_classes = torch.tensor([box.class_ids[0] for box in boxes], device=plan.device)
        shuffler = torch.Generator().manual_seed(0)  # its own, as batches are drawn on another thread
        epochs = (torch.randperm(len(boxes), generator=shuffler) for _ in itertools.count())
        self._batches = (rows for epoch in epochs for rows in epoch.split(BATCH))

    def next_batch(self, plan: TrainingPlan) -> torch.Tensor:
        return next(self._batches)

    def backward(self, batch: torch.Tensor, plan: TrainingPlan) -> Step:
        found, logits = self._branches(torch.stack([self._training[i].features for i in batch]).to(self._true_corners))
        box_loss = BOX_LOSSES[self.options["box_loss"]](found, self._true_corners[batch])
        class_loss = functional.cross_entropy(logits, self._true_classes[batch])
        loss = self.options["box_weight"] * box_loss + self.options["class_weight"] * class_loss
        loss.backward()
        # An epoch is one pass, though some pictures are left out.
        return Step(loss.item(), len(batch) * len(plan.views) / len(self._training))

    @torch.no_grad()
    def validate(self, network: nn.Module, files: LabelledFiles) -> Iterator[Pair]:
        weight = next(self.eval().parameters())
        for row in self._validation:
            columns = self._columns(row.features[None].to(weight), weight.new_tensor(row.size * 2))
            yield (
                files.boxes[row.position],
                decode(columns[0].cpu().numpy(), self.info.names, as_rows=False, conf=0, iou=1),
            )
