"""Stand-ins for parts of our network that train faster on a CPU. None of them is saved in a checkpoint."""

from typing import Any

import torch
from torch.nn import functional, grad
from ultralytics.nn.modules import Conv
from ultralytics.nn.tasks import DetectionModel

FAST_WIDTH = 3  # of a depthwise kernel; past it, oneDNN finds the weights' gradient five times more slowly


class Depthwise(torch.autograd.Function):
    """A depthwise convolution, padded by half its kernel, whose gradients keep to oneDNN's fast paths."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, stride: int) -> torch.Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return functional.conv2d(x, weight, bias, stride, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, outer: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, None]:
        (x, weight), stride = ctx.saved_tensors, ctx.stride
        channels, _, side, _ = weight.shape
        margin = side // 2

        spread = outer
        if stride > 1:  # the strided gradient has no fast path in bfloat16
            spread = torch.zeros_like(x)
            spread[..., ::stride, ::stride] = outer
        for_x = functional.conv2d(spread, weight.flip(2, 3), padding=margin, groups=channels)

        strips = []
        for first in range(0, side, FAST_WIDTH):
            width = min(FAST_WIDTH, side - first)
            left = margin - first
            right = (outer.shape[-1] - 1) * stride + width - left - x.shape[-1]
            shifted = functional.pad(x, (left, right, margin, margin))
            strips.append(grad.conv2d_weight(shifted, (channels, 1, side, width), outer, stride, groups=channels))
        return for_x, torch.cat(strips, dim=-1), outer.sum(dim=(0, 2, 3)), None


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
