"""`teachcam export`, with plain Ultralytics as the reader that users will have."""

import sys
from pathlib import Path

import numpy as np
import pytest

from teachcam import UserError
from teachcam.inference.onnx_network import OnnxNetwork
from tests.needs import require
from tests.support import cube_frames
from train import deploy
from train.export.runtimes import FORMATS


@pytest.mark.parametrize("name", FORMATS)
def test_ultralytics_finds_our_box_with_each_export(name, exact_detector, monkeypatch):
    from ultralytics import YOLO

    monkeypatch.setitem(sys.modules, "openvino_telemetry", None)
    if name != "onnx":
        require(name)
    deploy.main(["bundled", "--format", name, "--out", "für pi", "--size", "416x256"])
    (export,) = Path("für pi").iterdir()
    (result,) = YOLO(export, task="detect")(picture := cube_frames(1)[0], conf=exact_detector.conf)
    np.testing.assert_allclose(result.boxes.xyxy, exact_detector(picture).xyxy, atol=3)  # it may choose 16 bits
    assert result.names == {0: "Rubix Cube"}
    with pytest.raises(UserError, match="never overwritten"):
        deploy.main(["bundled", "--format", name, "--out", "für pi"])


def test_a_fixed_onnx_file_is_still_one_of_our_models(detector):
    deploy.main(["bundled", "--format", "onnx", "--out", "."])
    network = OnnxNetwork(Path("cubes.onnx"))
    assert network.fixed_size == (416, 416) and network.info == detector.info


@pytest.mark.parametrize("spoil", [lambda output: output + 2, lambda output: output * [[1], [1], [1], [1], [0.9]]])
def test_an_export_that_finds_other_boxes_is_not_kept(spoil, monkeypatch):
    def write(request, target):
        run = real.write(request, target)
        return lambda blob: spoil(run(blob))

    monkeypatch.setitem(FORMATS, "onnx", (real := FORMATS["onnx"])._replace(write=write))
    with pytest.raises(UserError, match="other boxes"):
        deploy.main(["bundled", "--format", "onnx", "--out", "out"])
    assert not list(Path("out").iterdir())


def test_a_bad_size_and_a_missing_extra_are_named(monkeypatch):
    with pytest.raises(UserError, match="multiple of 32"):
        deploy.main(["bundled", "--format", "onnx", "--out", "out", "--size", "400x300"])
    monkeypatch.setitem(sys.modules, "openvino", None)
    with pytest.raises(UserError, match='needs the "openvino" extra'):
        deploy.main(["bundled", "--format", "openvino", "--out", "out"])


@pytest.mark.needs("ncnn")
def test_a_stock_yolo_exports_to_ncnn(stock_checkpoint, capsys):
    from train.reexport import reexport

    reexport(stock_checkpoint("yolo11n"), Path("stock.onnx"))
    deploy.main(["stock.onnx", "--format", "ncnn", "--out", "out", "--size", "320"])
    assert "Its 10 best boxes are within" in capsys.readouterr().out
