"""What flows through a network on typical pictures, and rounding its weights so that this changes least."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from teachcam.pictures.letterbox import as_blob

WEIGHT_LIMIT = 64  # AVX2 adds two products in 16 bits, which larger weights would overflow
DEPTHWISE_WEIGHT_LIMIT = 127
DAMPING = 0.005  # of the inputs' mean variance, so that no weight moves far to please a rare pattern

PATCHES = 48  # from each picture, for each convolution


class Calibration(NamedTuple):
    largest: dict[str, np.ndarray]  # for each tensor, each channel's largest magnitude
    patches: dict[tuple[str, int], np.ndarray]  # for a tensor and a kernel's side: patches × channels × side × side


def calibrate(model: onnx.ModelProto, sides: Mapping[str, set[int]], pictures: Sequence[np.ndarray]) -> Calibration:
    """`sides` has each tensor to measure, with the kernels that read it. Pictures must suit the network's stride."""
    opened, picture_name = onnx.ModelProto(), model.graph.input[0].name
    opened.CopyFrom(model)
    inner = [name for name in sides if name != picture_name]
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(opened.SerializeToString(), options, ["CPUExecutionProvider"])
    rng, largest = np.random.default_rng(0), defaultdict(list)
    patches: dict[tuple[str, int], np.ndarray] = {}
    for index, blob in enumerate(map(as_blob, pictures)):
        outputs = session.run(inner, {picture_name: blob})
        for name, (planes,) in zip([picture_name, *inner], [blob, *map(np.asarray, outputs)], strict=True):
            largest[name].append(np.abs(planes).max(axis=(1, 2)))
            for side in sides[name]:
                if index == 0:  # joining the pieces afterwards took half of the time
                    patches[name, side] = np.empty((len(pictures) * PATCHES, len(planes), side, side), np.float32)
                windows = sliding_window_view(planes, (side, side), axis=(1, 2))
                rows, columns = rng.integers(windows.shape[1:3], size=(PATCHES, 2)).T
                patches[name, side][index * PATCHES : (index + 1) * PATCHES] = windows[:, rows, columns].swapaxes(0, 1)
    return Calibration({name: np.max(each, axis=0) for name, each in largest.items()}, patches)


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
