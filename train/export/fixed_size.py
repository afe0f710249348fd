"""An ONNX model with its input's size fixed."""

import numpy as np
import onnx
import onnxruntime
from onnx.utils import Extractor
from onnxruntime.tools.onnx_model_utils import make_input_shape_fixed

from teachcam.inference.quick_network import QUICK_KEY


def with_fixed_size(content: bytes, shape: list[int], as_rows: bool) -> bytes:
    model = onnx.load_from_string(content)
    graph = model.graph
    metadata = {entry.key: entry.value for entry in model.metadata_props if entry.key != QUICK_KEY}
    make_input_shape_fixed(graph, graph.input[0].name, shape)
    # Our head finds its anchors by counting. At one size they are constants, and NCNN's converter cannot count.
    counters = [node for node in graph.node if node.op_type == "CumSum"]
    output, *counts = _values(model, [graph.output[0].name, *(node.output[0] for node in counters)], shape)
    for node, count in zip(counters, counts, strict=True):
        graph.initializer.append(onnx.numpy_helper.from_array(count, node.output[0]))
        graph.node.remove(node)
    if not as_rows:  # whose number may depend on the picture
        for side, length in zip(graph.output[0].type.tensor_type.shape.dim, output.shape, strict=False):
            side.dim_value = length
    fixed = Extractor(model).extract_model([graph.input[0].name], [graph.output[0].name])  # less what is now unused
    arguments = {"dynamic": False, "nms": as_rows}
    onnx.helper.set_model_props(fixed, metadata | {"imgsz": repr(shape[2:]), "args": repr(arguments)})
    return fixed.SerializeToString()


def _values(model: onnx.ModelProto, names: list[str], shape: list[int]) -> list[np.ndarray]:
    """For a black picture."""
    opened, picture = onnx.ModelProto(), model.graph.input[0]
    opened.CopyFrom(model)
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names[1:])
    session = onnxruntime.InferenceSession(opened.SerializeToString(), providers=["CPUExecutionProvider"])
    black = np.zeros(shape, onnx.helper.tensor_dtype_to_np_dtype(picture.type.tensor_type.elem_type))
    return [np.asarray(value) for value in session.run(names, {picture.name: black})]
