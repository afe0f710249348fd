"""Trying an exported model on what it has not trained on, and keeping its quick form if that does as well."""

import base64
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import onnx

from teachcam import Detector
from teachcam.dataset import Sample
from teachcam.inference.detector import Network, open_network
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.quick_network import QUICK_KEY, QuickNetwork
from teachcam.scoring.generalisation import Trial, try_elsewhere
from teachcam.scoring.metrics import Pair
from teachcam.scoring.quick_check import QuickCheck
from teachcam.scoring.scores import Scored, score
from teachcam.synthesis.pasted_views import CutOuts
from teachcam.synthesis.views import Views
from teachcam.system.files import replacing
from train.export.quick.graph import quick_form

QUICK_ATTEMPTS = 2  # other views give other roundings, whose errors fall elsewhere


class Tried(NamedTuple):
    validation: Scored
    elsewhere: Trial

    @property
    def pairs(self) -> list[Pair]:
        trial = self.elsewhere
        return [*self.validation.evaluation.pairs, *trial.photos, *trial.turned, *trial.small]


class HeldOut(NamedTuple):
    """What the model has not trained on."""

    samples: Sequence[Sample]
    photos: Sequence[Path]
    cut_outs: CutOuts
    pictures: int  # how many photographs and composites there is time for

    def try_model(self, model: Path, views: Views | None) -> tuple[Tried, QuickCheck | None]:
        """With `views` to calibrate it, the file gets a quick form if one passes. The answers are the kept form's."""
        exact, check = self._try(lambda threads: OnnxNetwork(model, threads, cpu_only=True)), None
        if views is not None:
            for _ in range(QUICK_ATTEMPTS):
                set_quick_form(model, quick_form(model, views))
                if not isinstance(open_network(model, cpu_only=True), QuickNetwork):  # it cannot be checked here
                    break
                quick = self._try(lambda threads: open_network(model, threads, cpu_only=True))
                if (check := QuickCheck.of(exact.pairs, quick.pairs)).is_passed:
                    return quick, check
            set_quick_form(model, None)
        return exact, check

    def _try(self, opened: Callable[[int | None], Network]) -> Tried:
        """Only on the CPU: several threads share a network, which DirectML does not allow."""
        validation = score("Validation", Detector(opened(None)), self.samples)
        return Tried(validation, try_elsewhere(opened(1), self.photos, self.cut_outs, self.pictures))


def restamp(path: Path, info: ModelInfo) -> None:
    """Store a threshold and scores, which are only known once the export has been run."""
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
