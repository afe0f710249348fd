"""The ONNX files of the general finder and of the second look."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import compose, helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import nms
from transformers import Dinov2Model

from teachcam.inference.quick_network import anchors
from teachcam.inference.shipped import LOOK_SIDE
from teachcam.synthesis.views import Views
from teachcam.system.files import scratch_folder
from train.export.checkpoint import load_checkpoint
from train.export.quick.graph import quick_form
from train.families.nano.export_head import ExportHead
from train.families.nano.network import BOX_BINS, FEATURE_LAYERS
from train.families.yolo.export import export_yolo
from train.recipes.general.teachers import DINO
from train.recipes.imagenet import IMAGENET_MEAN, IMAGENET_SPREAD

SORTED_CELLS, PROPOSALS = 200, 24  # 100 proposals would hold only 3% more of the objects
SMALLEST_SIDE = 8  # pixels
DISTINCT_IOU, VOTING_IOU = 0.6, 0.7
LOOK_LAYERS = (3, 6, 9)  # the last three of the twelve add a third to the time, and under a point to what is found
BELL_WIDTH = 0.72  # the patches in the middle of a crop count most


class Proposing(nn.Module):
    """From the quick form's cells and maps to the best boxes, and the features in each."""

    def forward(self, anchors: Tensor, content: Tensor, asked: Tensor, cells: Tensor, *maps_and_steps: Tensor) -> tuple:
        """Edges are rows and boxes are columns, as ONNX Runtime is slow on short last axes."""
        logits, chosen = cells[:, -1].topk(SORTED_CELLS)
        bins = cells.index_select(0, chosen).T[:-1].reshape(4, BOX_BINS, -1)
        weights, places = (bins - bins.amax(dim=1, keepdim=True)).exp(), anchors.index_select(0, chosen).T
        distances = torch.arange(float(BOX_BINS)) @ weights / weights.sum(dim=1)
        edges = torch.cat([places[:2] - distances[:2], places[:2] + distances[2:]]) * places[2]
        edges = edges.maximum(content[:2].repeat(2)[:, None]).minimum(content[2:].repeat(2)[:, None])
        sizes = edges[2:] - edges[:2]
        large = (sizes[0].minimum(sizes[1]) >= SMALLEST_SIDE).nonzero()[:, 0]
        kept = large[nms(edges.T[large], logits[large].sigmoid(), DISTINCT_IOU)[:PROPOSALS]]
        best, areas = edges[:, kept, None], sizes[0] * sizes[1]
        shared = (best[2:].minimum(edges[2:, None]) - best[:2].maximum(edges[:2, None])).relu()
        shared = shared[0] * shared[1]
        votes = (shared > VOTING_IOU * (areas[kept, None] + areas - shared)) * logits.exp()
        xyxy = torch.cat([votes @ edges.T / votes.sum(dim=1, keepdim=True), asked])
        covers, means = {}, []
        for planes, steps, stride in zip(
            maps_and_steps[::2], maps_and_steps[1::2], FEATURE_LAYERS.values(), strict=True
        ):
            if stride not in covers:
                down, across = (_cover(xyxy[:, i::2] / stride, planes.shape[2 - i]) for i in (1, 0))
                covers[stride] = (down[:, :, None] @ across[:, None]).flatten(1)
            means.append(functional.normalize(covers[stride] @ planes.flatten(0, 2) * steps))
        return xyxy, logits[kept], torch.cat(means, dim=1)


def _cover(spans: Tensor, cells: int) -> Tensor:
    """How much of each cell lies in each span."""
    starts = torch.arange(cells).float()
    return (spans[:, 1:] - starts).clamp(0, 1) - (spans[:, :1] - starts).clamp(0, 1)


