import numpy as np
import pytest
import torch
from torch.nn import functional
from ultralytics.cfg import get_cfg

from teachcam.synthesis.cube.scenes import random_scene
from train.families.nano.bases import load_base
from train.families.nano.fast_layers import Depthwise, fold
from train.families.nano.learner import in_float32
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
    loss, gradient = step(is_half)

    assert loss == pytest.approx(plain_loss, rel=loss_error)
    assert gradient @ plain / np.linalg.norm(gradient) / np.linalg.norm(plain) > least_cosine
