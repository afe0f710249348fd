import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from teachcam import Detector
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.opening import open_network
from teachcam.teaching.publishing import publish

EXPORT = partial(shutil.copy, BUNDLED_MODEL)


def visible_files():
    return [path.name for path in Path("run").iterdir() if not path.name.startswith(".")]


def test_no_model_is_there_before_it_has_its_threshold():
    (model := Path("run", "model.onnx")).parent.mkdir()

    def describe(_):
        assert visible_files() == []  # which is what a kill would leave
        return replace(Detector().info, threshold=0.77)

    publish(model, EXPORT, None, lambda opened: opened(1), describe)
    assert Detector(model).conf == 0.77 and list(model.parent.iterdir()) == [model]


def test_a_failure_leaves_the_earlier_model():
    (model := Path("run", "model.onnx")).parent.mkdir()
    model.write_bytes(b"earlier")
    with pytest.raises(ZeroDivisionError):
        publish(model, EXPORT, None, lambda _: 1 / 0, lambda _: Detector().info)
    assert model.read_bytes() == b"earlier" and list(model.parent.iterdir()) == [model]


def test_a_failure_to_quantise_keeps_the_floats_and_says_so():
    (model := Path("run", "model.onnx")).parent.mkdir()

    def quantise(_):
        raise KeyError("Sigmoid")

    _, network, check = publish(model, EXPORT, quantise, lambda opened: opened(1), lambda _: Detector().info)
    assert isinstance(network, OnnxNetwork) and isinstance(open_network(model), OnnxNetwork)
    assert not check.is_passed and "Sigmoid" in check.text() and "runs in 32 bits" in check.text()
