"""First weights and learning rates for a network that has a few hundred steps to learn from scratch."""

import itertools

import numpy as np
import torch
from torch import nn

KERNEL_RATE = 0.04  # over the root of a filter's inputs, as its first weights are, so that all layers turn alike
WIDE_INPUTS = 576  # past it, the rate falls with the inputs themselves, or one step would swamp the output
OUTPUT_SHARE = 0.4  # of the rate, for the last convolutions, which no normalisation steadies
VECTOR_RATE = 5e-3
BRIGHTNESS, RED_GREEN, BLUE_YELLOW = (1, 1, 1), (2, -2, 0), (-1, -1, 2)


def initialise(network: nn.Module) -> None:
    """Fix the first layer as edge and colour filters, and let the later ones begin by passing their input on."""
    first, *later = (module for module in network.modules() if isinstance(module, nn.Conv2d))
    with torch.no_grad():
        filters = _cosine_filters(first.out_channels // 2, first.kernel_size[0])
        first.weight.copy_(torch.cat([filters, -filters]))  # the activation keeps only one sign of each
        for convolution in later:
            if convolution.kernel_size == (3, 3):
                convolution.weight += nn.init.dirac_(torch.empty_like(convolution.weight))
    # With no gradient for them, the largest maps cost a third as much.
    first.requires_grad_(False)
    next(module for module in network.modules() if isinstance(module, nn.BatchNorm2d)).requires_grad_(False)


def _cosine_filters(count: int, side: int) -> torch.Tensor:
    """JPEG's basis, coarsest first. Random filters would all give nearly the same thing: the brightness."""
    waves = np.cos(np.pi / side * np.outer(np.arange(side), np.arange(side) + 0.5))
    kinds = itertools.product((BRIGHTNESS, RED_GREEN, BLUE_YELLOW), range(side), range(side))
    coarsest = sorted(kinds, key=lambda kind: kind[1] + kind[2] + (0 if kind[0] == BRIGHTNESS else 1.5))[:count]
    filters = [np.einsum("c,y,x->cyx", colour, waves[down], waves[across]) for colour, down, across in coarsest]
    return torch.from_numpy(np.stack(filters))


def adamw(network: nn.Module, kernel_rate: float = KERNEL_RATE) -> torch.optim.Optimizer:
    vectors = [weight for weight in network.parameters() if weight.requires_grad and weight.ndim == 1]
    groups = [{"params": vectors, "lr": VECTOR_RATE, "weight_decay": 0}]
    for module in network.modules():
        if isinstance(module, nn.Conv2d) and module.weight.requires_grad:
            inputs, share = module.weight[0].numel(), 1 if module.bias is None else OUTPUT_SHARE
            rate = share * kernel_rate * min(inputs, WIDE_INPUTS) ** 0.5 / inputs
            groups.append({"params": [module.weight], "lr": rate})
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
