"""What every training loop is given, and the record that it keeps."""

import copy
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from teachcam.runs.events import Event, Progress, Validated
from teachcam.runs.folder import STATE_FILE
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.views import LabelledFiles
from teachcam.system.files import replacing
from train.evaluation.metrics import Evaluation, Pair

MIN_ROUND_SECONDS = 15
VALIDATION_SHARE = 0.05  # of the time, at most
NEAR_TIE = 0.015  # a small validation set is noisy, so longer training wins a near tie


@dataclass
class Job:
    validation: LabelledFiles | None  # with None, the last weights count as the best
    schedule: Schedule
    folder: Path  # a killed run leaves its state here, and a job that finds one carries on from it
    report: Callable[[Event], None]
    device: str = "cpu"
    stop: threading.Event = field(default_factory=threading.Event)


class Logbook:
    """A job's clock, history and best weights. A round is the steps between two validations."""

    def __init__(self, job: Job, views_in_epoch: int) -> None:
        self.history: list[Validated] = []
        self.best_weights: dict[str, torch.Tensor] = {}
        self.round_seconds: float = MIN_ROUND_SECONDS
        self._views_in_epoch = views_in_epoch
        self._job = job
        self._last_step = time.monotonic()

    @property
    def is_over(self) -> bool:
        return self._job.schedule.progress >= 1 or self._job.stop.is_set()

    @property
    def _epoch(self) -> float:
        return self._job.schedule.views_done / self._views_in_epoch

    def set_time_aside(self) -> None:
        """Take the time since the last step off the limit, and not as progress, so that the rate keeps its curve."""
        schedule = self._job.schedule
        schedule.seconds = max(schedule.seconds - self._lap(), schedule.seconds_done + 1)

    def _lap(self) -> float:
        before, self._last_step = self._last_step, time.monotonic()
        return self._last_step - before

    def add_step(self, views: float, mean_loss: float) -> None:
        schedule = self._job.schedule
        schedule.views_done += views
        schedule.seconds_done += self._lap()
        self._job.report(Progress(schedule.progress, self._epoch, schedule.seconds_left, mean_loss))

    def add_validation(self, pairs: Iterable[Pair], mean_loss: float) -> None:
        """`pairs` should be lazy: the time that it takes sets the length of the next round."""
        started = time.monotonic()
        scores = Evaluation(list(pairs)).scores(0.5)
        self.round_seconds = max(MIN_ROUND_SECONDS, (time.monotonic() - started) / VALIDATION_SHARE)
        seconds = self._job.schedule.seconds_done
        self.history.append(Validated(self._epoch, seconds, mean_loss, scores.map50, scores.map50_95))
        self._job.report(self.history[-1])
        self._job.schedule.shorten_if_converged(self._fitness())

    def keep_if_best(self, weights: dict[str, torch.Tensor]) -> None:
        fitness = self._fitness()
        if not fitness or fitness[-1] >= max(fitness) - NEAR_TIE:
            self.best_weights = copy.deepcopy(weights)

    def _fitness(self) -> list[float]:
        return [(point.map50 + point.map50_95) / 2 for point in self.history]

    def save(self, **loop_state: object) -> None:
        history = [asdict(point) for point in self.history]
        state = loop_state | {"best": self.best_weights, "schedule": asdict(self._job.schedule), "history": history}
        with replacing(self._job.folder / STATE_FILE) as scratch, scratch.open("wb") as file:
            torch.save(state, file)

    def restore(self) -> dict[str, Any] | None:
        """Take up a saved job, if there is one, and return what its loop saved."""
        if not (path := self._job.folder / STATE_FILE).exists():
            return None
        state = torch.load(path, map_location=self._job.device, weights_only=True)
        self.best_weights = state["best"]
        self._job.schedule = Schedule(**state["schedule"])
        self.history = [Validated(**point) for point in state["history"]]
        return state
