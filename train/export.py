"""Exporting a checkpoint to ONNX, and checking that the two agree. `python -m train.export IN.pt OUT.onnx`."""

import argparse
import copy
import io
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from ultralytics.nn.modules import C2f
from ultralytics.nn.tasks import DetectionModel

from teachcam.errors import UserError, run_command
from teachcam.files import replacing
from teachcam.letterbox import Letterbox
from teachcam.model_info import ModelInfo
from teachcam.onnx_network import OnnxNetwork
from teachcam.render.scenes import DemoScene
from train.checkpoint import load_checkpoint
from train.export_head import ExportHead
from train.network import is_nano
from train.torch_network import TorchNetwork

SCORE_TOLERANCE = 0.005
EDGE_TOLERANCE = 0.5  # pixels


def export(model: DetectionModel, info: ModelInfo, path: Path, probe: np.ndarray | None = None) -> None:
    """Nothing is written unless the export agrees with the model on the `probe` picture."""
    fused = copy.deepcopy(model).cpu().eval().to(memory_format=torch.contiguous_format).fuse(verbose=False)
    vars(fused.model[-1]).update(export=True, dynamic=True, format="onnx")
    if is_nano(fused):
        fused.model[-1] = ExportHead(fused.model[-1])
    for module in fused.modules():
        if isinstance(module, C2f):
            module.forward = module.forward_split
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer's, which the check below answers
        torch.onnx.export(
            fused,
            (torch.zeros(1, 3, info.size, info.size),),
            buffer,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=["output0"],
            # Ultralytics skips the padding only for a model whose batch size is open too.
            dynamic_axes={"images": {0: "batch", 2: "height", 3: "width"}, "output0": {0: "batch", 2: "anchors"}},
            opset_version=17,
            dynamo=False,  # a tenth of the time
        )
    graph = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(graph, info.to_metadata())
    with replacing(path) as scratch:
        scratch.write_bytes(graph.SerializeToString())
        check_agreement(model, scratch, DemoScene().at(0)[0] if probe is None else probe)


def restamp(path: Path, info: ModelInfo) -> None:
    """Store a threshold and scores, which are only known once the export has been run."""
    graph = onnx.load_from_string(path.read_bytes())
    onnx.helper.set_model_props(graph, info.to_metadata())
    with replacing(path) as scratch:
        scratch.write_bytes(graph.SerializeToString())


def check_agreement(model: DetectionModel, path: Path, probe: np.ndarray) -> None:
    exported = OnnxNetwork(path)
    info = exported.info
    blob = Letterbox.fit((probe.shape[1], probe.shape[0]), (info.size, info.size), info.stride).blob(probe)
    expected, actual = TorchNetwork(model, info)(blob), exported(blob)
    if info.output_as_rows:  # rows with near-equal scores come in any order
        agrees = np.allclose(np.sort(expected[:, 4]), np.sort(actual[:, 4]), atol=SCORE_TOLERANCE)
    else:
        agrees = np.allclose(expected[4:], actual[4:], atol=SCORE_TOLERANCE)
        agrees &= np.allclose(expected[:4], actual[:4], atol=EDGE_TOLERANCE)
    if not agrees:
        raise UserError("the ONNX export gives other results than the checkpoint, so it was not kept")


def main() -> None:
    parser = argparse.ArgumentParser(description="Export a checkpoint to ONNX.")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("onnx", type=Path)
    arguments = parser.parse_args()
    export(*load_checkpoint(arguments.checkpoint), arguments.onnx)


if __name__ == "__main__":
    sys.exit(run_command(main))
