"""What the training loop and a family of detectors need of each other."""

import pkgutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import nn

from teachcam import Detector
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.objects import Model
from teachcam.runs.events import Event
from teachcam.runs.families import Family
from teachcam.runs.options import RunOptions
from teachcam.runs.schedule import Schedule
from teachcam.scoring.metrics import LOWEST_SCORE, Pair
from teachcam.synthesis.views import LabelledFiles, Views
from train.export.torch_network import TorchNetwork


@dataclass
class TrainingPlan:
    views: Views
    validation: LabelledFiles | None  # with None, the last weights count as the best
    schedule: Schedule
    folder: Path  # a killed run leaves its state here, and a run that finds one carries on from it
    report: Callable[[Event], None]
    device: str = "cpu"
    stop: threading.Event = field(default_factory=threading.Event)
    until: float = 1.0  # the share of the schedule at which it pauses, to be scored
    is_finishing: bool = False  # it carries on from the best weights before that pause, and keeps its last ones


class Step(NamedTuple):
    loss: float
    views: float  # how many the batch counts as


class Knowledge(NamedTuple):
    """What a base knew of a run's classes."""

    names: tuple[str, ...]  # as the run spells them
    threshold: float
    checkpoint: Path


class Learner(ABC):
    info: ModelInfo  # before training, so `trained_on` is its base's
    origin = "ImageNet"  # of its first weights
    base_detector: Detector | None = None  # if its base knows any of the classes, to show what training gains
    base_model = Model()  # the objects that it was given to build on
    knowledge: Knowledge | None = None  # that training must keep
    is_averaged = False  # a moving average of its weights is validated and kept
    keeps_last_weights = False  # and not those that validated best
    has_quick_form = False  # its export can be rewritten to compute in bytes
    validation_passes = 2  # that can fall after the clock has run out

    @classmethod
    @abstractmethod
    def start(cls, options: RunOptions, names: Sequence[str]) -> Self:
        """With the weights that a run starts from."""

    @property
    @abstractmethod
    def network(self) -> nn.Module: ...

    @abstractmethod
    def optimizer(self) -> torch.optim.Optimizer:
        """Each group's rate is its peak."""

    def prepare(self, plan: TrainingPlan) -> None:  # noqa: B027
        """Do the work that comes before the first step."""

    @abstractmethod
    def next_batch(self, plan: TrainingPlan) -> Any:
        """Called on another thread, while the batch before is learned."""

    @abstractmethod
    def backward(self, batch: Any, plan: TrainingPlan) -> Step:
        """Leave the batch's gradients in the network."""

    def validate(self, network: nn.Module, files: LabelledFiles) -> Iterator[Pair]:
        detector = Detector(TorchNetwork(network, self.info), conf=LOWEST_SCORE)
        return ((truth, detector(picture)) for picture, truth in files)

    def finish(self) -> None:  # noqa: B027
        """Undo what `prepare` did, however training ended."""

    @abstractmethod
    def save(self, info: ModelInfo, path: Path) -> None: ...

    @abstractmethod
    def export(self, info: ModelInfo, path: Path, probe: np.ndarray | None = None) -> None: ...


def learner_type(family: Family) -> Any:
    return pkgutil.resolve_name(family.learner)
