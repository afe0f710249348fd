"""The one training loop, for every family."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import Any

import torch
from torch import nn

from teachcam.errors import UserError
from teachcam.runs.events import Message, Validated
from teachcam.system.allocator import keep_freed_memory
from train.device import memory_format
from train.engine.average import WeightAverage
from train.engine.logbook import Logbook
from train.families.learner import Learner, TrainingPlan

MAX_GRADIENT = 10.0
MAX_BAD_STEPS = 20  # in a row
SAVING_SHARE = 0.02  # of the time, at most. The state can be 200 MB.
DIVERGED = "Training diverged: its loss is no longer a number."


def fit(learner: Learner, plan: TrainingPlan) -> list[Validated]:
    """Train, leave the weights to keep in the learner's network, on the CPU, and return the history."""
    keep_freed_memory()
    plan.folder.mkdir(parents=True, exist_ok=True)
    network = learner.network.to(plan.device, memory_format=memory_format(plan.device))  # type: ignore[call-overload]
    log = Logbook(plan)
    if state := log.restore():
        # Only the average holds the frozen layers, and an upgrade may have changed the base that they came from.
        network.load_state_dict(state.get("average", {}) | state["model"], strict=False)
    is_starting_finish = plan.is_finishing and not log.scored_weights
    if is_starting_finish:
        log.scored_weights = log.best_weights
        network.load_state_dict(log.best_weights, strict=False)
    if is_starting_finish or plan.schedule.progress < plan.until:
        try:
            learner.prepare(plan)
            log.set_time_aside()
            _train(learner, plan, log, state, is_starting_finish)
        finally:
            learner.finish()
    if not log.best_weights:
        raise UserError(f"{DIVERGED} That was before it had a model to keep; try another --base or --device.")
    weights = log.best_weights if plan.is_finishing else log.scored_weights or log.best_weights
    network.load_state_dict(weights, strict=False)
    network.to("cpu", memory_format=torch.contiguous_format).eval().zero_grad()
    return log.history


def _train(
    learner: Learner, plan: TrainingPlan, log: Logbook, state: dict[str, Any] | None, restarts_average: bool
) -> None:
    network, optimizer = learner.network, learner.optimizer()
    learning = [weight for group in optimizer.param_groups for weight in group["params"]]
    peak_rates = [group["lr"] for group in optimizer.param_groups]
    average = WeightAverage(network) if learner.is_averaged else None
    frozen = {name for name, weight in network.named_parameters() if not weight.requires_grad}
    if state:
        frozen -= set(state["model"])  # the release that saved it may have trained them
        _restore(optimizer, state["optimizer"])
        if average and not restarts_average:
            average.restore(state)
    next_save, bad_steps, is_over = 0.0, 0, False
    with ThreadPoolExecutor(1, "views") as ahead:
        upcoming = ahead.submit(learner.next_batch, plan)
        while not is_over:
            network.train()
            losses: list[float] = []
            round_ends = time.monotonic() + log.round_seconds
            while not (is_over or (losses and time.monotonic() > round_ends)):
                batch, upcoming = upcoming.result(), ahead.submit(learner.next_batch, plan)
                optimizer.zero_grad()
                step = learner.backward(batch, plan)
                if not nn.utils.clip_grad_norm_(learning, MAX_GRADIENT).isfinite():
                    if (bad_steps := bad_steps + 1) < MAX_BAD_STEPS:
                        continue
                    if log.best_weights:
                        plan.report(Message(f"{DIVERGED} The best model from before that is kept.", is_warning=True))
                    return
                for group, peak in zip(optimizer.param_groups, peak_rates, strict=True):
                    group["lr"] = peak * plan.schedule.rate_factor
                optimizer.step()
                if average:
                    average.update()
                losses.append(step.loss)
                log.add_step(step.views, fmean(losses))
                bad_steps, is_over = 0, log.is_over

            candidate = average.network if average else network
            if plan.validation is not None:
                log.add_validation(learner.validate(candidate, plan.validation), fmean(losses))
            log.keep_if_best(_learned(candidate, frozen), or_latest=learner.keeps_last_weights or plan.is_finishing)
            if is_over or time.monotonic() > next_save:  # at the end too, or a kill during export would lose it all
                started, averaged = time.monotonic(), average.state() if average else {}
                log.save(model=_learned(network, frozen), optimizer=optimizer.state_dict(), **averaged)
                next_save = started + (time.monotonic() - started) / SAVING_SHARE


def _restore(optimizer: torch.optim.Optimizer, saved: dict[str, Any]) -> None:
    """The release that saved them may have trained other weights. Then their moments are soon learned again."""
    sizes = [len(group["params"]) for group in optimizer.param_groups]
    if sizes == [len(group["params"]) for group in saved["param_groups"]]:
        optimizer.load_state_dict(saved)
    # Another device may have saved them in its own layout, and a fused step needs them laid out as their weights are.
    for weight, moments in optimizer.state.items():
        moments |= {name: torch.empty_like(weight).copy_(value) for name, value in moments.items() if value.ndim}


def _learned(network: nn.Module, frozen: set[str]) -> dict[str, torch.Tensor]:
    return {name: weight for name, weight in network.state_dict().items() if name not in frozen}
