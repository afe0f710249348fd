"""One small training loop for the networks that Ultralytics does not train, and their files."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from teachcam import Detector
from teachcam.errors import UserError
from teachcam.inference.model_info import ModelInfo
from teachcam.runs.events import Validated
from teachcam.synthesis.views import DatasetViews
from teachcam.system.allocator import keep_freed_memory
from train.engine.checkpoint import save_baseline_checkpoint
from train.engine.logbook import Job, Logbook
from train.export.onnx_file import write_onnx
from train.families.family import Baseline

MAX_GRADIENT = 10.0
MAX_BAD_STEPS = 20
SAVE_EVERY = 60  # seconds. The state can be 200 MB.


class BaselineLearner:
    origin = "ImageNet"
    as_it_was: Detector | None = None

    def __init__(self, network: Baseline, arch: str, names: Sequence[str]) -> None:
        self._network = network
        self.model: nn.Module = network
        self.validation_passes = network.validation_passes
        self.info = ModelInfo(tuple(names), network.size, network.stride, arch=arch)

    def fit(self, views: DatasetViews, job: Job) -> list[Validated]:
        assert job.validation is not None
        keep_freed_memory()
        network = self._network.to(job.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimizer, log = network.optimizer(), Logbook(job, len(views))
        peak_rates = [group["lr"] for group in optimizer.param_groups]
        if state := log.restore():
            network.load_state_dict(state["model"], strict=False)
            optimizer.load_state_dict(state["optimizer"])
        network.prepare(views, job)
        log.set_time_aside()

        steps, saved_at, is_over = network.steps(views, job), time.monotonic(), False
        bad_steps = 0
        while not is_over:
            network.train()
            losses: list[float] = []
            round_ends = time.monotonic() + log.round_seconds
            while not losses or not (is_over or time.monotonic() > round_ends):
                for group, peak in zip(optimizer.param_groups, peak_rates, strict=True):
                    group["lr"] = peak * job.schedule.rate_factor
                loss, count = next(steps)
                optimizer.zero_grad()
                loss.backward()
                if not nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT).isfinite():
                    if (bad_steps := bad_steps + 1) > MAX_BAD_STEPS:
                        raise UserError(f"--arch {self.info.arch} diverged: its loss is no longer a number")
                    continue
                optimizer.step()
                losses.append(loss.item())
                log.add_step(count, float(np.mean(losses)))
                is_over = log.is_over

            log.add_validation(network.validate(job.validation, self.info), float(np.mean(losses)))
            if not network.keeps_last_weights:
                log.keep_if_best(_learned(network))
            if job.schedule.progress < 1 and (is_over or time.monotonic() - saved_at > SAVE_EVERY):
                log.save(model=_learned(network), optimizer=optimizer.state_dict())
                saved_at = time.monotonic()

        if not network.keeps_last_weights:
            network.load_state_dict(log.best_weights, strict=False)
        network.to("cpu", memory_format=torch.contiguous_format).eval().zero_grad()
        return log.history

    def save(self, info: ModelInfo, path: Path) -> None:
        save_baseline_checkpoint(self._network.state_dict(), info, path)

    def export(self, info: ModelInfo, path: Path, probe: np.ndarray) -> None:
        export_baseline(self._network, info, path, probe)


def export_baseline(network: Baseline, info: ModelInfo, path: Path, probe: np.ndarray | None = None) -> None:
    network.eval()
    open_axes = {} if info.stride == info.size else {"images": {2: "height", 3: "width"}, "output0": {2: "anchors"}}
    write_onnx(network, open_axes, info, path, network, probe, in_order=network.has_fixed_order)


def _learned(network: Baseline) -> dict[str, torch.Tensor]:
    frozen = {name for name, weight in network.named_parameters() if not weight.requires_grad}
    return {name: weight for name, weight in network.state_dict().items() if name not in frozen}
