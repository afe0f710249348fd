"""Training our own network, as fast as a CPU can."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from ultralytics.nn.tasks import DetectionModel

from teachcam.inference.model_info import ModelInfo
from teachcam.runs.options import RunOptions
from teachcam.synthesis.views import Labelled
from teachcam.system.processes import training_cores
from train.engine.device import has_bfloat16
from train.engine.plan import TrainingPlan
from train.families.learner import Step
from train.families.nano.bases import load_base
from train.families.nano.export_head import ExportHead
from train.families.nano.false_alarms import worst_false_alarms
from train.families.nano.fast_layers import fold
from train.families.nano.network import BACKBONE_LAYERS, is_nano
from train.families.yolo.export import export_yolo
from train.families.yolo.learner import Recipe, Yolo, collate

FROM_TRAINED_NECK = Recipe(head_rate=2.5e-3, fixed_statistics_from=0)
MINING_FROM = 0.1  # of the run. Before that, its mistakes say little.


class Nano(Yolo):
    """A base of another YOLO's build trains as any YOLO does."""

    def __init__(self, model: DetectionModel, info: ModelInfo, origin: str, recipe: Recipe) -> None:
        super().__init__(model, info, origin, recipe)
        self._is_ours = self.has_quick_form = is_nano(model)
        self._pool = ThreadPoolExecutor(2, "gradients")
        if self._is_ours:
            model.model[: recipe.frozen_layers].requires_grad_(False)

    @classmethod
    def start(cls, options: RunOptions, names: Sequence[str]) -> Self:
        base = load_base(options.base, names)
        learner = cls(base.model, base.info, options.base, FROM_TRAINED_NECK if base.has_trained_neck else Recipe())
        learner.base_detector = base.detector
        return learner

    def prepare(self, plan: TrainingPlan) -> None:
        super().prepare(plan)
        self._is_all_folded = False
        self._is_half = has_bfloat16(plan.device)
        self._criteria = [self.criterion]
        if not self._is_ours:
            return
        fold(self.network, BACKBONE_LAYERS)  # faster, and small batches cannot spoil the pretrained statistics
        # These layers are too small for cores to share well, so each half of a batch gets half of the cores.
        if plan.device == "cpu" and training_cores() > 1 and self.recipe.fixed_statistics_from == 0:
            self._criteria.append(self.network.init_criterion())  # it keeps a batch's state
            torch.set_num_threads(training_cores() // 2)

    def _rate(self, layer: int) -> float:
        return self.recipe.backbone_rate if self._is_ours and layer < BACKBONE_LAYERS else self.recipe.head_rate

    def backward(self, batch: list[Labelled], plan: TrainingPlan) -> Step:
        if not self._is_ours:
            return super().backward(batch, plan)
        if not self._is_all_folded and plan.schedule.progress >= self.recipe.fixed_statistics_from:
            fold(self.network, None)
            self._is_all_folded = True
        shares = [batch[start :: len(self._criteria)] for start in range(min(len(self._criteria), len(batch)))]
        losses = self._pool.map(partial(self._backward, plan), shares, self._criteria)
        return Step(sum(losses) / len(batch), self.recipe.batch)

    def _backward(self, plan: TrainingPlan, views: list[Labelled], criterion: Any) -> float:
        targets = collate(views, plan.device)
        with torch.autocast("cpu", torch.bfloat16, enabled=self._is_half):  # the weights and the loss stay float32
            raw = self.network(targets["img"])
        outputs = in_float32(raw)
        loss = criterion(outputs, targets)[0].sum()
        loss.backward()
        if plan.schedule.progress > MINING_FROM:
            for view, box in worst_false_alarms(views, outputs, criterion):
                plan.views.note_false_alarm(view, box)
        return loss.item()

    def finish(self) -> None:
        self._pool.shutdown()
        torch.set_num_threads(training_cores())
        if self._is_ours:
            fold(self.network, 0)

    def export(self, info: ModelInfo, path: Path, probe: np.ndarray | None = None) -> None:
        export_yolo(self.network, info, path, probe, ExportHead if self._is_ours else None)


def in_float32(raw: dict[str, Any]) -> dict[str, Any]:
    levels = [level.detach().float() for level in raw["feats"]]
    return {"boxes": raw["boxes"].float(), "scores": raw["scores"].float(), "feats": levels}
