from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn import functional
from ultralytics.cfg import get_cfg

from teachcam.runs.schedule import Schedule
from teachcam.synthesis.cube.scenes import random_scene
from train.families.learner import TrainingPlan
from train.families.nano.bases import load_base
from train.families.nano.fast_layers import Depthwise, FastLoss, fold
from train.families.nano.learner import FROM_TRAINED_NECK, Nano, in_float32
from train.families.nano.replicas import Replicas
from train.families.yolo.learner import collate


@pytest.mark.parametrize("size", [(6, 6), (7, 10), (12, 5), (1, 2)])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("side", [3, 5])
def test_depthwise_gradients_are_torchs_own(side, stride, size):
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((3, 8, *size), (8, 1, side, side), (8,))]
    ours, theirs = Depthwise.apply(*inputs, stride), functional.conv2d(*inputs, stride, side // 2, groups=8)
    outer = torch.randn_like(theirs)

    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs, outer), torch.autograd.grad(theirs, inputs, outer), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize(("is_half", "loss_error", "least_cosine"), [(False, 1e-4, 0.999), (True, 0.05, 0.95)])
def test_the_shortcuts_keep_the_loss_and_the_direction_of_a_step(is_half, loss_error, least_cosine):
    model = load_base("bundled", ["thing"]).model.requires_grad_()
    model.model[:2].requires_grad_(False)
    model.args = get_cfg()
    model.eval().model[-1].train()  # fixed statistics, with the head's raw outputs
    rng = np.random.default_rng(0)
    batch = collate([random_scene(rng, 128, 128, cubes=2) for _ in range(8)], "cpu")  # as large as in training

    def step(is_half):
        model.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=is_half):
            raw = model(batch["img"])
        loss = model.loss(batch, in_float32(raw))[0].sum()
        loss.backward()
        return loss.item(), torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None]).numpy()

    plain_loss, plain = step(False)
    fold(model, None)
    model.criterion = FastLoss(model)
    loss, gradient = step(is_half)

    assert loss == pytest.approx(plain_loss, rel=loss_error)
    assert gradient @ plain / np.linalg.norm(gradient) / np.linalg.norm(plain) > least_cosine


@pytest.mark.parametrize(("count", "weights_seen"), [(1, [1, 2, 3, 4]), (2, [1, 1, 2, 3])])
def test_replicas_give_each_batchs_gradient_in_turn_and_at_most_one_step_late(count, weights_seen):
    network, gradients = torch.nn.Linear(1, 1, bias=False), []
    replicas = Replicas(network, count)

    def half_square(replica):
        (loss := replica.weight.square().sum() / 2).backward()
        return loss.item()

    for weight in (1, 2, 3, 4):
        torch.nn.init.constant_(network.weight, weight)
        loss = replicas.backward(half_square)
        gradients.append(network.weight.grad.item())
        assert loss == gradients[-1] ** 2 / 2
    replicas.close()
    assert gradients == weights_seen


def test_batch_statistics_that_a_replica_gathers_reach_the_network():
    replicas = Replicas(network := torch.nn.BatchNorm1d(1, momentum=1), 2)
    replicas.backward(lambda replica: replica(torch.tensor([[2.0], [4.0]])).sum().item())
    replicas.close()
    assert network.running_mean.item() == 3


@pytest.mark.parametrize("uses", [1, 3])
def test_a_batch_comes_round_as_often_as_the_recipe_says_and_no_more(uses):
    base, made = load_base("bundled", ["Rubix Cube"]), []
    view = random_scene(np.random.default_rng(0), 32, 32)
    views = SimpleNamespace(batch=lambda *_: made.append([view]) or made[-1])
    learner = Nano(base.model, base.info, "", replace(FROM_TRAINED_NECK, uses=uses))
    learner.prepare(plan := TrainingPlan(views, None, Schedule(), Path(), print))
    given = [id(learner.next_batch(plan).views) for _ in range(400)]
    learner.finish()
    assert max(given.count(id(batch)) for batch in made) == uses
    assert 400 / uses <= len(made) < 400 / uses + 40
