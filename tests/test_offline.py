"""Nothing leaves the machine unasked."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import teachcam


@pytest.fixture
def watched(can_preload, tmp_path):
    """Runs teachcam, and returns it with the connections that it tried."""
    library, log = tmp_path / "netlog.so", tmp_path / "net.log"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("netlog.c"), "-ldl"], check=True)
    log.touch()
    # Without the switches that this process has set, which the child must set for itself.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("YOLO_", "ORT_", "ULTRA", "HF_"))}
    env |= {"LD_PRELOAD": str(library), "NETLOG": str(log), "ULTRALYTICS_API_KEY": "would-start-uploads"}
    return lambda *arguments: (teachcam(*arguments, env=env), log.read_text().split())


def test_the_watch_sees_a_connection_that_is_asked_for(watched):
    done, connections = watched("--source", "http://127.0.0.1:9/video")
    assert (done.returncode, set(connections)) == (1, {"127.0.0.1"})


def test_the_app_opens_no_connection(watched):
    done, connections = watched("--source", "demo", "--duration", 2, "--record", "a.mp4", "--stats", "stats.json")
    assert (done.returncode, connections) == (0, [])
    assert json.loads(Path("stats.json").read_text())["frames_with_detections"] > 0


@pytest.mark.needs("train")
def test_default_training_opens_no_connection(watched):
    done, connections = watched("finetune", "--epochs", 1)
    assert (done.returncode, connections) == (0, [])
    assert "sample of rendered cubes" in done.stdout
    assert Path("runs", "rendered-sample", "model.onnx").exists()


@pytest.mark.needs("openvino")
def test_exporting_to_openvino_opens_no_connection(watched):
    done, connections = watched("export", "bundled", "--format", "openvino", "--out", "out")
    assert (done.returncode, connections) == (0, [])
