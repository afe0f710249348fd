"""Reading and writing `.pt` files: Ultralytics' checkpoint format, with our metadata under one more key."""

import copy
import re
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import torch
from ultralytics.nn.tasks import DetectionModel, torch_safe_load

from teachcam.errors import UserError
from teachcam.inference.checkpoint_cache import refuse_yolov5
from teachcam.inference.model_info import METADATA_KEY, ModelInfo
from teachcam.pictures.letterbox import INPUT_SIZE, STRIDE
from teachcam.system.failures import describe
from teachcam.system.files import replacing, scratch_folder

WEIGHTS_KEY = "baseline_weights"
_COPY = "checkpoint.pt"
Weights = dict[str, torch.Tensor]


def info_of(model: DetectionModel) -> ModelInfo:
    stride = max(STRIDE, int(model.stride.max()))
    names = tuple(str(model.names[index]) for index in range(len(model.names)))
    return ModelInfo(names, INPUT_SIZE + -INPUT_SIZE % stride, stride, output_as_rows=bool(model.end2end))


def read_checkpoint(path: Path) -> tuple[DetectionModel | Weights, ModelInfo]:
    refuse_yolov5(path)
    if not zipfile.is_zipfile(path):
        raise UserError(f"{path}: not a PyTorch checkpoint")
    try:
        with scratch_folder() as folder:  # Ultralytics strips apostrophes from paths
            content = torch_safe_load(shutil.copy(path, folder / _COPY), safe_only=True)[0]
        if WEIGHTS_KEY in content:
            return dict(content[WEIGHTS_KEY]), ModelInfo.from_metadata(content[METADATA_KEY])
        model = content.get("ema") or content["model"]
        if type(model) is not DetectionModel:
            raise ValueError(f"it holds a {type(model).__name__}")
        info = info_of(model)
        if METADATA_KEY in content:
            info = replace(ModelInfo.from_metadata(content[METADATA_KEY]), output_as_rows=info.output_as_rows)
    except Exception as error:  # unpickling can raise anything
        reason = describe(error).partition("\n")[0].removeprefix("ERROR ❌️ ").partition(". Use an official")[0]
        reason = re.sub(rf"^.*{re.escape(_COPY)}", "it", reason)  # the user knows nothing of the copy
        raise UserError(
            f"{path}: not an Ultralytics detection checkpoint that is safe to open ({reason}). "
            "If it is a YOLO detector, export it to ONNX with the program that trained it, and run that file."
        ) from None
    return model.float().eval(), info


def load_checkpoint(path: Path) -> tuple[DetectionModel, ModelInfo]:
    model, info = read_checkpoint(path)
    if isinstance(model, dict):
        raise UserError(f"{path}: only an Ultralytics YOLO can be a base, and this is a model of --arch {info.arch}")
    return model, info


def save_checkpoint(model: DetectionModel, info: ModelInfo, path: Path) -> None:
    model = copy.deepcopy(model).to(memory_format=torch.contiguous_format)
    model.criterion = None
    model.args = {"task": "detect", "imgsz": info.size}
    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save({"model": model, "train_args": model.args, "epoch": -1, METADATA_KEY: info.to_metadata()}, file)


def save_bare_weights(weights: Weights, info: ModelInfo, path: Path) -> None:
    """Bare weights, since restricted unpickling would refuse torchvision's classes."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save({WEIGHTS_KEY: weights, METADATA_KEY: info.to_metadata()}, file)
