"""The training loop, on a network of one number."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from teachcam import UserError
from teachcam.boxes import Boxes
from teachcam.runs.events import Message
from teachcam.runs.options import RunOptions
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.views import LabelledFiles
from tests.support import CUBE, blotches
from train.device import choose_device, memory_format
from train.engine import logbook, loop
from train.engine.loop import fit
from train.families.learner import Learner, Step, TrainingPlan
from train.families.nano.learner import Nano

TRUTH = Boxes.of([CUBE])


class Counter(Learner):
    """Its weight is the number of steps taken. A round is one step, and finds the share of boxes that it is told to."""

    start = save = export = next_batch = lambda *_: None

    def __init__(self, found_shares, diverges_after=np.inf):
        self._network, self._shares, self._diverges_after = torch.nn.Linear(1, 1, False), found_shares, diverges_after
        torch.nn.init.zeros_(self._network.weight)

    network = property(lambda self: self._network)
    steps = property(lambda self: round(self._network.weight.item()))

    def optimizer(self):
        return torch.optim.SGD(self._network.parameters(), lr=0)

    def backward(self, batch, plan):
        weight = self._network.weight
        weight.grad = torch.full_like(weight, np.nan if self.steps >= self._diverges_after else 0)
        weight.data += weight.grad == 0
        return Step(1.0, 1)

    def validate(self, network, files):
        found = round(self._shares[self.steps - 1] * len(files))
        return ((TRUTH, TRUTH if index < found else TRUTH[:0]) for index in range(len(files)))


@pytest.fixture
def plan(monkeypatch):
    monkeypatch.setattr(logbook, "MIN_ROUND_SECONDS", -1)
    monkeypatch.setattr(logbook, "VALIDATION_SHARE", -1)

    def build(boxes, steps, events=None):
        validation = LabelledFiles([Path()] * boxes, [TRUTH] * boxes)
        return TrainingPlan([None], validation, Schedule(steps), Path("run"), ([] if events is None else events).append)

    return build


@pytest.mark.parametrize(
    ("boxes", "shares", "kept"),
    [(400, [0.5, 0.9, 0.8, 0.7], 2), (400, [0.5, 0.9, 0.7, 0.89], 4), (10, [0.5, 0.9, 0.8, 0.3], 3)],
)
def test_the_best_weights_are_kept_and_later_ones_win_within_the_noise(plan, boxes, shares, kept):
    learner = Counter(shares)
    assert len(fit(learner, plan(boxes, len(shares)))) == len(shares)
    assert learner.steps == kept


def test_the_finish_starts_from_the_weights_that_were_scored_and_neither_part_is_done_twice(plan):
    def run():
        learner, paused = Counter([0.5, 0.9, 0.2, 0.2]), replace(plan(400, 5), until=0.8)
        fit(learner, paused)
        scored = learner.steps
        fit(learner, finishing := replace(paused, validation=None, until=1, is_finishing=True))
        return scored, learner.steps, finishing.schedule.views_done

    assert run() == (2, 3, 5)
    assert run() == (2, 3, 5)  # as after a kill during the export


def test_a_loss_of_nan_keeps_the_best_model_and_says_so(plan):
    learner, events = Counter([0.9, 0.2, 0.2], diverges_after=3), []
    fit(learner, plan(400, 100, events))
    assert learner.steps == 1
    assert any(isinstance(event, Message) and event.is_warning and "diverged" in event.text for event in events)


def test_a_loss_of_nan_from_the_start_is_a_plain_error(plan):
    with pytest.raises(UserError, match="diverged"):
        fit(Counter([], diverges_after=0), plan(10, 100))


def test_yolo26_shifts_its_loss_as_the_run_goes_on(stock_checkpoint):
    learner = Nano.start(RunOptions([], base=str(stock_checkpoint("yolo26n"))), TRUTH.names)
    plan = TrainingPlan([], None, Schedule(views=10, views_done=9), Path("run"), print)
    learner.prepare(plan)
    learner.network.train()
    learner.backward([(blotches(seed, (128, 128)), TRUTH) for seed in range(2)], plan)
    assert learner.criterion.o2m == pytest.approx(0.17, abs=0.01)  # from 0.8 to 0.1


def test_a_card_whose_driver_is_too_old_falls_back_to_the_cpu(monkeypatch):
    def too_old(*_, **__):
        raise RuntimeError("The NVIDIA driver on your system is too old\nand more")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", too_old)
    events = []
    assert choose_device(None, events.append) == "cpu" and "driver on your system is too old" in events[0].text
    with pytest.raises(UserError, match=r"too old.*--device cpu"):
        choose_device("cuda", print)


def test_channels_last_is_only_for_the_cpu():
    assert [memory_format(device) == torch.channels_last for device in ("cpu", "mps", "cuda:0")] == [True, False, False]


def test_it_trains_on_a_device_that_has_no_foreach_kernels(plan, monkeypatch):
    """As Apple's GPUs have none."""
    for question in ("_device_has_foreach_support", "_has_foreach_support"):
        monkeypatch.setattr(f"torch.nn.utils.clip_grad.{question}", lambda *_: False)
    assert len(fit(Counter([0.5, 0.9]), plan(10, 2))) == 2


class TwoKernels(Learner):
    """It stops its run after each step."""

    start = save = export = next_batch = lambda *_: None
    network = property(lambda self: self._network)

    def __init__(self, frozen=0):
        self._network = torch.nn.Sequential(torch.nn.Conv2d(2, 2, 3), torch.nn.Conv2d(2, 2, 3))
        self._network[:frozen].requires_grad_(False)

    def optimizer(self):
        self.adam = torch.optim.AdamW([weight for weight in self._network.parameters() if weight.requires_grad])
        return self.adam

    def backward(self, batch, plan):
        self._network(torch.rand(1, 2, 5, 5)).sum().backward()
        plan.stop.set()
        return Step(1.0, 1)

    def after_a_step(self):
        fit(self, TrainingPlan([None], None, Schedule(10), Path("run"), lambda event: None))
        return self


def test_a_run_resumes_on_a_device_with_another_layout(monkeypatch):
    TwoKernels().after_a_step()
    monkeypatch.setattr(loop, "memory_format", lambda device: torch.contiguous_format)
    moments = TwoKernels().after_a_step().adam.state.values()
    assert {(each["step"].item(), each["exp_avg"].is_contiguous()) for each in moments} == {(2, True)}


def test_a_layer_that_the_saved_run_trained_and_this_one_freezes_is_never_lost():
    trained = TwoKernels().after_a_step().network[0].weight
    for _ in range(2):
        assert TwoKernels(frozen=1).after_a_step().network[0].weight.equal(trained)


def test_a_run_resumes_on_the_frozen_layers_that_it_began_with_though_its_base_has_changed(monkeypatch):
    monkeypatch.setattr(TwoKernels, "is_averaged", True)
    began = TwoKernels(frozen=1).after_a_step().network[0].weight
    assert TwoKernels(frozen=1).after_a_step().network[0].weight.allclose(began)


@pytest.mark.parametrize("share", [0, 0.001, 0.5])
def test_a_saved_state_that_is_cut_off_is_a_plain_error(share):
    TwoKernels().after_a_step()
    content = (path := Path("run", "resume.pt")).read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(UserError, match=r"resume\.pt: damaged"):
        TwoKernels().after_a_step()
