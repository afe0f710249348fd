"""Training our own network, as fast as a CPU can."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from ultralytics.nn.modules import Conv
from ultralytics.nn.tasks import DetectionModel

from teachcam.inference.model_info import ModelInfo
from teachcam.runs.options import RunOptions
from teachcam.synthesis.views import Labelled
from teachcam.system.processes import training_cores
from train.device import has_bfloat16
from train.families.learner import Step, TrainingPlan
from train.families.nano.bases import load_base
from train.families.nano.export_head import ExportHead
from train.families.nano.false_alarms import worst_false_alarms
from train.families.nano.fast_layers import FastLoss, fold
from train.families.nano.network import BACKBONE_LAYERS, Maps, is_nano, run_layers
from train.families.nano.replicas import Replicas
from train.families.yolo.distillation import Answers
from train.families.yolo.export import export_yolo
from train.families.yolo.learner import Recipe, Yolo, collate

FROM_TRAINED_NECK = Recipe(head_rate=2.5e-3, fixed_statistics_from=0)
# With little time, the number of steps matters most.
IN_A_HURRY = replace(FROM_TRAINED_NECK, trains_backbone_depthwise=False, uses=3)
HURRIED_MINUTES = 5
KEEPING = Recipe(head_rate=4e-4, backbone_rate=1e-4, weight_decay=0, fixed_statistics_from=0)
MINING_FROM = 0.1  # of the run. Before that, its mistakes say little.
REUSE_POOL = 60  # batches that wait for another use, on average


class Batch(NamedTuple):
    views: list[Labelled]
    targets: dict[str, torch.Tensor]
    frozen_outputs: Maps
    expected: Answers | None = None  # the teacher's, if there is one


class Nano(Yolo):
    """A base of another YOLO's build trains as any YOLO does."""

    mines_false_alarms = True

    def __init__(self, model: DetectionModel, info: ModelInfo, origin: str, recipe: Recipe) -> None:
        super().__init__(model, info, origin, recipe)
        self._is_ours = self.has_quick_form = is_nano(model)
        self._replicas: Replicas | None = None
        if not self._is_ours:
            return
        model.model[: recipe.frozen_layers].requires_grad_(False)
        for layer in model.model[:BACKBONE_LAYERS].modules():
            if isinstance(layer, Conv) and layer.conv.groups > 1 and not recipe.trains_backbone_depthwise:
                layer.requires_grad_(False)

    @classmethod
    def start(cls, options: RunOptions, names: Sequence[str]) -> Self:
        base = load_base(options.base, names)
        recipe = Recipe()
        if base.has_trained_neck:
            recipe = IN_A_HURRY if options.minutes and options.minutes <= HURRIED_MINUTES else FROM_TRAINED_NECK
        if base.knowledge:  # in another YOLO, the head's rate is every layer's
            recipe = KEEPING if base.has_trained_neck else replace(KEEPING, head_rate=KEEPING.backbone_rate)
        learner = cls(base.model, base.info, options.base, recipe)
        learner.base_detector, learner.base_model = base.detector, base.objects
        if base.knowledge:
            learner.keep(base.knowledge)
        return learner

    def prepare(self, plan: TrainingPlan) -> None:
        super().prepare(plan)
        if not self._is_ours:
            return
        self._is_all_folded = False
        self._is_half = has_bfloat16(plan.device)
        self._for_reuse: list[Batch] = []
        self._rng = np.random.default_rng(0)
        fold(self.network, BACKBONE_LAYERS)  # faster, and small batches cannot spoil the pretrained statistics
        if self._teacher:
            fold(self._teacher.network, None)
        # These layers are too small for cores to share well, so two batches are learned at once.
        count = min(training_cores(), 2) if plan.device == "cpu" else 1
        torch.set_num_threads(training_cores() // count)
        self._replicas = Replicas(self.network, count)
        for replica in self._replicas.networks:
            replica.criterion = FastLoss(replica)  # it keeps a batch's state

    def _rate(self, layer: int) -> float:
        return self.recipe.backbone_rate if self._is_ours and layer < BACKBONE_LAYERS else self.recipe.head_rate

    def _precision(self) -> torch.autocast:
        return torch.autocast("cpu", torch.bfloat16, enabled=self._is_half)  # the weights and the loss stay float32

    def next_batch(self, plan: TrainingPlan) -> Any:
        """Making views and running the frozen layers is a third of the work, so each batch comes round again."""
        if not self._is_ours:
            return super().next_batch(plan)
        if self._rng.random() * REUSE_POOL < len(self._for_reuse) * (1 - 1 / self.recipe.uses):
            return self._for_reuse.pop(self._rng.integers(len(self._for_reuse)))
        targets, frozen = collate(views := super().next_batch(plan), plan.device), self.recipe.frozen_layers
        with torch.no_grad(), self._precision():
            outputs = run_layers(self.network.model[:frozen], {-1: targets.pop("img")})
            outputs = {i: outputs[i] for i in outputs if i == frozen - 1 or i in self.network.save}
            expected = None
            if self._teacher:
                layers = self._teacher.network.model
                expected = run_layers(layers[frozen:], outputs)[layers[-1].i]
        batch = Batch(views, targets, outputs, expected)
        self._for_reuse += [batch] * (self.recipe.uses - 1)
        return batch

    def backward(self, batch: Any, plan: TrainingPlan) -> Step:
        if not self._replicas:
            return super().backward(batch, plan)
        if not self._is_all_folded and plan.schedule.progress >= self.recipe.fixed_statistics_from:
            for network in (self.network, *self._replicas.networks):
                fold(network, None)
            self._is_all_folded = True
        return Step(self._replicas.backward(partial(self._backward, batch, plan)), self.recipe.batch)

    def _backward(self, batch: Batch, plan: TrainingPlan, network: DetectionModel) -> float:
        with self._precision():
            outputs = run_layers(network.model[self.recipe.frozen_layers :], batch.frozen_outputs)
        by_labels = partial(self._loss, network, outputs, batch, plan)
        if self._teacher and batch.expected:
            loss = self._teacher.loss(outputs[network.model[-1].i], batch.expected, batch.views, by_labels)
        else:
            loss = by_labels()
        loss.backward()
        return loss.item() / len(batch.views)

    def _loss(self, network: DetectionModel, outputs: Maps, batch: Batch, plan: TrainingPlan) -> torch.Tensor:
        """Summed over the batch's views."""
        answers = in_float32(outputs[network.model[-1].i])
        if self.mines_false_alarms and plan.schedule.progress > MINING_FROM:
            for view, box in worst_false_alarms(batch.views, answers, network.criterion):
                plan.views.note_false_alarm(view, box)
        return network.criterion(answers, batch.targets)[0].sum()

    def finish(self) -> None:
        if self._replicas:
            self._replicas.close()
            self._replicas, self._for_reuse = None, []
            fold(self.network, 0)
        torch.set_num_threads(training_cores())

    def export(self, info: ModelInfo, path: Path, probe: np.ndarray | None = None) -> None:
        export_yolo(self.network, info, path, probe, ExportHead if self._is_ours else None)


def in_float32(raw: dict[str, Any]) -> dict[str, Any]:
    levels = [level.detach().float() for level in raw["feats"]]
    return {"boxes": raw["boxes"].float(), "scores": raw["scores"].float(), "feats": levels}
