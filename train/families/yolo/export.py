"""Exporting one of Ultralytics' models."""

import copy
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn
from ultralytics.nn.modules import C2f, Detect
from ultralytics.nn.tasks import DetectionModel

from teachcam.inference.model_info import ModelInfo
from train.export.onnx_file import write_onnx


def export_yolo(
    model: DetectionModel,
    info: ModelInfo,
    path: Path,
    probe: np.ndarray | None,
    head: Callable[[Detect], nn.Module] | None = None,
) -> None:
    """`head` makes a stand-in for the last layer, which gives the same output sooner."""
    fused = copy.deepcopy(model).cpu().eval().to(memory_format=torch.contiguous_format).fuse(verbose=False)
    vars(fused.model[-1]).update(export=True, dynamic=True, format="onnx")
    if head:
        fused.model[-1] = head(fused.model[-1])
    for module in fused.modules():
        if isinstance(module, C2f):
            module.forward = module.forward_split
    # Ultralytics skips the padding only for a model whose batch size is open too.
    open_axes = {"images": {0: "batch", 2: "height", 3: "width"}, "output0": {0: "batch", 2: "anchors"}}
    write_onnx(fused, open_axes, info, path, model, probe)
