"""What a run needs of a family of detectors, and how those that Ultralytics trains supply it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
from torch import nn
from ultralytics.nn.tasks import DetectionModel

from teachcam import Detector
from teachcam.inference.model_info import ModelInfo
from teachcam.runs.events import Validated
from teachcam.synthesis.views import DatasetViews
from train.engine.checkpoint import save_checkpoint
from train.engine.fit import Recipe, fit
from train.engine.logbook import Job
from train.export.onnx_file import export


class Learner(Protocol):
    model: nn.Module
    info: ModelInfo  # before training, so `trained_on` is its base's
    origin: str  # of its first weights
    as_it_was: Detector | None  # if its base knows any of the classes, to show what training gains
    validation_passes: int  # that can fall after the clock has run out

    def fit(self, views: DatasetViews, job: Job) -> list[Validated]:
        """Train, leave the weights to keep in `model`, and return the history."""

    def save(self, info: ModelInfo, path: Path) -> None: ...

    def export(self, info: ModelInfo, path: Path, probe: np.ndarray) -> None: ...


@dataclass
class YoloLearner:
    model: DetectionModel
    info: ModelInfo
    origin: str
    as_it_was: Detector | None = None
    recipe: Recipe = field(default_factory=Recipe)
    validation_passes: int = 2

    def fit(self, views: DatasetViews, job: Job) -> list[Validated]:
        self.model, history = fit(self.model, views, job, self.recipe)
        return history

    def save(self, info: ModelInfo, path: Path) -> None:
        save_checkpoint(self.model, info, path)

    def export(self, info: ModelInfo, path: Path, probe: np.ndarray) -> None:
        export(self.model, info, path, probe)
