"""Stand-ins for parts of our network and its loss that train faster on a CPU. None of them is saved in a checkpoint."""

from typing import Any

import torch
from torch.nn import functional, grad
from ultralytics.nn.modules import Conv
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.loss import v8DetectionLoss
from ultralytics.utils.tal import dist2bbox

from train.families.nano.export_head import bin_sums

FAST_WIDTH = 3  # of a depthwise kernel; past it, oneDNN finds the weights' gradient five times more slowly
MAX_LOGIT = 60.0  # exp() of this still fits a float. Only cells far from any object have larger ones.


class Depthwise(torch.autograd.Function):
    """A depthwise convolution, padded by half its kernel, whose gradients keep to oneDNN's fast paths."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, stride: int) -> torch.Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return functional.conv2d(x, weight, bias, stride, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, outer: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias, _ = ctx.needs_input_grad
        return (
            _input_gradient(x, weight, outer, ctx.stride) if for_x else None,
            _kernel_gradient(x, weight, outer, ctx.stride) if for_weight else None,
            outer.sum(dim=(0, 2, 3)) if for_bias else None,
            None,
        )


def _input_gradient(x: torch.Tensor, weight: torch.Tensor, outer: torch.Tensor, stride: int) -> torch.Tensor:
    spread = outer
    if stride > 1:  # the strided gradient has no fast path in bfloat16
        spread = torch.zeros_like(x)
        spread[..., ::stride, ::stride] = outer
    return functional.conv2d(spread, weight.flip(2, 3), padding=weight.shape[-1] // 2, groups=len(weight))


def _kernel_gradient(x: torch.Tensor, weight: torch.Tensor, outer: torch.Tensor, stride: int) -> torch.Tensor:
    channels, _, side, _ = weight.shape
    margin, strips = side // 2, []
    for first in range(0, side, FAST_WIDTH):
        width = min(FAST_WIDTH, side - first)
        left = margin - first
        right = (outer.shape[-1] - 1) * stride + width - left - x.shape[-1]
        shifted = functional.pad(x, (left, right, margin, margin))
        strips.append(grad.conv2d_weight(shifted, (channels, 1, side, width), outer, stride, groups=channels))
    return torch.cat(strips, dim=-1)


class FoldedConv(Conv):
    """A Conv with fixed batch statistics, applied to the weights and not to the far larger activations."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        conv, norm = self.conv, self.bn
        scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
        weight, bias = conv.weight * scale.view(-1, 1, 1, 1), norm.bias - norm.running_mean * scale
        if conv.groups > 1 and x.is_cpu:
            return self.act(Depthwise.apply(x, weight.to(x.dtype), bias.to(x.dtype), conv.stride[0]))
        return self.act(functional.conv2d(x, weight, bias, conv.stride, conv.padding, groups=conv.groups))


def fold(model: DetectionModel, layers: int | None) -> None:
    """Fix the batch statistics of the first `layers`: None for all, and 0 for none."""
    for index, layer in enumerate(model.model):
        for module in layer.modules():
            if isinstance(module, Conv):
                module.__class__ = FoldedConv if layers is None or index < layers else Conv


class FastLoss(v8DetectionLoss):
    def __init__(self, model: DetectionModel) -> None:
        super().__init__(model)
        self._sums = bin_sums(self.reg_max).T.to(self.device)

    def bbox_decode(self, anchor_points: torch.Tensor, pred_dist: torch.Tensor) -> torch.Tensor:
        """A softmax over so few bins is not vectorised, and took a tenth of a step."""
        sums = pred_dist.clamp(-MAX_LOGIT, MAX_LOGIT).exp() @ self._sums
        return dist2bbox(sums[..., :4] / sums[..., 4:], anchor_points, xywh=False)
