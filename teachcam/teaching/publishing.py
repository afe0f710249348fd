"""Publishing a model. Its file appears once and whole: in its fastest sound form, with its threshold and scores."""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

import onnx

from teachcam.inference.detector import Network, open_network
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.quick_network import QUICK_KEY, QuickNetwork
from teachcam.scoring.metrics import Pair
from teachcam.scoring.quick_check import QuickCheck
from teachcam.system.files import move, replacing, scratch_folder

QUICK_ATTEMPTS = 2  # other views give other roundings, whose errors fall elsewhere

Opener = Callable[[int | None], Network]  # one form of the model, on so many threads
Quantiser = Callable[[Path], bytes]  # from a model's file to its quick form


class HasPairs(Protocol):
    @property
    def pairs(self) -> list[Pair]: ...


Answers = TypeVar("Answers", bound=HasPairs)


class Published(NamedTuple, Generic[Answers]):
    info: ModelInfo
    answers: Answers  # of the form that was kept
    quick_check: QuickCheck | None


def publish(
    target: Path,
    export: Callable[[Path], object],
    quantise: Quantiser | None,
    examine: Callable[[Opener], Answers],
    describe: Callable[[Answers], ModelInfo],
) -> Published[Answers]:
    """`export` writes a hidden draft, which `examine` tries on held-out pictures. `describe` gives its final metadata.

    Until all of that has succeeded, `target` stays as it was.
    """
    with scratch_folder(target.parent) as scratch:
        export(draft := scratch / target.name)
        answers, check = _keep_best_form(draft, quantise, examine)
        restamp(draft, info := describe(answers))
        move(draft, target)
    return Published(info, answers, check)


def _keep_best_form(
    draft: Path, quantise: Quantiser | None, examine: Callable[[Opener], Answers]
) -> tuple[Answers, QuickCheck | None]:
    """Tried only on the CPU: several threads share a network, which DirectML does not allow."""
    exact, check = examine(lambda threads: OnnxNetwork(draft, threads, cpu_only=True)), None
    if quantise:
        for _ in range(QUICK_ATTEMPTS):
            set_quick_form(draft, quantise(draft))
            if not isinstance(open_network(draft, cpu_only=True), QuickNetwork):  # it cannot be checked here
                break
            quick = examine(lambda threads: open_network(draft, threads, cpu_only=True))
            if (check := QuickCheck.of(exact.pairs, quick.pairs)).is_passed:
                return quick, check
        set_quick_form(draft, None)
    return exact, check


def restamp(path: Path, info: ModelInfo) -> None:
    _update_metadata(path, info.to_metadata())


def set_quick_form(path: Path, quick_form: bytes | None) -> None:
    _update_metadata(path, {QUICK_KEY: base64.b64encode(quick_form or b"").decode()})


def _update_metadata(path: Path, changes: dict[str, str]) -> None:
    """An empty value removes its key."""
    graph = onnx.load_from_string(path.read_bytes())
    metadata = {entry.key: entry.value for entry in graph.metadata_props} | changes
    onnx.helper.set_model_props(graph, {key: value for key, value in metadata.items() if value})
    with replacing(path) as scratch:
        scratch.write_bytes(graph.SerializeToString())
