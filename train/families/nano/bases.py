"""What `--base` names."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.downloads import GITHUB_ASSETS_NAMES

from teachcam import Detector
from teachcam.dataset.class_match import class_key
from teachcam.downloads.everyday_model import located, needs_download
from teachcam.downloads.extras import YOLO11N
from teachcam.downloads.stock_models import stock_checkpoint
from teachcam.errors import UserError
from teachcam.inference.model_info import BUNDLED_FOLDER, BUNDLED_MODEL, ModelInfo
from teachcam.inference.objects import Model
from teachcam.inference.opening import read_model
from teachcam.inference.shipped import GENERAL_FINDER
from teachcam.runs.families import MOBILENET_V4
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.system.progress import progress_bar
from train.export.checkpoint import info_of, load_checkpoint
from train.families.learner import Knowledge
from train.families.nano.network import build_nano, is_nano, with_classes
from train.families.pretrained import downloading

GENERAL_BASE = BUNDLED_FOLDER / "general.pt"


class Base(NamedTuple):
    model: DetectionModel
    info: ModelInfo
    has_trained_neck: bool = False  # and is our own network
    detector: Detector | None = None  # as it was, if it knew any of the classes
    knowledge: Knowledge | None = None
    objects: Model = Model()  # to be kept, or built on


def load_base(base: str, names: Sequence[str]) -> Base:
    """The base, with a head for the classes `names`."""
    if base == "imagenet":
        with downloading(MOBILENET_V4):
            model = build_nano(names)
        return Base(model, info_of(model))
    given = Path(base)
    is_taught = given.suffix.lower() == ".onnx" and given.is_file() and not given.with_suffix(".pt").is_file()
    path = _bundled_for(names) if base == "bundled" or is_taught else _checkpoint_of(base)
    model, info = load_checkpoint(path)
    known = [name for name in names if class_key(name) in map(class_key, info.names)]
    objects = _objects_of(given if is_taught else path.with_suffix(".onnx"), [] if is_taught else info.names, names)
    if is_taught and not any(each.crops for each in objects.objects):
        raise UserError(f"{given}: training needs its checkpoint, {given.with_suffix('.pt').name}, beside it")
    # The general base's classes were only exercises.
    knowledge = Knowledge(tuple(known), info.threshold, path) if known and not path.samefile(GENERAL_BASE) else None
    model = with_classes(model, names)
    info = replace(info_of(model), trained_on=info.trained_on, arch=info.arch)
    comparable = objects.for_classes(names)
    return Base(model, info, is_nano(model), Detector(comparable) if comparable.objects else None, knowledge, objects)


def _objects_of(onnx: Path, checkpoint_names: Sequence[str], names: Sequence[str]) -> Model:
    """A checkpoint's classes that the run lacks are given up, as their finder is the one that changes."""
    if not onnx.is_file() or onnx == GENERAL_FINDER:
        return Model()
    model, given_up = read_model(onnx), set(map(class_key, checkpoint_names)) - set(map(class_key, names))
    return model.only([name for name in model.names if class_key(name) not in given_up])


def _bundled_for(names: Sequence[str]) -> Path:
    """The cube detector has traded its general features for cubes, so it is a worse start for anything else."""
    return BUNDLED_MODEL.with_suffix(".pt") if class_key(CUBE_CLASS) in map(class_key, names) else GENERAL_BASE


def _checkpoint_of(base: str) -> Path:
    path = Path(base)
    if path.suffix.lower() == ".onnx":  # a run keeps its checkpoint beside its export
        path = path.with_suffix(".pt")
    if needs_download(path):  # naming it as the base is asking for it
        YOLO11N.fetch(progress_bar)
    path = located(path)
    if not path.is_file() and base in GITHUB_ASSETS_NAMES:
        path = stock_checkpoint(base, progress_bar)
    if not path.is_file():
        raise UserError(f"{path}: no such checkpoint. --base takes bundled, imagenet, or a .pt file's name or path.")
    return path
