"""Opening a model: to run it, or to teach it more."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from teachcam.downloads.everyday_model import located
from teachcam.errors import UserError
from teachcam.inference.checkpoint_cache import exported
from teachcam.inference.fitting import fitted_from_crops
from teachcam.inference.model_file import Contents, damaged, main_finder, read_contents
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.objects import TAUGHT_THRESHOLD, Finder, KnownObject, Model, plain_objects
from teachcam.inference.onnx_network import OnnxNetwork, open_session
from teachcam.inference.shipped import edition


class Network(Protocol):
    info: ModelInfo
    fixed_size: tuple[int, int] | None

    def __call__(self, blob: np.ndarray, /) -> np.ndarray: ...


class OpenModel(NamedTuple):
    info: ModelInfo
    objects: Sequence[KnownObject]
    networks: Sequence[Network]  # of its trained finders


Opener = Callable[[int | None], OpenModel | Network]  # one form of a model, on so many threads


def onnx_file(model: Path) -> Path:
    model = located(model)
    if not model.is_file():
        raise UserError(f"{model}: no such model file")
    return exported(model) if model.suffix.lower() == ".pt" else model


def open_network(model: Path | bytes, threads: int | None = None, *, cpu_only: bool = False) -> Network:
    """The fastest form of a finder alone."""
    return _fastest(OnnxNetwork(model, threads, cpu_only=cpu_only), threads)


def open_model(model: Path | Model, threads: int | None = None, *, cpu_only: bool = False) -> OpenModel:
    if isinstance(model, Model):
        networks = [open_network(finder.onnx, threads) for finder in model.finders]
        for network, finder in zip(networks, model.finders, strict=True):
            network.info = finder.info
        return OpenModel(model.info, model.objects, networks)
    return _open(onnx_file(model), threads, cpu_only)[0]


def read_model(path: Path) -> Model:
    (info, objects, networks), contents = _open(path := onnx_file(path), 1, cpu_only=True)
    finders = [main_finder(path), *(contents.further_finders if contents else ())] if networks else []
    infos = (network.info for network in networks)
    return Model(tuple(objects), tuple(map(Finder, finders, infos)), info.scores, info.trained_on)


def _open(path: Path, threads: int | None, cpu_only: bool) -> tuple[OpenModel, Contents | None]:
    session = open_session(path, threads)
    contents, networks = read_contents(path, session.get_modelmeta().custom_metadata_map), []
    if not contents or contents.has_main_finder:
        networks.append(_fastest(OnnxNetwork(path, threads, cpu_only=cpu_only, session=session), threads))
    if not contents:
        return OpenModel(networks[0].info, plain_objects(networks[0].info), networks), None
    objects = contents.objects
    try:
        networks += (open_network(finder, threads) for finder in contents.further_finders)
        if contents.edition != edition():
            objects = fitted_from_crops(objects)
    except UserError:
        raise damaged(path) from None
    heads = (head for known in objects if (head := known.trained_head))
    if not all(0 <= head.class_id < len(networks[head.finder].info.names) for head in heads):
        raise damaged(path)
    names = tuple(known.name for known in objects)
    info = networks[0].info if networks else ModelInfo(names, threshold=TAUGHT_THRESHOLD)
    info = replace(info, names=names, scores=contents.scores, trained_on=contents.trained_on)
    return OpenModel(info, objects, networks), contents


def _fastest(exact: OnnxNetwork, threads: int | None) -> Network:
    return exact.quick_network(threads) or exact
