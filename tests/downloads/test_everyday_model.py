"""yolo11n.pt, from a stand-in on loopback."""

import io
from dataclasses import replace
from pathlib import Path

import pytest

from app import detect
from teachcam import Detector, UserError
from teachcam.downloads import extras
from teachcam.inference.model_info import BUNDLED_MODEL
from tests.downloads.test_extras import served, server  # noqa: F401
from tests.support import cube_frames, idle, json_lines, put, until


@pytest.fixture
def requests(server, monkeypatch):  # noqa: F811
    """The stand-in is an ONNX model already, which spares the conversion that other tests cover."""
    stand_in = served(server, extras.YOLO11N, BUNDLED_MODEL.read_bytes())
    file = replace(stand_in.files[0], url=stand_in.files[0].url.replace("file.bin", "yolo11n.pt"))
    monkeypatch.setattr(extras, "YOLO11N", replace(stand_in, files=(file,)))
    monkeypatch.setattr("teachcam.inference.opening.exported", lambda checkpoint: checkpoint)
    monkeypatch.setattr("teachcam.downloads.everyday_model.require_trainer", lambda: None)
    return server.starts


def typing(answer, is_terminal=True):
    stream = io.StringIO(answer)
    stream.isatty = lambda: is_terminal
    return stream


def test_a_command_downloads_it_only_on_a_yes_and_only_once(requests, monkeypatch, capsys):
    command = [
        str(put(Path("a.jpg"), cube_frames(1)[0])),
        "--model",
        "yolo11n.pt",
        "--model",
        "bundled",
        "--jsonl",
        "f",
    ]
    for stdin in (typing("y\n", is_terminal=False), typing("n\n"), typing("")):
        monkeypatch.setattr("sys.stdin", stdin)
        with pytest.raises(UserError, match="teachcam fetch yolo11n"):
            detect.main(command)
    with pytest.raises(UserError, match="teachcam fetch yolo11n"):
        Detector("yolo11n.pt")
    assert not requests and capsys.readouterr().out == ""
    monkeypatch.setattr("sys.stdin", typing("y\n"))
    assert detect.main(command) == detect.main(command) == 0 and len(requests) == 1
    assert len(json_lines(Path("f"))[0]["detections"]) == 1 and Detector("yolo11n.pt").info.names


def test_the_window_asks_first(requests, window, qtbot, monkeypatch):
    picker = window.live_page.panel.models.picker
    for agrees in (False, True):
        monkeypatch.setattr("app.pages.live.model_picker.confirm", lambda *_, agrees=agrees: agrees)
        picker.add_menu.aboutToShow.emit()
        next(action for action in picker.add_menu.actions() if "everyday" in action.text()).trigger()
        idle(qtbot, window)
        assert len(requests) == agrees
    until(qtbot, lambda: window.live.pipeline.tuning.companions)


def test_the_window_asks_before_it_trains_from_it(window, monkeypatch):
    choices, asked = window.train_page.choices, []
    monkeypatch.setattr("app.pages.train.run_choices.confirm", lambda *_: asked.append(True))
    assert choices.base_is_agreed() and not asked
    choices.base.setCurrentIndex(choices.base.findData("yolo11n.pt"))
    assert not choices.base_is_agreed() and asked
