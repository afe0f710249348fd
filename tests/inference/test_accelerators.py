"""Stand-ins for accelerators: each runs the real model on the CPU, and then behaves as some hardware does."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

from teachcam import Detector, UserError
from teachcam.inference import accelerators, trial_process, trials
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.onnx_network import CPU, OnnxNetwork
from tests.support import cube_frames

CUDA, CORE_ML, CLOUD = "CUDAExecutionProvider", "CoreMLExecutionProvider", "AzureExecutionProvider"
RUN_TRIAL = trials.run_trial


@dataclass
class Hardware:
    seconds: float = 0.5  # a run, where the CPU takes 1
    alter: object = np.asarray
    start: str = "works"


def fail(_):
    raise RuntimeError


@pytest.fixture
def install(monkeypatch):
    clock, devices = SimpleNamespace(now=0), {CPU: Hardware(1)}

    class Session(onnxruntime.InferenceSession):
        def __init__(self, path, options, providers, **more):
            self.name, self.device = providers[0], devices[providers[0]]
            if self.device.start == "raises":
                raise RuntimeError("CUDA driver version is insufficient\nfor CUDA runtime version")
            super().__init__(path, options, providers=[CPU], **more)

        def get_providers(self):
            return [CPU] if self.device.start == "is dropped" else [self.name, CPU]

        def run(self, *arguments):
            clock.now += self.device.seconds
            return [self.device.alter(super().run(*arguments)[0])]

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: list(devices))
    monkeypatch.setattr(accelerators, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(trials, "run_trial", trial_process.trial)  # in this process, which has the stand-ins
    return devices.update


@pytest.mark.parametrize(
    ("hardware", "chosen"),
    [
        (Hardware(), CORE_ML),
        (Hardware(alter=lambda output: output.astype(np.float16)), CORE_ML),
        (Hardware(seconds=0.95), CPU),
        (Hardware(alter=lambda output: np.where(output > 400, np.inf, output)), CPU),
        (Hardware(alter=lambda output: output * 1.05), CPU),
        (Hardware(alter=lambda output: output if output.shape[2] == 3549 else output * 0), CPU),
    ],
    ids=["faster", "rounds", "no faster", "overflows", "wrong", "wrong at another shape"],
)
def test_an_accelerator_must_be_right_and_faster(install, hardware, chosen):
    install({CORE_ML: hardware})
    assert OnnxNetwork(BUNDLED_MODEL).provider == chosen


@pytest.mark.parametrize("hardware", [Hardware(start="raises"), Hardware(start="is dropped"), Hardware(alter=fail)])
def test_a_gpu_that_fails_is_named_and_the_cpu_used(install, hardware, caplog):
    install({CUDA: hardware})
    assert OnnxNetwork(BUNDLED_MODEL).provider == CPU
    assert "CUDA failed" in caplog.text


def test_a_gpu_that_fails_later_costs_no_frame(install, caplog):
    install({CUDA: (gpu := Hardware())})
    network = OnnxNetwork(BUNDLED_MODEL)
    assert network.provider == CUDA
    gpu.alter = fail
    assert len(Detector(network)(cube_frames(1)[0])) == 1
    assert network.provider == CPU and "CUDA failed" in caplog.text


CHILD = """
import os, runpy, time, onnxruntime
from teachcam.inference import accelerators
with open("trials", "a") as tally:
    tally.write("x")
class Session(onnxruntime.InferenceSession):
    def __init__(self, path, options, providers, **more):
        super().__init__(path, options, providers=["CPUExecutionProvider"], **more)
        self.get_providers = lambda: providers
        if providers != ["CPUExecutionProvider"]:
            {}
onnxruntime.InferenceSession = Session
runpy.run_module("teachcam.inference.trial_process", run_name="__main__")
"""


@pytest.fixture
def core_ml_that(install, monkeypatch):
    """In the real child process, starting it runs that statement. Here it is fast and right."""

    def set_up(statement):
        install({CORE_ML: Hardware()})
        monkeypatch.setattr(trials, "run_trial", RUN_TRIAL)
        command = [sys.executable, "-c", CHILD.format(statement)]
        monkeypatch.setattr(trials, "module_command", lambda _, *words: [*command, *map(str, words)])

    return set_up


@pytest.mark.parametrize(
    ("statement", "chosen", "said", "children"),
    [
        ("os.abort()", CPU, "CoreML failed, so the model runs without it (its trial crashed)", 1),
        ("print('loading', end=''); accelerators.MAX_TIME_SHARE = 1e9", CORE_ML, "", 1),
        ("accelerators.MAX_TIME_SHARE = 0", CPU, "", 1),
        ("raise RuntimeError('no driver')", CPU, "no driver", 2),
    ],
    ids=["crashes", "wins", "loses", "explains"],
)
def test_the_trial_runs_in_a_child_and_once(core_ml_that, statement, chosen, said, children, caplog):
    core_ml_that(statement)
    for _ in range(2):
        caplog.clear()
        network = OnnxNetwork(BUNDLED_MODEL)
        assert network.provider == chosen and len(Detector(network)(cube_frames(1)[0])) == 1
        assert said in caplog.text if said else not caplog.text
    assert len(Path("trials").read_text()) == children


def test_a_trial_that_hangs_is_ended(core_ml_that, monkeypatch, caplog):
    core_ml_that("time.sleep(100)")
    monkeypatch.setattr(trials, "PATIENCE", 0.3)
    assert OnnxNetwork(BUNDLED_MODEL).provider == CPU and "its trial hung" in caplog.text


@pytest.mark.parametrize(
    "change", [(onnxruntime, "__version__", "99"), (trials, "digest_of", str), (trials, "VERDICT_SECONDS", 0)]
)
def test_a_verdict_lapses_with_another_runtime_or_model_and_with_time(install, change, monkeypatch):
    install({CORE_ML: (hardware := Hardware(seconds=2))})
    assert OnnxNetwork(BUNDLED_MODEL).provider == CPU
    hardware.seconds = 0.1
    assert OnnxNetwork(BUNDLED_MODEL).provider == CPU
    monkeypatch.setattr(*change)
    assert OnnxNetwork(BUNDLED_MODEL).provider == CORE_ML


def test_a_cloud_provider_is_never_used_and_none_if_the_cpu_is_asked_for(install):
    install({CLOUD: Hardware()})
    assert OnnxNetwork(BUNDLED_MODEL).provider == CPU
    install({CUDA: Hardware()})
    assert OnnxNetwork(BUNDLED_MODEL, cpu_only=True).provider == CPU


def test_a_failure_with_no_message_is_still_explained(monkeypatch):
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: fail(None))
    with pytest.raises(UserError, match=r"cubes\.onnx.*RuntimeError"):
        Detector()


def test_telemetry_is_switched_off_before_a_model_is_opened():
    code = "import teachcam, onnxruntime as o; o.disable_telemetry_events = lambda: print('off'); teachcam.Detector"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "off"