class Describing(nn.Module):
    """From a BGR crop to DINOv2's class token and mean patch at each of LOOK_LAYERS, each of unit length."""

    def __init__(self) -> None:
        super().__init__()
        self.dino = Dinov2Model.from_pretrained(DINO, attn_implementation="eager").eval()
        side, width = LOOK_SIDE // self.dino.config.patch_size, self.dino.config.hidden_size
        tokens = torch.zeros(1, 1 + side * side, width)
        self._places = self.dino.embeddings.interpolate_pos_encoding(tokens, LOOK_SIDE, LOOK_SIDE).detach()
        bell = (-(torch.linspace(-1, 1, side) ** 2) / BELL_WIDTH).exp()
        self._pooling = torch.block_diag(torch.ones(1, 1), torch.outer(bell, bell).reshape(1, -1))

    def forward(self, crop: Tensor) -> Tensor:
        pixels = (crop.float().flip(2) - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_SPREAD)
        embeddings, pooled = self.dino.embeddings, []
        patches = embeddings.patch_embeddings(pixels.permute(2, 0, 1)[None])
        tokens = torch.cat([embeddings.cls_token, patches], dim=1) + self._places
        for number, layer in enumerate(self.dino.encoder.layer[: LOOK_LAYERS[-1]], 1):
            tokens = layer(tokens)
            if number in LOOK_LAYERS:
                pooled.append(self._pooling @ self.dino.layernorm(tokens)[0])
        return functional.normalize(torch.cat(pooled)).reshape(1, -1)


def general_finder(checkpoint: Path, views: Views) -> onnx.ModelProto:
    """The `views` set the ranges of its bytes."""
    with scratch_folder() as scratch:
        export_yolo(*load_checkpoint(checkpoint), floats := scratch / "floats.onnx", None, ExportHead)
        body = onnx.load_from_string(quick_form(floats, views, list(FEATURE_LAYERS)))
    side, places = 256, torch.from_numpy(anchors(256, 256))
    maps: dict[str, Tensor] = {}
    for (layer, stride), steps in zip(FEATURE_LAYERS.items(), body.graph.output[2::2], strict=True):
        width = steps.type.tensor_type.shape.dim[0].dim_value
        maps |= {
            f"map{layer}": torch.rand(1, side // stride, side // stride, width),
            f"steps{layer}": torch.ones(width),
        }
    whole = torch.tensor([0.0, 0, side, side])
    inputs = {
        "anchors": places,
        "content": whole,
        "asked": whole[None],
        "cells": torch.rand(len(places), 4 * BOX_BINS + 1),
    }
    open_axes = {"anchors": [0], "asked": [0], "cells": [0], "xyxy": [0], "logits": [0], "features": [0]}
    open_axes |= {f"map{layer}": [1, 2] for layer in FEATURE_LAYERS}
    tail = _traced(Proposing(), inputs | maps, ["xyxy", "logits", "features"], open_axes, 17)
    joints = list(zip((output.name for output in body.graph.output), ["cells", *maps], strict=True))
    tail.ir_version = body.ir_version
    return compose.merge_models(body, tail, joints)


def second_look() -> onnx.ModelProto:
    crop = torch.zeros(LOOK_SIDE, LOOK_SIDE, 3, dtype=torch.uint8)
    floats = _traced(Describing(), {"crop": crop}, ["description"], {}, 20)  # which has Gelu as one operator
    with scratch_folder() as scratch:
        # Seven bits a weight, as AVX2 adds two products in 16 bits.
        options = {"weight_type": QuantType.QInt8, "per_channel": True, "reduce_range": True}
        quantize_dynamic(floats, path := scratch / "bytes.onnx", ["MatMul"], **options)
        return onnx.load(path)


def _traced(
    module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], open_axes: dict[str, list[int]], opset: int
) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=open_axes,
            opset_version=opset,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def project_last_output(model: onnx.ModelProto, mean: np.ndarray, axes: np.ndarray) -> None:
    """`axes` are halves, to keep the file small."""
    graph = model.graph
    graph.initializer.extend([numpy_helper.from_array(mean, "mean"), numpy_helper.from_array(axes, "axes")])
    graph.node.extend(
        [
            helper.make_node("Sub", [graph.output.pop().name, "mean"], ["centred"]),
            helper.make_node("Cast", ["axes"], ["float_axes"], to=onnx.TensorProto.FLOAT),
            helper.make_node("MatMul", ["centred", "float_axes"], ["projected"]),
        ]
    )
    graph.output.append(helper.make_tensor_value_info("projected", onnx.TensorProto.FLOAT, [None, axes.shape[1]]))
