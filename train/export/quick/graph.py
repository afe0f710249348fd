"""Rewriting our network's ONNX graph to compute in bytes.

ONNX Runtime's quantiser gives a whole tensor one step, which drowns MobileNet's faint channels. Here each channel has
its own, folded into the weights on either side, so that the operators themselves see steps of 1.
"""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper
from threadpoolctl import threadpool_limits

from teachcam.runs.schedule import Schedule
from teachcam.synthesis.views import Views
from train.export.quick.rounding import Rounded, calibrate, rounded

MICROSOFT = "com.microsoft"  # its operators take channels last
SIGNED_ZERO = 128
PACKED = 4  # pixels, taken as one of 12 channels: the fast kernels need a multiple of four
# A channel's range goes only part of the way from its tensor's to its own, as other pictures will wake the quiet ones.
OWN_RANGE_POWER, QUIETEST, HEADROOM = 0.55, 0.05, 1.1
CALIBRATION_BATCHES = 20  # of three views


class Bytes(NamedTuple):
    """A tensor whose real values are (byte - zero) × steps."""

    name: str
    steps: np.ndarray
    zero: int


def quick_form(model: Path, views: Views, feature_layers: Sequence[int] = ()) -> bytes:
    """The training `views` set its ranges. Each of the `feature_layers` adds two outputs: its map, and its steps."""
    pictures = [picture for _ in range(CALIBRATION_BATCHES) for picture, _ in views.batch(3, Schedule())]
    with threadpool_limits(1, "blas"):  # on a busy machine, its threads wait for each other for minutes
        rewriter = _Rewriter(onnx.load_from_string(model.read_bytes()), pictures)
        return rewriter.rewritten(feature_layers).SerializeToString()


