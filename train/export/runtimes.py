"""The formats of `teachcam export`, and checking that each finds the boxes that teachcam does.

Each writer returns the export as its own runtime runs it.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from teachcam.errors import UserError
from teachcam.inference.decode import decode
from teachcam.inference.detector import DEFAULT_IOU
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.opening import Network
from teachcam.pictures.letterbox import Letterbox

Run = Callable[[np.ndarray], np.ndarray]  # from an input of one picture to its output
BEST_BOXES = 10  # of each picture, however weak, as the model may know nothing that is in it
MAX_PIXELS = 1.0
MAX_SCORE_SHARE = 0.02


class Gap(NamedTuple):
    boxes: int
    pixels: float
    score: float


def compare(ours: Network, theirs: Run, size: tuple[int, int], pictures: Iterable[np.ndarray]) -> Gap:
    """The largest differences, in the input's pixels. Raises a UserError if one of our boxes has no twin."""
    names, as_rows, gaps = ours.info.names, ours.info.output_as_rows, []
    for picture in pictures:
        blob = Letterbox.fit((picture.shape[1], picture.shape[0]), size, stride=None).blob(picture)
        expected, actual = ours(blob), theirs(blob)
        if actual.ndim != 2 or (not as_rows and actual.shape != expected.shape):
            raise UserError(f"its output has the shape {list(actual.shape)}, and teachcam's {list(expected.shape)}")
        best = decode(expected, names, as_rows=as_rows, conf=0, iou=DEFAULT_IOU)[:BEST_BOXES]
        found = decode(actual, names, as_rows=as_rows, conf=0, iou=1)  # a near tie may suppress either box
        for xyxy, score, class_id in zip(best.xyxy, best.scores, best.class_ids, strict=True):
            pixels, scores = np.abs(found.xyxy - xyxy).max(axis=1), np.abs(found.scores - score)
            is_twin = (
                (found.class_ids == class_id) & (pixels <= MAX_PIXELS) & (scores <= MAX_SCORE_SHARE * score + 1e-6)
            )
            if not is_twin.any():
                raise UserError("it finds other boxes than teachcam does, so it was not kept")
            gaps.append(min(zip(pixels[is_twin], scores[is_twin], strict=True)))
    if not gaps:
        raise UserError("the model gives no box to compare; add --check with a picture of what it finds")
    return Gap(len(gaps), *np.max(gaps, axis=0).tolist())


class Request(NamedTuple):
    onnx: Path
    info: ModelInfo
    size: tuple[int, int]  # width and height

    @property
    def shape(self) -> list[int]:
        return [1, 3, self.size[1], self.size[0]]


def write_fixed_onnx(request: Request, target: Path) -> Run:
    from train.export.fixed_size import with_fixed_size

    target.write_bytes(with_fixed_size(request.onnx.read_bytes(), request.shape, request.info.output_as_rows))
    return OnnxNetwork(target, cpu_only=True)


def write_openvino(request: Request, target: Path) -> Run:
    """OpenVINO reads ONNX itself, where Ultralytics' exporter would need torch and the checkpoint."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # or importing OpenVINO reports to Intel
    import openvino

    core, path = openvino.Core(), target / "model.xml"
    model = core.read_model(request.onnx.read_bytes())
    model.reshape(request.shape)
    target.mkdir()
    openvino.save_model(model, path, compress_to_fp16=False)
    _write_metadata(request, target)
    saved = core.read_model(path.read_bytes(), path.with_suffix(".bin").read_bytes())  # Windows locks a mapped file
    compiled = core.compile_model(saved, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda blob: compiled(blob)[0][0]


def write_ncnn(request: Request, target: Path) -> Run:
    """Through pnnx, as in Ultralytics' exporter. That one needs torch.jit.trace, which newer torch has dropped."""
    import ncnn

    (work := target.with_name("work.d")).mkdir()
    write_fixed_onnx(request, work / "model.onnx")
    command = [_pnnx_program(), "model.onnx", f"inputshape={request.shape}".replace(" ", ""), "fp16=0"]
    if subprocess.run(command, cwd=work, capture_output=True, check=False).returncode:
        raise UserError("its converter, pnnx, cannot read this network; try openvino or onnx")
    network, files = ncnn.Net(), ("model.ncnn.param", "model.ncnn.bin")
    network.opt.use_fp16_storage = network.opt.use_fp16_arithmetic = network.opt.use_fp16_packed = False
    network.opt.use_bf16_storage = network.opt.use_vulkan_compute = False
    with chdir(work):  # on Windows it opens only ASCII paths
        if network.load_param(files[0]) or network.load_model(files[1]):
            raise UserError("NCNN lacks one of this network's layers; try openvino or onnx")
    target.mkdir()
    for name in files:
        (work / name).rename(target / name)
    _write_metadata(request, target)

    def run(blob: np.ndarray) -> np.ndarray:
        with network.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(blob[0]).clone())
            return np.array(extractor.extract("out0")[1])

    return run


def _write_metadata(request: Request, folder: Path) -> None:
    """With which Ultralytics opens the folder."""
    info = request.info
    content = {"task": "detect", "stride": info.stride, "batch": 1, "imgsz": request.shape[2:]}
    content |= {"names": dict(enumerate(info.names)), "end2end": info.output_as_rows, "threshold": info.threshold}
    (folder / "metadata.yaml").write_text(yaml.safe_dump(content, allow_unicode=True, sort_keys=False), "utf-8")


def _pnnx_program() -> str:
    """Found without importing its package, which would import torch."""
    package = find_spec("pnnx")
    if not (package and package.origin and (program := shutil.which("pnnx", path=Path(package.origin).parent))):
        raise UserError("the pnnx package holds no converter for this system")
    return program


class Format(NamedTuple):
    title: str
    ending: str  # Ultralytics tells the format by it
    modules: tuple[str, ...]  # which the extra of the format's name supplies
    write: Callable[[Request, Path], Run]


FORMATS = {
    "ncnn": Format("NCNN", "_ncnn_model", ("ncnn", "pnnx", "onnx"), write_ncnn),
    "openvino": Format("OpenVINO", "_openvino_model", ("openvino",), write_openvino),
    "onnx": Format("fixed-size ONNX", ".onnx", ("onnx",), write_fixed_onnx),
}
