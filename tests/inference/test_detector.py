import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from teachcam import Detector, UserError
from teachcam.boxes import pairwise_iou
from teachcam.inference.decode import decode
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.opening import open_network
from teachcam.inference.quick_network import QuickNetwork
from teachcam.pictures.letterbox import Letterbox
from teachcam.synthesis.cube.scenes import DemoScene, random_scene
from tests.support import SCENE_SIZES, cube_frames, put


def assert_same_as_ultralytics(path, conf, **options):
    from ultralytics import YOLO

    theirs, ours = YOLO(path, task="detect"), Detector(OnnxNetwork(Path(path)), conf=conf, iou=0.5)
    for seed, size in enumerate(SCENE_SIZES):
        frame = random_scene(np.random.default_rng(seed), *size, cubes=2)[0]
        expected = theirs.predict(frame, conf=conf, iou=0.5, verbose=False, **options)[0].boxes.data.numpy()
        expected = expected[(expected[:, 2:4] > expected[:, :2]).all(axis=1)][:5]
        found = ours(frame)[:5]
        assert len(found) > 0
        np.testing.assert_allclose(found.scores, expected[:, 4], rtol=1e-3)
        np.testing.assert_allclose(found.xyxy, expected[:, :4], atol=1.5)
        np.testing.assert_array_equal(found.class_ids, expected[:, 5])


@pytest.mark.needs("train")
def test_bundled_boxes_are_ultralytics_own_for_the_same_file():
    assert_same_as_ultralytics(BUNDLED_MODEL, 0.1, imgsz=416)


@pytest.mark.parametrize(("name", "options", "as_rows"), [("yolo11n", {}, False), ("yolo26n", {"nms": False}, True)])
@pytest.mark.needs("train")
def test_stock_exports_in_both_layouts(name, options, as_rows, stock_checkpoint):
    from ultralytics import YOLO

    path = YOLO(stock_checkpoint(name)).export(format="onnx", imgsz=320, simplify=False, **options)
    info = Detector(path).info
    assert (info.names, info.output_as_rows) == (("ant", "bee", "cat"), as_rows)
    assert_same_as_ultralytics(path, 1e-4)


@pytest.mark.needs("train")
def test_the_checkpoint_gives_the_same_boxes_as_its_export(exact_detector):
    from ultralytics import YOLO

    frame, checkpoint, detector = cube_frames(1)[0], BUNDLED_MODEL.with_suffix(".pt"), exact_detector
    np.testing.assert_allclose(Detector(checkpoint)(frame).xyxy, detector(frame).xyxy, atol=0.5)
    plain = YOLO(checkpoint).predict(frame, conf=detector.conf, iou=detector.iou, verbose=False)[0]
    np.testing.assert_allclose(plain.boxes.xyxy, detector(frame).xyxy, atol=1.5)


def test_the_bundled_model_runs_in_its_quick_form_which_finds_the_same(detector, exact_detector):
    assert isinstance(open_network(BUNDLED_MODEL, cpu_only=True), QuickNetwork)
    found, expected = (each(cube_frames(1)[0]) for each in (detector, exact_detector))
    assert pairwise_iou(found.xyxy, expected.xyxy).item() > 0.9 and abs(found.scores - expected.scores).item() < 0.05


def test_it_finds_the_demo_cube_and_nothing_in_a_blank_frame(detector):
    for seconds in range(10):
        picture, truth = DemoScene().at(seconds)
        assert pairwise_iou(detector(picture).xyxy, truth.xyxy).ravel() == pytest.approx([1], abs=0.2)
    for blank in (np.zeros((720, 1280), np.uint8), np.full((3, 2000, 4), 255, np.uint8)):
        assert len(detector(blank)) == 0
    with pytest.raises(ValueError, match="NoneType"):
        detector(None)


def test_padding_beyond_a_multiple_of_32_is_skipped():
    assert Letterbox.fit((1280, 720), (416, 416)).blob(cube_frames(1)[0]).shape == (1, 3, 256, 416)


def test_suppression_is_class_aware():
    output = np.array([[50, 50, 20, 20, 0.9, 0], [51, 50, 20, 20, 0.8, 0], [50, 50, 20, 20, 0, 0.7]], np.float32).T
    assert decode(output, ("a", "b"), as_rows=False, conf=0.5, iou=0.5).labels == ["a", "b"]


def with_metadata(**changes):
    model = onnx.load(BUNDLED_MODEL)
    metadata = {item.key: item.value for item in model.metadata_props} | changes
    onnx.helper.set_model_props(model, {key: value for key, value in metadata.items() if value})
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"hello", "not an ONNX model"),
        (lambda: BUNDLED_MODEL.read_bytes()[:100_000], "not an ONNX model"),
        (lambda: with_metadata(names=""), "no class names"),
        (lambda: with_metadata(names="__import__('os')"), "not a usable detector"),
        (lambda: with_metadata(names="['a', 'b', 'c']"), "no YOLO layout"),
        (lambda: with_metadata(task="segment"), "segment model"),
        (lambda: with_metadata(teachcam=json.dumps({"format_version": 99})), "newer teachcam"),
    ],
)
def test_a_file_that_is_no_model(content, cause, tmp_path):
    with pytest.raises(UserError, match=f"bad.onnx.*{cause}"):
        Detector(put(tmp_path / "bad.onnx", content()))


class _Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.mark.needs("train")
def test_a_checkpoint_cannot_run_code(tmp_path):
    import torch

    from train.export.checkpoint import load_checkpoint

    torch.save({"model": _Trap()}, tmp_path / "trap.pt")
    with pytest.raises(UserError, match=r"trap\.pt.*export it to ONNX") as refusal:
        load_checkpoint(tmp_path / "trap.pt")
    assert not Path("sprung").exists() and "checkpoint.pt" not in str(refusal.value)


def test_the_library_imports_neither_torch_nor_qt():
    code = "import sys, teachcam; teachcam.Detector(); print({'torch', 'PySide6'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