class _Rewriter:
    def __init__(self, model: onnx.ModelProto, pictures: Sequence[np.ndarray]) -> None:
        graph = model.graph
        self._weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._weights |= {
            node.output[0]: self._weights[node.input[0]]
            for node in graph.node
            if node.op_type == "Identity" and node.input[0] in self._weights
        }
        convs = [node for node in graph.node if node.op_type == "Conv"]
        self._heads = [[node for node in convs if kind in node.name] for kind in ("box_layers", "class_layers")]
        before_head = itertools.takewhile(lambda node: node not in self._heads[1], graph.node)
        self._body = [node for node in before_head if node.op_type not in ("Constant", "Identity")]
        self._rectified = {node.input[0]: node.output[0] for node in self._body if node.op_type == "Relu"}
        sides: dict[str, set[int]] = {node.output[0]: set() for node in self._body}
        for node in convs:
            sides.setdefault(node.input[0], set()).add(self._weights[node.input[1]].shape[-1])
        self._seen = calibrate(model, {name: sides[name] for name in sides if name not in self._rectified}, pictures)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._made: dict[str, Bytes] = {}

    def rewritten(self, feature_layers: Sequence[int]) -> onnx.ModelProto:
        self._stem(self._body[0])
        rewrite = {"Conv": self._conv, "Add": self._add, "Resize": self._upsample, "Concat": self._concat}
        for node in self._body[1:]:
            if node.op_type != "Relu":
                rewrite[node.op_type](node)
        cells = self._emit("Concat", *map(self._head, *self._heads), axis=0)
        pixels = helper.make_tensor_value_info("pixels", onnx.TensorProto.UINT8, ["height", "width", 3])
        outputs = [helper.make_tensor_value_info(cells, onnx.TensorProto.FLOAT, ["cells", "logits"])]
        outputs += itertools.chain(*map(self._feature_map, feature_layers))
        graph = helper.make_graph(self._nodes, "quick", [pixels], outputs, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _feature_map(self, layer: int) -> list[onnx.ValueInfoProto]:
        *_, last = (node for node in self._body if node.name.startswith(f"/model.{layer}/"))
        source = self._made[last.output[0]]
        floats = self._emit("DequantizeLinear", source.name, np.float32(1), np.uint8(source.zero))
        steps = self._emit("Identity", np.float32(source.steps))
        shapes: dict[str, list] = {floats: [1, None, None, len(source.steps)], steps: [len(source.steps)]}
        return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in shapes.items()]

    def _emit(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a tensor's name, or else a constant."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self._constants)}"))
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        self._nodes.append(helper.make_node(operator, names, [f"t{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]

    def _planned(self, tensor: str) -> Bytes:
        """Tensors that are added must have their steps in proportion, so all that are summed together share a shape."""
        summed, sums = {tensor}, [node for node in self._body if node.op_type == "Add"]
        for node in sums + sums[::-1]:
            if summed & {*node.input, *node.output}:
                summed |= {*node.input, *node.output}
        largest = np.max([self._seen.largest[name] for name in summed], axis=0)
        shape = np.maximum(largest / max(largest.max(), 1e-6), QUIETEST) ** OWN_RANGE_POWER
        zero = 0 if tensor in self._rectified.values() else SIGNED_ZERO
        ranges = HEADROOM * shape * max((self._seen.largest[tensor] / shape).max(), 1e-6)
        return Bytes(tensor, ranges / (255 - zero), zero)

    def _rounded(self, conv: onnx.NodeProto) -> Rounded:
        source, kernel, bias = conv.input[0], *(self._weights[name] for name in conv.input[1:])
        return rounded(kernel, bias, self._seen.patches[source, kernel.shape[-1]], self._made[source].steps)

    def _convolve(self, source: Bytes, weights: Rounded, result: Bytes, **attributes: Any) -> str:
        return self._emit(
            "QLinearConv",
            *(source.name, np.float32(1), np.uint8(source.zero)),
            *(weights.kernel, np.float32(weights.units / result.steps), np.int8(0)),
            *(np.float32(1), np.uint8(result.zero)),  # a zero of 0 is the ReLU
            np.rint(weights.bias / weights.units).astype(np.int32),
            channels_last=1,
            domain=MICROSOFT,
            **attributes,
        )

    def _stem(self, node: onnx.NodeProto) -> None:
        """A 3×3 kernel of stride 2 on RGB, as one on packs of BGR pixels that gives two outputs for each."""
        packs = self._emit("Reshape", self._emit("Unsqueeze", "pixels", [0]), [0, 0, -1, 3 * PACKED])
        source = self._made[node.input[0]] = Bytes(packs, np.full(3, 1 / 255), 0)
        (kernel, units, bias), result = self._rounded(node), self._planned(self._rectified[node.output[0]])
        width = len(kernel)
        wide = np.zeros((2, width, 3, 2 * PACKED, 3), np.int8)  # output, its channel, row, column, colour
        for output, first in enumerate((PACKED - 1, PACKED + 1)):
            wide[output, :, :, first : first + 3] = kernel[:, ::-1].transpose(0, 2, 3, 1)
        packed = wide.reshape(2 * width, 3, 2, 3 * PACKED).transpose(0, 3, 1, 2)
        weights = Rounded(packed, np.tile(units, 2), np.tile(bias, 2))
        pair = result._replace(steps=np.tile(result.steps, 2))
        pairs = self._convolve(source, weights, pair, strides=[2, 1], pads=[1, 1, 1, 0])
        self._made[result.name] = result._replace(name=self._emit("Reshape", pairs, [0, 0, -1, width]))

    def _conv(self, node: onnx.NodeProto) -> None:
        result = self._planned(self._rectified.get(node.output[0], node.output[0]))
        attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        name = self._convolve(self._made[node.input[0]], self._rounded(node), result, **attributes)
        self._made[result.name] = result._replace(name=name)

    def _add(self, node: onnx.NodeProto) -> None:
        result = self._planned(node.output[0])
        terms = [
            (term.name, np.float32(term.steps[0] / result.steps[0]), np.uint8(term.zero))
            for term in (self._made[name] for name in node.input)
        ]
        name = self._emit("QLinearAdd", *terms[0], *terms[1], np.float32(1), np.uint8(result.zero), domain=MICROSOFT)
        self._made[result.name] = result._replace(name=name)

    def _upsample(self, node: onnx.NodeProto) -> None:
        """Copying whole cells is several times faster than Resize on bytes."""
        source = self._made[node.input[0]]
        channels = len(source.steps)
        wider = self._emit("Reshape", self._emit("Concat", source.name, source.name, axis=3), [0, 0, -1, channels])
        rows = self._emit("Reshape", self._emit("Concat", wider, wider, axis=2), [-1])
        shape = self._emit("Mul", self._emit("Shape", source.name), [1, 2, 2, 1])
        self._made[node.output[0]] = source._replace(name=self._emit("Reshape", rows, shape))

    def _concat(self, node: onnx.NodeProto) -> None:
        parts = [self._made[name] for name in node.input]
        zero = max(part.zero for part in parts)
        shrinks = [(255 - zero) / (255 - part.zero) for part in parts]
        inputs: list[Any] = []
        for part, shrink in zip(parts, shrinks, strict=True):
            inputs += part.name, np.float32(shrink), np.uint8(part.zero)
        name = self._emit("QLinearConcat", np.float32(1), np.uint8(zero), *inputs, axis=3, domain=MICROSOFT)
        steps = np.concatenate([part.steps / shrink for part, shrink in zip(parts, shrinks, strict=True)])
        self._made[node.output[0]] = Bytes(name, steps, zero)

    def _head(self, boxes: onnx.NodeProto, classes: onnx.NodeProto) -> str:
        """A row of float logits for each cell, as bytes would give scores only a few dozen values."""
        source = self._made[boxes.input[0]]
        whole, units, bias = map(np.concatenate, zip(self._rounded(boxes), self._rounded(classes), strict=True))
        cells = self._emit("Reshape", source.name, [-1, len(source.steps)])
        factors = np.float32(1), np.float32(units), np.uint8(source.zero), np.int8(0), np.float32(bias)
        return self._emit("MatMulIntegerToFloat", cells, whole[..., 0, 0].T, *factors, domain=MICROSOFT)
