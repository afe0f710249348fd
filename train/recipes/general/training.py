"""Training the base to box every thing, and to give each box features by which a linear head can pick it out."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from ultralytics.nn.tasks import DetectionModel

from teachcam.runs.console import Console
from teachcam.runs.schedule import Schedule
from train.engine.loop import fit
from train.export.checkpoint import info_of
from train.families.learner import TrainingPlan
from train.families.nano.learner import Batch, Nano
from train.families.nano.network import FEATURE_LENGTH, Maps, build_nano, pooled_features
from train.families.yolo.learner import Recipe
from train.recipes.general.material import NAMES, UNDESCRIBED, prepare_material
from train.recipes.general.scenes import GeneralViews

RECIPE = Recipe(batch=12, head_rate=2e-3, backbone_rate=4e-4, frozen_layers=1, fixed_statistics_from=0.1)
NAMING_GAIN = 1.0  # beside the detection loss
RIVALS = 4096  # other things that each box must be told from
HEAD_LENGTH = 12.0  # about that of a linear head that is fitted to a few examples
JITTER = 0.08  # of a box's size, as the boxes that heads are given are not exact


class Naming(nn.Module):
    """The loss for picking each box's thing out from others.

    Each thing has a linear head, which is a learned linear image of its description by DINOv2. So the features come
    to imitate DINOv2's, and since the heads have a fixed length, to do so in a way that a plain head can read.
    """

    def __init__(self, descriptions: torch.Tensor) -> None:
        super().__init__()
        self.projection = nn.Linear(FEATURE_LENGTH, descriptions.shape[1])
        self.register_buffer("descriptions", descriptions, persistent=False)

    def forward(self, features: torch.Tensor, things: torch.Tensor) -> torch.Tensor:
        descriptions = self.get_buffer("descriptions")
        rivals = torch.randint(len(descriptions), (RIVALS,), device=things.device)
        candidates, places = torch.cat([things, rivals]).unique(return_inverse=True)
        length = (descriptions[rivals[:128]] @ self.projection.weight).norm(dim=1).mean()
        logits = self.projection(features) * (HEAD_LENGTH / length) @ descriptions[candidates].T
        return functional.cross_entropy(logits.float(), places[: len(things)])


class GeneralLearner(Nano):
    mines_false_alarms = False

    def _loss(self, network: DetectionModel, outputs: Maps, batch: Batch, plan: TrainingPlan) -> torch.Tensor:
        loss = super()._loss(network, outputs, batch, plan)
        described = [boxes[boxes.track_ids != UNDESCRIBED] if len(boxes) else boxes for _, boxes in batch.views]
        if not any(map(len, described)):
            return loss
        xyxy = [
            (torch.tensor(boxes.xyxy) + JITTER * torch.randn(len(boxes), 4) * torch.tensor(boxes.sizes).tile(2))
            for boxes in described
        ]
        things = torch.tensor([box.track_id for boxes in described for box in boxes], device=plan.device)
        features = pooled_features(outputs, [its.to(plan.device) for its in xyxy])
        with self._precision():
            return loss + NAMING_GAIN * len(batch.views) * network.model[-1].naming(features, things)


def train_general_base(data: Path, out: Path, views: int, device: str) -> Path:
    material = prepare_material(data, out)
    torch.manual_seed(0)
    model = build_nano(NAMES)
    model.model[-1].naming = Naming(material.descriptions)  # there it is trained and resumed with the rest
    learner = GeneralLearner(model, info_of(model), "imagenet", RECIPE)
    scenes = GeneralViews(material, np.random.default_rng())  # unseeded, so that a resumed run sees other views
    with Console() as console:
        fit(learner, TrainingPlan(scenes, None, Schedule(views), out, console, device))
    del model.model[-1].naming
    learner.save(replace(learner.info, trained_on=material.digests), out / "general.pt")
    return out / "general.pt"
