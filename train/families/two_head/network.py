"""The tutorials' first detector: a frozen VGG16 with one branch for a box and one for a class."""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torchvision.models import vgg
from torchvision.ops import distance_box_iou_loss

from teachcam.inference.decode import decode
from teachcam.inference.letterbox import Letterbox
from teachcam.inference.model_info import ModelInfo
from teachcam.runs.events import Message
from teachcam.runs.folder import RunOptions, TwoHeadOptions
from teachcam.synthesis.views import DatasetViews, LabelledFiles
from train.engine.logbook import Job
from train.evaluation.metrics import Pair
from train.families.family import Baseline, Step, as_columns
from train.families.imagenet.backbones import load_weights, normalised
from train.families.pretrained import VGG16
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


class TwoHead(Baseline):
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
        self._options, self._frozen_layers = TwoHeadOptions(), len(self.backbone)

    def configure(self, options: RunOptions) -> None:
        self._options = options.two_head
        if options.two_head.unfreeze:
            self._frozen_layers = LAST_BLOCK
            self.backbone[LAST_BLOCK:].requires_grad_()

    def load_imagenet(self) -> None:
        load_weights(self.backbone, VGG16)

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

    def prepare(self, views: DatasetViews, job: Job) -> None:
        """Run the frozen layers on each picture once. That is most of the work, and rules out augmentation."""
        assert job.validation is not None
        files, seconds_left = views.files, job.schedule.seconds - job.schedule.seconds_done
        deadline = time.monotonic() + FEATURE_SHARE * seconds_left
        # In mixed order, so that a run that is short of time still sees every class.
        order = [int(i) for i in np.random.default_rng(0).permutation(len(files)) if len(files.boxes[i])]
        if len(order) < len(files):
            job.report(Message(f"two-head cannot learn from the {len(files) - len(order)} pictures with no object."))

        def compute(picture: np.ndarray) -> torch.Tensor:
            blob = Letterbox.fit(picture.shape[1::-1], (self.size, self.size), self.stride).blob(picture)
            return self._frozen(torch.from_numpy(blob).to(job.device))[0]

        store = FeatureStore(job.folder, compute)
        self._training = store.fill("train", files, order, lambda: job.stop.is_set() or time.monotonic() > deadline)
        if len(self._training) < len(order):
            cut_short = f"There was time for only {len(self._training)} of {len(order)} training pictures."
            job.report(Message(cut_short, is_warning=True))
        late = deadline + (1 - FEATURE_SHARE) / 4 * seconds_left  # these give only the curves
        self._validation = store.fill(
            "val", job.validation, range(len(job.validation)), lambda: job.stop.is_set() or time.monotonic() > late
        )

    def steps(self, views: DatasetViews, job: Job) -> Iterator[Step]:
        options, rows = self._options, self._training
        boxes = [views.files.boxes[row.position] for row in rows]
        corners = np.concatenate([box.xyxy / np.tile(row.size, 2) for box, row in zip(boxes, rows, strict=True)])
        true_corners = torch.tensor(corners, dtype=torch.float32, device=job.device)
        true_classes = torch.tensor([box.class_ids[0] for box in boxes], device=job.device)
        views_per_row = len(views) / len(rows)  # so that an epoch is one pass, though some pictures are left out
        while True:
            for batch in torch.randperm(len(rows)).split(BATCH):
                found, logits = self._branches(torch.stack([rows[i].features for i in batch]).to(true_corners))
                box_loss = BOX_LOSSES[options.box_loss](found, true_corners[batch])
                class_loss = functional.cross_entropy(logits, true_classes[batch])
                yield options.box_weight * box_loss + options.class_weight * class_loss, len(batch) * views_per_row

    @torch.no_grad()
    def validate(self, files: LabelledFiles, info: ModelInfo) -> Iterator[Pair]:
        weight = next(self.eval().parameters())
        for row in self._validation:
            columns = self._columns(row.features[None].to(weight), weight.new_tensor(row.size * 2))
            yield files.boxes[row.position], decode(columns[0].cpu().numpy(), info.names, as_rows=False, conf=0, iou=1)
