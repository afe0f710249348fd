"""Exporting a checkpoint to ONNX, and checking that the two agree."""

import copy
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn
from ultralytics.nn.modules import C2f
from ultralytics.nn.tasks import DetectionModel

from teachcam.errors import UserError
from teachcam.inference.letterbox import Letterbox
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.synthesis.cube.scenes import DemoScene
from teachcam.system.files import replacing
from train.evaluation.torch_network import TorchNetwork
from train.families.nano.export_head import ExportHead
from train.families.nano.network import is_nano

SCORE_TOLERANCE = 0.005
EDGE_TOLERANCE = 0.5  # pixels


def export(model: DetectionModel, info: ModelInfo, path: Path, probe: np.ndarray | None = None) -> None:
    fused = copy.deepcopy(model).cpu().eval().to(memory_format=torch.contiguous_format).fuse(verbose=False)
    vars(fused.model[-1]).update(export=True, dynamic=True, format="onnx")
    if is_nano(fused):
        fused.model[-1] = ExportHead(fused.model[-1])
    for module in fused.modules():
        if isinstance(module, C2f):
            module.forward = module.forward_split
    # Ultralytics skips the padding only for a model whose batch size is open too.
    open_axes = {"images": {0: "batch", 2: "height", 3: "width"}, "output0": {0: "batch", 2: "anchors"}}
    write_onnx(fused, open_axes, info, path, model, probe)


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
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer's, which the check below answers
        torch.onnx.export(
            traced,
            (torch.zeros(1, 3, info.size, info.size),),
            buffer,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=["output0"],
            dynamic_axes=open_axes,
            opset_version=17,
            dynamo=False,  # a tenth of the time
        )
    graph = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(graph, info.to_metadata())
    with replacing(path) as scratch:
        scratch.write_bytes(graph.SerializeToString())
        check_agreement(original, scratch, DemoScene().at(0)[0] if probe is None else probe, in_order)


def restamp(path: Path, info: ModelInfo) -> None:
    """Store a threshold and scores, which are only known once the export has been run."""
    graph = onnx.load_from_string(path.read_bytes())
    onnx.helper.set_model_props(graph, info.to_metadata())
    with replacing(path) as scratch:
        scratch.write_bytes(graph.SerializeToString())


def check_agreement(model: nn.Module, path: Path, probe: np.ndarray, in_order: bool = True) -> None:
    exported = OnnxNetwork(path)
    info = exported.info
    blob = Letterbox.fit((probe.shape[1], probe.shape[0]), (info.size, info.size), info.stride).blob(probe)
    expected, actual = TorchNetwork(model, info)(blob), exported(blob)
    if info.output_as_rows:  # rows with near-equal scores come in any order
        agrees = np.allclose(np.sort(expected[:, 4]), np.sort(actual[:, 4]), atol=SCORE_TOLERANCE)
    elif not in_order:  # near ties between proposals can also change which are kept, so most must have a twin
        gaps = np.abs(expected[:, :, None] - actual[:, None])
        twins = (gaps[:4].max(axis=0) <= EDGE_TOLERANCE) & (gaps[4:].max(axis=0) <= SCORE_TOLERANCE)
        agrees = bool(twins.any(axis=1).mean() > 0.5)
    else:
        agrees = np.allclose(expected[4:], actual[4:], atol=SCORE_TOLERANCE)
        agrees &= np.allclose(expected[:4], actual[:4], atol=EDGE_TOLERANCE)
    if not agrees:
        raise UserError("the ONNX export gives other results than the checkpoint, so it was not kept")
