import struct
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from teachcam import UserError
from teachcam.runs.options import RunOptions
from train import finetune
from train.families.yolo.darknet_file import read_layers
from train.families.yolo.v2_tiny import YoloV2Tiny

OLD_HEADER, NEW_HEADER = struct.pack("<4i", 0, 1, 0, 6400), struct.pack("<3iq", 0, 2, 5, 6400)
BACKBONE = [(3, 16), (16, 32), (32, 64), (64, 128), (128, 256), (256, 512), (512, 1024)]


@cache
def layer(inputs, outputs):
    """Biases, scales, means, variances and kernels, which is Darknet's order."""
    rng = np.random.default_rng(inputs + outputs)
    vectors = [rng.uniform(*limits, outputs) for limits in ((-0.3, 0.3), (0.8, 1.6), (-0.2, 0.2), (0.5, 2))]
    kernels = (rng.random((outputs, inputs, 3, 3), np.float32) - 0.5) * (2 / inputs) ** 0.5
    return [values.astype("<f4") for values in (*vectors, kernels)]


def content(header, eighth=None, classes=None):
    shapes = [*BACKBONE, (1024, eighth)] if eighth else BACKBONE
    ninth = bytes(4 * 5 * (5 + classes) * (eighth + 1)) if classes else b""
    return b"".join([header, *(values.tobytes() for shape in shapes for values in layer(*shape)), ninth])


def darknet_forward(maps, shapes):
    for number, (biases, scales, means, variances, kernels) in enumerate((layer(*shape) for shape in shapes), 1):
        patches = np.lib.stride_tricks.sliding_window_view(np.pad(maps, ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1))
        maps = (np.tensordot(patches, kernels, ((2, 3, 4), (1, 2, 3))) - means) / np.sqrt(variances) * scales + biases
        maps = np.maximum(maps, 0.1 * maps)
        if number <= 6:  # a pool's window starts at its own pixel, and ignores what is outside
            starts = [range(0, side, 1 if number == 6 else 2) for side in maps.shape[:2]]
            maps = np.array([[maps[y : y + 2, x : x + 2].max(axis=(0, 1)) for x in starts[1]] for y in starts[0]])
    return maps


@pytest.mark.parametrize(
    ("header", "eighth", "classes", "size"),
    [(OLD_HEADER, 1024, 20, 63_471_556), (NEW_HEADER, 512, 80, 44_948_600)],  # the published files' sizes
    ids=["voc", "coco"],
)
def test_a_base_gives_darknets_features_and_so_does_its_checkpoint(header, eighth, classes, size):
    assert Path("tiny.weights").write_bytes(content(header, eighth, classes)) == size
    started = YoloV2Tiny.start(RunOptions([], arch="yolov2-tiny", base="tiny.weights"), ["cube"])
    reopened = YoloV2Tiny(1)
    reopened.load_state_dict(started.state_dict())
    reopened.eval()
    picture = np.random.default_rng(0).random((64, 96, 3), np.float32)
    with torch.no_grad():
        features = reopened.features(torch.from_numpy(picture).permute(2, 0, 1)[None])[0].permute(1, 2, 0).numpy()
    np.testing.assert_allclose(features, darknet_forward(picture, [*BACKBONE, (1024, eighth)]), atol=2e-3)


@pytest.mark.parametrize(("eighth", "classes"), [(None, None), (512, None), (1024, 1), (512, 3)])
def test_backbones_and_other_classes_are_read(eighth, classes):
    Path("file").write_bytes(content(NEW_HEADER, eighth, classes))
    layers = read_layers(Path("file"))
    assert len(layers) == (8 if eighth else 7)
    assert np.array_equal(layers[-1].kernels, layer(*((1024, eighth) if eighth else BACKBONE[-1]))[-1])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: whole[:-4], "cut off"),
        (lambda whole: whole[:14], "cut off"),
        (lambda whole: whole + b"\0", "not the size of any tiny YOLOv2"),
        (lambda whole: whole + bytes(35_434_956 - len(whole)), "another network"),  # yolov3-tiny.weights
        (lambda whole: whole[:-4] + struct.pack("<f", np.nan), "convolution 7 has impossible values"),
        (lambda whole: b"", "not a file of Darknet's weights"),
        (lambda whole: b"<!DOCTYPE html>" + whole[15:], "not a file of Darknet's weights"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(damage, cause):
    Path("bad.weights").write_bytes(damage(content(NEW_HEADER)))
    with pytest.raises(UserError, match=rf"bad\.weights: .*{cause}"):
        read_layers(Path("bad.weights"))


def test_a_missing_file_is_named():
    with pytest.raises(UserError, match=r"gone\.weights: no such file"):
        read_layers(Path("gone.weights"))


@pytest.mark.parametrize("base", ["yolov2-tiny.weights", "TINY.WEIGHTS", "yolov2-tiny.conv.13"])
def test_darknets_weights_choose_their_family(base, capsys):
    assert finetune.parse(["--base", base]).arch == "yolov2-tiny"
    with pytest.raises(SystemExit):
        finetune.parse(["--base", base, "--arch", "yolov4-tiny"])
    assert "only for --arch yolov2-tiny" in capsys.readouterr().err
