"""Rounding a convolution's weights to small integers so that its outputs change least."""

from typing import NamedTuple

import numpy as np

WEIGHT_LIMIT = 64  # AVX2 adds two products in 16 bits, which larger weights would overflow
DEPTHWISE_WEIGHT_LIMIT = 127
DAMPING = 0.005  # of the inputs' mean variance, so that no weight moves far to please a rare pattern


class Rounded(NamedTuple):
    kernel: np.ndarray  # int8
    units: np.ndarray  # what 1 stands for, in each output's weights
    bias: np.ndarray


def rounded(kernel: np.ndarray, bias: np.ndarray, patches: np.ndarray, steps: np.ndarray) -> Rounded:
    """For an input in whole `steps`, one for each channel. `patches` are typical inputs, in real values.

    Inputs are strongly correlated, so the weights that are still to be rounded can make up for each one's error. This
    is the method of GPTQ (Frantar and others, 2022). The bias takes the mean of what is left.
    """
    groups = len(steps) // kernel.shape[1]
    limit = WEIGHT_LIMIT if groups == 1 else DEPTHWISE_WEIGHT_LIMIT
    inputs = (patches / steps[:, None, None].astype(np.float32)).reshape(len(patches), groups, -1).swapaxes(0, 1)
    weights = kernel.reshape(groups, len(kernel) // groups, *kernel.shape[1:]) * steps.reshape(groups, 1, -1, 1, 1)
    weights = weights.reshape(*weights.shape[:2], -1)  # group, output, input
    units = np.abs(weights).max(axis=2, keepdims=True) / limit
    units = np.maximum(units, np.abs(bias).reshape(units.shape) / 2**28 + 1e-20)  # the bias must fit 32 bits

    means = inputs.mean(axis=1, keepdims=True)
    centred = inputs - means
    covariance = (centred.mT @ centred / len(patches)).astype(float)
    damping = DAMPING * np.trace(covariance, axis1=1, axis2=2) / covariance.shape[1] + 0.1
    spread = np.linalg.cholesky(np.linalg.inv(covariance + damping[:, None, None] * np.eye(covariance.shape[1])))
    whole = np.ascontiguousarray((weights / units).mT)  # group, input, output
    for index in range(whole.shape[1]):
        nearest = np.rint(whole[:, index]).clip(-limit, limit)
        shares = spread[:, index:, index] / spread[:, index, index, None]
        whole[:, index:] -= shares[..., None] * (whole[:, index] - nearest)[:, None]
    whole = np.rint(whole.mT)
    lost = ((weights - whole * units) * means).sum(axis=2)
    return Rounded(whole.astype(np.int8).reshape(kernel.shape), units.ravel(), bias + lost.ravel())
