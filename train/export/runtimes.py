"""The formats of `teachcam export`. Each writer returns the export as its own runtime runs it, for checking."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from teachcam.errors import UserError
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.onnx_network import OnnxNetwork
from train.export.same_boxes import Run


class Request(NamedTuple):
    model: Path  # as the user named it
    onnx: Path
    info: ModelInfo
    size: tuple[int, int]  # width and height

    @property
    def shape(self) -> list[int]:
        return [1, 3, self.size[1], self.size[0]]


def write_fixed_onnx(request: Request, target: Path) -> Run:
    import onnx
    from onnxruntime.tools.onnx_model_utils import fix_output_shapes, make_input_shape_fixed

    graph = onnx.load_from_string(request.onnx.read_bytes())
    make_input_shape_fixed(graph.graph, graph.graph.input[0].name, request.shape)
    fix_output_shapes(graph)
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    arguments = {"dynamic": False, "nms": request.info.output_as_rows}
    onnx.helper.set_model_props(graph, metadata | {"imgsz": repr(request.shape[2:]), "args": repr(arguments)})
    target.write_bytes(graph.SerializeToString())
    return OnnxNetwork(target, cpu_only=True)


def write_openvino(request: Request, target: Path) -> Run:
    """OpenVINO reads ONNX itself, so this serves every family, and needs neither torch nor the checkpoint."""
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
    checkpoint = request.model.with_suffix(".pt")
    if not checkpoint.is_file():
        raise UserError(f"NCNN is made from the checkpoint, {checkpoint.name}, which a run keeps beside its .onnx file")
    import ncnn
    from ultralytics.engine.exporter import Exporter

    from train.export.checkpoint import read_checkpoint

    model, _ = read_checkpoint(checkpoint)
    if isinstance(model, dict) or request.info.output_as_rows:
        raise UserError("NCNN takes only a YOLO that leaves suppression to its user; try openvino or onnx")
    model.pt_path, model.task = "converted.0.pt", "detect"  # which names its folder, unlike any target
    with chdir(target.parent), _without_standard_error():  # its converter deletes debug.bin and the like where it runs
        folder = Path(Exporter(overrides={"format": "ncnn", "imgsz": request.shape[2:], "device": "cpu"})(model=model))
        network = ncnn.Net()
        network.opt.use_fp16_storage = network.opt.use_fp16_arithmetic = network.opt.use_fp16_packed = False
        network.opt.use_bf16_storage = network.opt.use_vulkan_compute = False
        if network.load_param(str(folder / "model.ncnn.param")) or network.load_model(str(folder / "model.ncnn.bin")):
            raise UserError("NCNN lacks one of its layers")
        target.mkdir()
        for name in ("model.ncnn.param", "model.ncnn.bin"):
            (folder / name).replace(target / name)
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


@contextmanager
def _without_standard_error() -> Iterator[None]:
    """The converter is a child process, which prints a page of its settings."""
    original = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


class Format(NamedTuple):
    title: str
    ending: str  # Ultralytics tells the format by it
    modules: tuple[str, ...]  # which the extra of the format's name supplies
    write: Callable[[Request, Path], Run]


FORMATS = {
    "ncnn": Format("NCNN", "_ncnn_model", ("ultralytics", "ncnn", "pnnx"), write_ncnn),
    "openvino": Format("OpenVINO", "_openvino_model", ("openvino",), write_openvino),
    "onnx": Format("fixed-size ONNX", ".onnx", ("onnx",), write_fixed_onnx),
}
