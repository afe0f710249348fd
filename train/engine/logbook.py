"""The training loop's clock, history and best weights."""

import copy
import pickle
import time
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import torch

from teachcam.errors import UserError
from teachcam.runs.events import Progress, Validated
from teachcam.runs.folder import STATE_FILE
from teachcam.runs.schedule import Schedule
from teachcam.scoring.metrics import Evaluation, Pair
from teachcam.system.files import replacing
from train.families.learner import TrainingPlan

MIN_ROUND_SECONDS = 15
VALIDATION_SHARE = 0.05  # of the time, at most
NEAR_TIE = 0.015  # longer training wins a near tie


class Logbook:
    """A round is the steps between two validations."""

    def __init__(self, plan: TrainingPlan) -> None:
        self.history: list[Validated] = []
        self.best_weights: dict[str, torch.Tensor] = {}
        self.scored_weights: dict[str, torch.Tensor] = {}  # those that the finish began from, once it has begun
        self.round_seconds: float = MIN_ROUND_SECONDS
        self._plan = plan
        self._last_step = time.monotonic()

    @property
    def is_over(self) -> bool:
        return self._plan.schedule.progress >= self._plan.until or self._plan.stop.is_set()

    @property
    def _epoch(self) -> float:
        return self._plan.schedule.views_done / len(self._plan.views)

    def set_time_aside(self) -> None:
        """Take the time since the last step off the limit, and not as progress, so that the rate keeps its curve."""
        schedule = self._plan.schedule
        schedule.seconds = max(schedule.seconds - self._lap(), schedule.seconds_done / self._plan.until + 0.1)

    def _lap(self) -> float:
        before, self._last_step = self._last_step, time.monotonic()
        return self._last_step - before

    def add_step(self, views: float, mean_loss: float) -> None:
        schedule = self._plan.schedule
        schedule.views_done += views
        schedule.seconds_done += self._lap()
        self._plan.report(Progress(schedule.progress, self._epoch, schedule.seconds_left, mean_loss))

    def add_validation(self, pairs: Iterable[Pair], mean_loss: float) -> None:
        """`pairs` should be lazy: the time that it takes sets the length of the next round."""
        started = time.monotonic()
        scores = Evaluation(list(pairs)).scores(0.5)
        self.round_seconds = max(MIN_ROUND_SECONDS, (time.monotonic() - started) / VALIDATION_SHARE)
        seconds = self._plan.schedule.seconds_done
        self.history.append(Validated(self._epoch, seconds, mean_loss, scores.map50, scores.map50_95))
        self._plan.report(self.history[-1])
        self._plan.schedule.shorten_if_converged(self._fitness())

    def keep_if_best(self, weights: dict[str, torch.Tensor], or_latest: bool = False) -> None:
        fitness = self._fitness()
        is_best = or_latest or not fitness or fitness[-1] >= max(fitness) - self._tie()
        if (is_best or not self.best_weights) and _is_finite(weights):
            self.best_weights = copy.deepcopy(weights)

    def _tie(self) -> float:
        """A score on a few boxes is mostly noise: this is about its standard error."""
        boxes = sum(map(len, self._plan.validation.boxes)) if self._plan.validation else 1
        return max(NEAR_TIE, 0.4 / boxes**0.5)

    def _fitness(self) -> list[float]:
        return [(point.map50 + point.map50_95) / 2 for point in self.history]

    def save(self, **loop_state: object) -> None:
        history = [asdict(point) for point in self.history]
        weights = {"best": self.best_weights, "scored": self.scored_weights}
        state = loop_state | weights | {"schedule": asdict(self._plan.schedule), "history": history}
        with replacing(self._plan.folder / STATE_FILE) as scratch, scratch.open("wb") as file:
            torch.save(state, file)

    def restore(self) -> dict[str, Any] | None:
        """Take up a saved run, if there is one, and return what its loop saved."""
        if not (path := self._plan.folder / STATE_FILE).exists():
            return None
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, pickle.UnpicklingError):
            raise UserError(f"{path}: damaged. Delete it, and --resume starts this run from its beginning.") from None
        self.best_weights, self.scored_weights = state["best"], state.get("scored", {})
        self._plan.schedule = Schedule(**state["schedule"])
        self.history = [Validated(**point) for point in state["history"]]
        return state


def _is_finite(weights: dict[str, torch.Tensor]) -> bool:
    return all(weight.isfinite().all() for weight in weights.values())
