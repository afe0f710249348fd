"""Ultralytics' trainer and loss, with our views, a schedule that keeps to the clock, and our own scores.

One of Ultralytics' epochs is here a round: the batches between two validations.
"""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils import callbacks
from ultralytics.utils.ops import xyxy2xywh
from ultralytics.utils.torch_utils import ModelEMA

from teachcam import Detector
from teachcam.inference.letterbox import INPUT_SIZE
from teachcam.runs.events import Validated
from teachcam.synthesis.views import Labelled, Views
from teachcam.system.allocator import keep_freed_memory
from teachcam.system.processes import usable_cores
from train.engine.checkpoint import info_of
from train.engine.logbook import Job, Logbook
from train.evaluation.metrics import LOWEST_SCORE
from train.evaluation.torch_network import TorchNetwork
from train.families.nano.fast_layers import fold, has_bfloat16, set_half_precision
from train.families.nano.network import BACKBONE_LAYERS, is_nano

# Any logger that happens to be installed (MLflow, Comet and others) would switch itself on and upload.
callbacks.add_integration_callbacks = lambda trainer: None


@dataclass(frozen=True)
class Recipe:
    batch: int = 8
    head_rate: float = 3e-3
    backbone_rate: float = 3e-4
    frozen_layers: int = 2
    class_gain: float = 1.5
    weight_decay: float = 0.02
    # From this share of the run the neck's statistics are fixed too. Batches of large and of small views would
    # each be normalised by their own, which leaves false alarms on whole frames.
    fixed_statistics_from: float = 0.7


def fit(model: DetectionModel, views: Views, job: Job, recipe: Recipe) -> tuple[DetectionModel, list[Validated]]:
    """Train, and return the weights that validated best, with the history."""
    keep_freed_memory()
    job.folder.mkdir(parents=True, exist_ok=True)
    fold(model, BACKBONE_LAYERS)  # faster, and small batches cannot spoil the pretrained statistics
    set_half_precision(model, job.device == "cpu" and has_bfloat16())
    with tempfile.TemporaryDirectory() as scratch:  # for the files that Ultralytics insists on
        trainer = _Trainer(model, views, job, recipe, scratch)
        trainer.train()
    best = trainer.ema.ema
    best.load_state_dict(trainer.log.best_weights)
    fold(best, 0)
    set_half_precision(best, False)
    return best.cpu(), trainer.log.history


def _collate(views: list[Labelled]) -> dict[str, torch.Tensor]:
    pictures = torch.from_numpy(np.stack([picture for picture, _ in views]))
    height, width = pictures.shape[1:3]
    xyxy = np.concatenate([boxes.scaled(1 / width, 1 / height).xyxy for _, boxes in views])
    return {
        "img": pictures.flip(3).permute(0, 3, 1, 2),  # RGB, and channels last in memory
        "bboxes": xyxy2xywh(torch.from_numpy(xyxy)),
        "cls": torch.from_numpy(np.concatenate([boxes.class_ids for _, boxes in views])).float()[:, None],
        "batch_idx": torch.tensor([index for index, (_, boxes) in enumerate(views) for _ in range(len(boxes))]).float(),
    }


class _Rounds:
    """Stands in for a data loader. Views take a small part of a step's time, so there are no workers."""

    num_workers = 0

    def __init__(self, trainer: "_Trainer") -> None:
        self.dataset = trainer.views
        self._trainer = trainer

    def __len__(self) -> int:
        return 10**6  # more than any round has: Ultralytics numbers its steps by it

    def __iter__(self) -> Iterator[dict[str, torch.Tensor]]:
        trainer = self._trainer
        end = time.monotonic() + trainer.log.round_seconds
        while time.monotonic() < end:
            yield _collate(self.dataset.batch(trainer.recipe.batch, trainer.job.schedule))


class _Trainer(DetectionTrainer):
    def __init__(self, network: DetectionModel, views: Views, job: Job, recipe: Recipe, scratch: str) -> None:
        self.network, self.views, self.job, self.recipe = network, views, job, recipe
        self.log = Logbook(job, len(views))
        self._is_all_folded = False
        settings = {
            "model": "network.yaml",  # never read: setup_model supplies the network
            "save_dir": scratch,
            "device": job.device,
            "imgsz": INPUT_SIZE,
            "batch": recipe.batch,
            "freeze": recipe.frozen_layers if is_nano(network) else 0,
            "cls": recipe.class_gain,
            "epochs": 10**6,  # the schedule ends the run, and sets the learning rate
            "patience": 0,
            "warmup_epochs": 0,
            "close_mosaic": 0,
            "amp": False,  # its self-check downloads a model
            "plots": False,
            "deterministic": False,
        }
        super().__init__(overrides=settings)
        torch.set_num_threads(usable_cores())
        self.add_callback("on_train_batch_start", _Trainer._follow_schedule)

    def get_dataset(self) -> dict[str, Any]:
        return {"names": self.network.names, "nc": len(self.network.names), "channels": 3}

    def setup_model(self) -> None:
        self.model = self.network.requires_grad_().to(memory_format=torch.channels_last)

    def _build_train_pipeline(self) -> None:
        self.train_loader = self.test_loader = _Rounds(self)
        self.accumulate = 1
        recipe, groups = self.recipe, []
        pretrained = BACKBONE_LAYERS if is_nano(self.model) else 0
        for index, layer in enumerate(self.model.model):
            rate = recipe.backbone_rate if index < pretrained else recipe.head_rate
            for is_kernel in (True, False):
                weights = [p for p in layer.parameters() if p.requires_grad and (p.ndim > 1) == is_kernel]
                groups.append({"params": weights, "peak": rate, "weight_decay": recipe.weight_decay * is_kernel})
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        self._setup_scheduler()

    def get_validator(self) -> Any:
        return SimpleNamespace(metrics=SimpleNamespace(keys=[]))

    def _follow_schedule(self) -> None:
        if not self._is_all_folded and self.job.schedule.progress >= self.recipe.fixed_statistics_from:
            fold(self.model, None)
            self._is_all_folded = True
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * self.job.schedule.rate_factor

    def optimizer_step(self) -> None:
        super().optimizer_step()
        self.log.add_step(self.recipe.batch, self._mean_loss())
        self.stop = self.log.is_over

    def _mean_loss(self) -> float:
        return float(sum(self.tloss.values()))

    def validate(self) -> tuple[dict[str, float], float]:
        if self.job.validation is not None:
            detector = Detector(TorchNetwork(self.ema.ema, info_of(self.model)), conf=LOWEST_SCORE)
            pairs = ((truth, detector(picture)) for picture, truth in self.job.validation)
            self.log.add_validation(pairs, self._mean_loss())
        self.log.keep_if_best(self.ema.ema.state_dict())
        return {}, 0.0  # the logbook does what Ultralytics would use a fitness for

    def save_model(self) -> bool:
        self.log.save(
            model=self.model.state_dict(),
            average=self.ema.ema.state_dict(),
            updates=self.ema.updates,
            optimizer=self.optimizer.state_dict(),
        )
        return True

    def resume_training(self, ckpt: None) -> None:
        self.ema = ModelEMA(self.model, decay=0.99, tau=100)  # the stock average is for runs 100 times as long
        if state := self.log.restore():
            self.model.load_state_dict(state["model"])
            self.ema.ema.load_state_dict(state["average"])
            self.ema.updates = state["updates"]
            self.optimizer.load_state_dict(state["optimizer"])

    def save_metrics(self, metrics: dict[str, float]) -> None:
        """The history takes the place of results.csv."""

    def final_eval(self) -> None:
        """The caller scores the exported model."""
