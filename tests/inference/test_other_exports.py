"""Stand-ins for other people's exports. Each gives one fixed output, whatever it sees."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from teachcam import Detector, UserError

PICTURE = np.zeros((128, 128, 3), np.uint8)
IN_FRACTIONS = [0.625, 0.546875, 0.3125, 0.234375]


def model(rows, count, *, classes=1, columns=False, takes=(1, 3, 128, 128), **metadata):
    output = np.zeros((takes[0], count, len(rows[0])), np.float32)
    output[:, 7 : 7 + len(rows)] = rows
    output = output.transpose(0, 2, 1) if columns else output
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["output0"], value=numpy_helper.from_array(output))],
        "fixed",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, takes)],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, output.shape)],
    )
    proto = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 12)])
    helper.set_model_props(proto, {"names": repr(dict(enumerate(["cube", "mug", "pen"][:classes]))), **metadata})
    onnx.save(proto, "model.onnx")
    return Path("model.onnx")


@pytest.mark.parametrize(
    ("rows", "count", "options", "label"),
    [
        ([[80, 70, 40, 30, 0.9, 1], [81, 70, 40, 30, 0.8, 0.999]], 1008, {}, "cube"),
        ([[80, 70, 40, 30, 1, 0.1, 0.9, 0], [20, 20, 9, 9, 0.1, 1, 0, 0]], 1008, {"classes": 3}, "mug"),
        ([[60, 55, 100, 85, 0.9, 0]], 300, {}, "cube"),
        ([[60, 55, 100, 85, 0.9, 1]], 300, {"classes": 2}, "mug"),
        ([[80, 70, 40, 30, 0.9]], 336, {"columns": True, "takes": (2, 3, 128, 128)}, "cube"),
    ],
    ids=["YOLOv5, one class", "YOLOv5", "rows, one class", "rows", "fixed batch"],
)
def test_it_runs_rightly(rows, count, options, label):
    (box,) = Detector(model(rows, count, **options))(PICTURE)
    assert (box.label, box.xyxy, box.score) == (label, (60, 55, 100, 85), pytest.approx(0.9))


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        ([*IN_FRACTIONS, 0.9, 0], {"head": "RTDETRDecoder"}, "RT-DETR"),
        ([*IN_FRACTIONS, 0.9, 0], {}, "RT-DETR"),
        ([*IN_FRACTIONS, 0.9, 0.1, 0], {"classes": 3}, "RT-DETR"),
        ([*IN_FRACTIONS, 0.9], {"columns": True}, "fractions"),
        ([80, 70, 40, 30, 0.9], {"columns": True, "takes": (16, 3, 128, 128)}, "batch of 16"),
        ([80, 70, 40, 30, 0.9], {"columns": True, "takes": (1, 128, 128, 3)}, r"its input is \[1, 128, 128, 3\]"),
    ],
)
def test_it_is_refused_by_name(row, options, cause):
    with pytest.raises(UserError, match=rf"model\.onnx.*{cause}"):
        Detector(model([row], 300, **options))
