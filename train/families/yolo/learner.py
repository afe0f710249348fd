"""Training any of Ultralytics' detection models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.ops import xyxy2xywh

from teachcam.inference.model_info import ModelInfo
from teachcam.synthesis.views import Labelled
from train.device import memory_format
from train.export.checkpoint import save_checkpoint
from train.families.learner import Knowledge, Learner, Step, TrainingPlan
from train.families.yolo.distillation import Teacher
from train.families.yolo.export import export_yolo

LOSS_STAGES = 100  # YOLO26 shifts weight between its two heads by the epoch, and our runs may go by the clock
NEW_CLASS_RATE = 2e-2  # beside known ones. Its own weights must learn fast, or the shared features bend to suit them.


@dataclass(frozen=True)
class Recipe:
    batch: int = 8
    head_rate: float = 3e-3
    class_gain: float = 1.5
    weight_decay: float = 0.02
    # The rest are for our own network.
    backbone_rate: float = 3e-4
    frozen_layers: int = 2
    trains_backbone_depthwise: bool = True  # those kernels hold few weights, and their gradients are the slowest
    uses: int = 2  # of each batch
    # From this share of the run the neck's statistics are fixed too. Batches of large and of small views would
    # each be normalised by their own, which leaves false alarms on whole frames.
    fixed_statistics_from: float = 0.7


class Yolo(Learner):
    is_averaged = True
    _teacher: Teacher | None = None

    def __init__(self, model: DetectionModel, info: ModelInfo, origin: str, recipe: Recipe) -> None:
        self._model, self.info, self.origin, self.recipe = model, info, origin, recipe
        for name, weight in model.named_parameters():
            weight.requires_grad_(".dfl." not in name)  # that layer only counts its bins

    @property
    def network(self) -> DetectionModel:
        return self._model

    def keep(self, knowledge: Knowledge) -> None:
        """From now on, training holds the network to the answers that it gives now."""
        self.knowledge = knowledge
        self._teacher = Teacher(self._model, [name in knowledge.names for name in self.info.names])

    def prepare(self, plan: TrainingPlan) -> None:
        self._model.args = get_cfg(overrides={"cls": self.recipe.class_gain, "epochs": LOSS_STAGES})
        self.criterion = self._model.init_criterion()
        if self._teacher:
            self._teacher.network.to(plan.device, memory_format=memory_format(plan.device))

    def optimizer(self) -> torch.optim.Optimizer:
        groups, classifiers = [], self._new_classifiers()
        for index, layer in enumerate(self._model.model):
            for is_kernel in (True, False):
                weights = [p for p in layer.parameters() if p.requires_grad and (p.ndim > 1) == is_kernel]
                weights = [p for p in weights if all(p is not other for other in classifiers)]
                decay = self.recipe.weight_decay if is_kernel else 0
                groups.append({"params": weights, "lr": self._rate(index), "weight_decay": decay})
        if classifiers:
            groups.append({"params": classifiers, "lr": NEW_CLASS_RATE, "weight_decay": 0})
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        if classifiers:
            optimizer.register_step_pre_hook(lambda *_: self._hold_known_classes(classifiers))
        return optimizer

    def _new_classifiers(self) -> list[torch.nn.Parameter]:
        """The weights that give the classes' scores, if a run adds new classes to ones that it keeps."""
        if not self._teacher or self._teacher.known.all():
            return []
        return [weight for branch in class_branches(self._model) for weight in branch[-1].parameters()]

    def _hold_known_classes(self, classifiers: list[torch.nn.Parameter]) -> None:
        for weight in classifiers:
            if self._teacher and weight.grad is not None:
                weight.grad[self._teacher.known.flatten()] = 0

    def _rate(self, layer: int) -> float:
        return self.recipe.head_rate

    def next_batch(self, plan: TrainingPlan) -> Any:
        return plan.views.batch(self.recipe.batch, plan.schedule)

    def backward(self, batch: Any, plan: TrainingPlan) -> Step:
        while getattr(self.criterion, "updates", LOSS_STAGES) < int(plan.schedule.progress * LOSS_STAGES):
            self.criterion.update()
        targets = collate(batch, plan.device)
        if self._teacher:
            for layer in self._model.modules():
                if isinstance(layer, torch.nn.BatchNorm2d):
                    layer.eval()  # the new pictures' statistics would change every answer
        answers = self._model(targets["img"])

        def by_labels() -> torch.Tensor:
            return self.criterion(answers, targets)[0].sum()

        teacher = self._teacher
        loss = teacher.loss(answers, teacher.network(targets["img"]), batch, by_labels) if teacher else by_labels()
        loss.backward()
        return Step(loss.item() / len(batch), self.recipe.batch)

    def save(self, info: ModelInfo, path: Path) -> None:
        save_checkpoint(self._model, info, path)

    def export(self, info: ModelInfo, path: Path, probe: np.ndarray | None = None) -> None:
        export_yolo(self._model, info, path, probe)


def class_branches(model: DetectionModel) -> list[Any]:
    """The head's, one for each stride. YOLO26 has two sets."""
    head = model.model[-1]
    return [*head.cv3, *(getattr(head, "one2one_cv3", None) or ())]


def collate(views: list[Labelled], device: str) -> dict[str, Any]:
    """A batch as Ultralytics' loss takes it."""
    pictures = torch.from_numpy(np.stack([picture[..., ::-1] for picture, _ in views])).to(device)
    height, width = pictures.shape[1:3]
    xyxy = np.concatenate([boxes.scaled(1 / width, 1 / height).xyxy for _, boxes in views])
    labels = {
        "bboxes": xyxy2xywh(xyxy),
        "cls": np.concatenate([boxes.class_ids for _, boxes in views])[:, None],
        "batch_idx": np.repeat(np.arange(len(views)), [len(boxes) for _, boxes in views]),
    }
    batch = {name: torch.as_tensor(values, dtype=torch.float32, device=device) for name, values in labels.items()}
    return batch | {"img": (pictures.permute(0, 3, 1, 2) / 255).contiguous(memory_format=memory_format(device))}
