import os
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"  # never the machine's, in children either

import numpy as np
import pytest
from hypothesis import settings

import train  # noqa: F401 (switches Ultralytics' networking off before any test imports it)
from app.shell.display import forget_opencv_qt
from app.shell.window import Window
from app.state.app_state import AppState
from app.state.live_regions import LiveRegions
from app.state.messages import Messages
from app.state.settings import Settings
from teachcam import Detector
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.labelling.segmenter import Segmenter
from teachcam.live.analyser import Tuning
from teachcam.live.outputs.broker import PASSWORD_VARIABLE
from teachcam.live.pipeline import Pipeline
from teachcam.pictures.letterbox import Letterbox
from teachcam.synthesis.cube.scenes import random_scene
from teachcam.teaching.collection import model_or_own
from tests import fakecam, mosquitto
from tests.desk import board, posts, sounds_played  # noqa: F401 (fixtures)
from tests.labelling.footage import KnowingSegmenter
from tests.needs import require
from tests.passing_cube import passing_cube
from tests.support import SCENE_SIZES, cube_frames, write_video

forget_opencv_qt()
settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test may touch the user's own folders, or leave a thread behind."""
    folder = tmp_path_factory.mktemp("home")
    # The variables are for child processes.
    for kind, on_windows in {"pictures": "MYPICTURES", "videos": "MYVIDEO", "documents": "PERSONAL"}.items():
        monkeypatch.setenv(f"XDG_{kind.upper()}_DIR", str(folder / kind))
        monkeypatch.setenv(f"WIN_PD_OVERRIDE_{on_windows}", str(folder / kind))
        monkeypatch.setattr(f"platformdirs.user_{kind}_path", lambda kind=kind: folder / kind)
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(folder / "config"))
    config = folder / "config" / "teachcam"
    cache = config / "Cache" if sys.platform == "win32" else folder / "cache" / "teachcam"
    data = config if sys.platform == "win32" else folder / "data" / "teachcam"
    logs = config / "Logs" if sys.platform == "win32" else folder / "state" / "teachcam" / "log"
    for kind, path in {"config": config, "cache": cache, "data": data}.items():
        path.mkdir(parents=True, exist_ok=True)
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(folder / kind))
        monkeypatch.setattr(f"platformdirs.user_{kind}_path", lambda *_, path=path, **__: path)
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "state"))
    monkeypatch.setattr("platformdirs.user_log_path", lambda *_, **__: logs)
    monkeypatch.chdir(folder)
    yield folder
    assert not [
        thread for thread in threading.enumerate() if thread.name.startswith(("capture", "inference", "output"))
    ]


@pytest.fixture(scope="session")
def detector():
    return Detector()


@pytest.fixture(scope="session")
def exact_detector():
    """The bundled model's floats, which other programs run."""
    return Detector(OnnxNetwork(BUNDLED_MODEL))


@pytest.fixture(scope="session")
def data():
    require("data")
    return Path(os.environ["TEACHCAM_DATA"]).resolve()


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter()


@pytest.fixture
def knowing_segmenter(monkeypatch):
    monkeypatch.setattr("teachcam.labelling.carrying.suggestions.Segmenter", KnowingSegmenter)


@pytest.fixture(scope="session")
def can_preload():
    require("linux", "gcc")


@pytest.fixture(scope="session")
def fakecam_library(can_preload, tmp_path_factory):
    return fakecam.build(tmp_path_factory.mktemp("fakecam"))


@pytest.fixture
def camera(fakecam_library, tmp_path):
    """/dev/video0, for a child process that is given `camera.env`."""
    device = fakecam.FakeCamera(tmp_path / "cameras" / "video0").fill(cube_frames(6))
    device.env = fakecam.environment(fakecam_library, tmp_path / "cameras")
    return device


@pytest.fixture(scope="session")
def stock_checkpoint(tmp_path_factory):
    """Builds an Ultralytics checkpoint from its YAML, with weights that give varied scores."""
    require("train")
    import torch
    from ultralytics.nn.tasks import DetectionModel

    def build(name):
        path = tmp_path_factory.mktemp("stock") / f"{name}.pt"
        torch.manual_seed(0)
        model = DetectionModel(f"{name}.yaml", nc=3, verbose=False)
        model.names = {0: "ant", 1: "bee", 2: "cat"}
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0  # or the untrained network's activations would fade to nothing
        scenes = [random_scene(np.random.default_rng(seed), *size, cubes=2)[0] for seed, size in enumerate(SCENE_SIZES)]
        blobs = [Letterbox.fit(scene.shape[1::-1], (320, 320), None).blob(scene) for scene in scenes]
        model.train()(torch.from_numpy(np.concatenate(blobs)))
        torch.save({"model": model.eval(), "train_args": {"task": "detect"}}, path)
        return path

    return build


@pytest.fixture
def open_window(qtbot, monkeypatch):
    for preparation in ("warm_up", "show"):  # they only make a click quicker, and most tests have none
        monkeypatch.setattr(Segmenter, preparation, lambda *_: None)
    windows = []

    def open_one():
        windows.append(result := Window(AppState(Settings.load(), Tuning.of(Detector(model_or_own(None)), track=True))))
        qtbot.addWidget(result)
        result.show()
        result.activateWindow()
        qtbot.waitUntil(result.isActiveWindow)
        return result

    yield open_one
    for each in windows:
        each.shut_down()


@pytest.fixture
def window(open_window):
    return open_window()


@pytest.fixture
def new_regions(qapp, detector):
    """A window's zones and lines, without the window."""
    with ExitStack() as pipelines:
        yield lambda: LiveRegions(
            pipelines.enter_context(closing(Pipeline(Tuning.of(detector), lambda: None))), Messages()
        )


@pytest.fixture(scope="session")
def passing_video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "passing.mp4", passing_cube(), fps=10)


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, mosquitto.PASSWORD)
    with mosquitto.Mosquitto(tmp_path) as running:
        yield running
