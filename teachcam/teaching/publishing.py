"""Publishing a model. Its file appears once and whole: in its fastest sound form, with its threshold and scores."""

import base64
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

import onnx

from teachcam.inference.model_file import model_bytes
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.objects import Model
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.opening import Opener, open_network
from teachcam.inference.quick_network import QUICK_KEY, QuickNetwork
from teachcam.scoring.metrics import Pair
from teachcam.scoring.quick_check import QuickCheck, QuickFailure
from teachcam.system.failures import describe as describe_error
from teachcam.system.files import move, replacing, scratch_folder, write_atomically

QUICK_ATTEMPTS = 2  # other views give other roundings, whose errors fall elsewhere

Quantiser = Callable[[Path], bytes]  # from a model's file to its quick form


class HasPairs(Protocol):
    @property
    def pairs(self) -> list[Pair]: ...


Answers = TypeVar("Answers", bound=HasPairs)


class Published(NamedTuple, Generic[Answers]):
    info: ModelInfo
    answers: Answers  # of the form that was kept
    quick_check: QuickCheck | QuickFailure | None


def publish(
    target: Path,
    export: Callable[[Path], object],
    quantise: Quantiser | None,
    examine: Callable[[Opener], Answers],
    describe: Callable[[Answers], ModelInfo],
    recheck: Callable[[Opener, Answers], Answers] | None = None,
) -> Published[Answers]:
    """`export` writes a hidden draft, which `examine` tries on held-out pictures. `describe` gives its final metadata.

    `recheck` is a shorter `examine` for the floats, given the quick form's answers, and only serves to compare them.
    Until all of that has succeeded, `target` stays as it was.
    """
    with scratch_folder(target.parent) as scratch:
        export(draft := scratch / target.name)
        answers, check = _keep_best_form(draft, quantise, examine, recheck)
        restamp(draft, info := describe(answers))
        move(draft, target)
    return Published(info, answers, check)


def _keep_best_form(
    draft: Path,
    quantise: Quantiser | None,
    examine: Callable[[Opener], Answers],
    recheck: Callable[[Opener, Answers], Answers] | None,
) -> tuple[Answers, QuickCheck | QuickFailure | None]:
    """Tried only on the CPU: several threads share a network, which DirectML does not allow."""
    floats, fastest = partial(OnnxNetwork, draft, cpu_only=True), partial(open_network, draft, cpu_only=True)
    exact = cache(partial(examine, floats))
    check: QuickCheck | QuickFailure | None = None
    if quantise:
        try:
            for _ in range(QUICK_ATTEMPTS):
                set_quick_form(draft, quantise(draft))
                if not isinstance(fastest(None), QuickNetwork):  # it cannot be checked here
                    break
                quick = examine(fastest)
                reference = recheck(floats, quick) if recheck else exact()
                if (check := QuickCheck.of(reference.pairs, quick.pairs)).is_passed:
                    return quick, check
        except Exception as error:  # whatever it was, the floats are still a good model
            check = QuickFailure(f"{type(error).__name__}: {describe_error(error)}")
        set_quick_form(draft, None)
    return exact(), check


def save_model(model: Model, target: Path) -> None:
    write_atomically(target, model_bytes(model))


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
