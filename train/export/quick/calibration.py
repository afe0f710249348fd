"""What flows through a network on typical pictures."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view

from teachcam.inference.letterbox import as_blob

PATCHES = 48  # from each picture, for each convolution


class Calibration(NamedTuple):
    largest: dict[str, np.ndarray]  # for each tensor, each channel's largest magnitude
    patches: dict[tuple[str, int], np.ndarray]  # for a tensor and a kernel's side: patches × channels × side × side


def calibrate(model: onnx.ModelProto, sides: Mapping[str, set[int]], pictures: Iterable[np.ndarray]) -> Calibration:
    """`sides` has each tensor to measure, with the kernels that read it. Pictures must suit the network's stride."""
    opened, picture_name = onnx.ModelProto(), model.graph.input[0].name
    opened.CopyFrom(model)
    inner = [name for name in sides if name != picture_name]
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(opened.SerializeToString(), options, ["CPUExecutionProvider"])
    rng, largest, patches = np.random.default_rng(0), defaultdict(list), defaultdict(list)
    for blob in map(as_blob, pictures):
        outputs = session.run(inner, {picture_name: blob})
        for name, (planes,) in zip([picture_name, *inner], [blob, *map(np.asarray, outputs)], strict=True):
            largest[name].append(np.abs(planes).max(axis=(1, 2)))
            for side in sides[name]:
                windows = sliding_window_view(planes, (side, side), axis=(1, 2))
                rows, columns = rng.integers(windows.shape[1:3], size=(PATCHES, 2)).T
                patches[name, side].append(windows[:, rows, columns].swapaxes(0, 1))
    return Calibration(
        {name: np.max(each, axis=0) for name, each in largest.items()},
        {key: np.concatenate(each) for key, each in patches.items()},
    )
