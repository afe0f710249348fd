"""Stand-ins for accelerators: each runs the real model on the CPU, and then behaves as some hardware does."""

import subprocess
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

from teachcam import Detector, UserError
from teachcam.inference import accelerators
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.onnx_network import CPU, OnnxNetwork
from tests.support import cube_frames

CUDA, CORE_ML, CLOUD = "CUDAExecutionProvider", "CoreMLExecutionProvider", "AzureExecutionProvider"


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
