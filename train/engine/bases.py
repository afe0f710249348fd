"""What `--base` and `--device` name."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import platformdirs
import torch
from ultralytics.utils.downloads import GITHUB_ASSETS_NAMES, attempt_download_asset

from teachcam import Detector
from teachcam.errors import UserError
from teachcam.inference.model_info import BUNDLED_FOLDER, BUNDLED_MODEL
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from train.engine.checkpoint import info_of, load_checkpoint
from train.engine.learner import YoloLearner
from train.families.nano.network import build_nano, with_classes
from train.families.pretrained import MOBILENET_V4, downloading

GENERAL_BASE = BUNDLED_FOLDER / "imagenet.pt"


def load_base(base: str, names: Sequence[str]) -> YoloLearner:
    """The base, with a head for the classes `names`."""
    torch.manual_seed(0)
    if base == "imagenet":
        with downloading(MOBILENET_V4):
            model = build_nano(names)
        return YoloLearner(model, info_of(model), base)
    path = _bundled_for(names) if base == "bundled" else _checkpoint_of(base)
    model, info = load_checkpoint(path)
    is_comparable = set(info.names) & set(names) and path.with_suffix(".onnx").is_file()
    model = with_classes(model, names)
    as_it_was = Detector(path.with_suffix(".onnx")) if is_comparable else None
    return YoloLearner(model, replace(info_of(model), trained_on=info.trained_on, arch=info.arch), base, as_it_was)


def _bundled_for(names: Sequence[str]) -> Path:
    """The cube detector has traded its general features for cubes, so it is a worse start for anything else."""
    has_cubes = CUBE_CLASS.casefold() in (name.casefold() for name in names)
    return BUNDLED_MODEL.with_suffix(".pt") if has_cubes else GENERAL_BASE


def _checkpoint_of(base: str) -> Path:
    path = Path(base)
    if path.suffix.lower() == ".onnx":  # a run keeps its checkpoint beside its export
        path = path.with_suffix(".pt")
    if not path.is_file() and base in GITHUB_ASSETS_NAMES:
        path = platformdirs.user_cache_path("teachcam", appauthor=False) / base
        try:
            attempt_download_asset(path, retry=0)
        except Exception as error:
            raise UserError(f"{base}: could not be downloaded from Ultralytics ({type(error).__name__})") from None
    if not path.is_file():
        raise UserError(f"{path}: no such checkpoint. --base takes bundled, imagenet, or a .pt file's name or path.")
    return path


def choose_device(wanted: str | None) -> str:
    devices = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    devices += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if wanted is None:
        return devices[0]
    name = f"cuda:{wanted}" if wanted.isdigit() else {"cuda": "cuda:0"}.get(wanted.lower(), wanted.lower())
    if name not in devices:
        raise UserError(f"--device {wanted}: not on this machine, which has {', '.join(devices)}")
    return name
