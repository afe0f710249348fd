"""Exporting a network to ONNX, and checking that the two agree."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from teachcam.errors import UserError
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.selective_search import network_inputs
from teachcam.pictures.letterbox import Letterbox
from teachcam.synthesis.cube.scenes import DemoScene
from teachcam.system.files import replacing
from train.export.torch_network import TorchNetwork

SCORE_TOLERANCE = 0.005
EDGE_TOLERANCE = 0.5  # pixels


def write_onnx(
    traced: nn.Module,
    open_axes: dict[str, dict[int, str]],
    info: ModelInfo,
    path: Path,
    original: nn.Module,
    probe: np.ndarray | None,
    in_order: bool = True,
) -> None:
    """Nothing is written unless the export agrees with the `original` on the `probe` picture."""
    buffer, inputs = io.BytesIO(), network_inputs(np.zeros((1, 3, info.size, info.size), np.float32), info.proposals)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer's, which the check below answers
        torch.onnx.export(
            traced,
            tuple(map(torch.from_numpy, inputs)),
            buffer,  # type: ignore[arg-type]
            input_names=["images", "proposals"][: len(inputs)],
            output_names=["output0"],
            dynamic_axes=open_axes,
            opset_version=17,
            dynamo=False,  # a thirtieth of the time, and it keeps the names that the quick form needs
        )
    graph = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(graph, info.to_metadata())
    with replacing(path) as scratch:
        scratch.write_bytes(graph.SerializeToString())
        check_agreement(original, scratch, DemoScene().at(0)[0] if probe is None else probe, in_order)


def check_agreement(model: nn.Module, path: Path, probe: np.ndarray, in_order: bool = True) -> None:
    exported = OnnxNetwork(path, cpu_only=True)  # an accelerator's own rounding is no fault of the export
    info = exported.info
    blob = Letterbox.fit((probe.shape[1], probe.shape[0]), (info.size, info.size), info.stride).blob(probe)
    expected, actual = TorchNetwork(model, info)(blob), exported(blob)
    if info.output_as_rows:  # rows with near-equal scores come in any order, and may differ at the list's end
        agrees = np.allclose(np.sort(expected[:, 4]), np.sort(actual[:, 4]), atol=SCORE_TOLERANCE)
        agrees &= _most_have_a_twin(expected.T, actual.T)
    elif not in_order:  # near ties between proposals can change which are kept
        agrees = _most_have_a_twin(expected, actual)
    else:
        agrees = np.allclose(expected[4:], actual[4:], atol=SCORE_TOLERANCE)
        agrees &= np.allclose(expected[:4], actual[:4], atol=EDGE_TOLERANCE)
    if not agrees:
        raise UserError("the ONNX export gives other results than the checkpoint, so it was not kept")


def _most_have_a_twin(expected: np.ndarray, actual: np.ndarray) -> bool:
    """Each has a column for a box: four edges or sizes, and then its scores or class."""
    gaps = np.abs(expected[:, :, None] - actual[:, None])
    twins = (gaps[:4].max(axis=0) <= EDGE_TOLERANCE) & (gaps[4:].max(axis=0) <= SCORE_TOLERANCE)
    return bool(twins.any(axis=1).mean() > 0.5)
