"""What a run learns last, and how it ends and resumes."""

import json
from pathlib import Path

import pytest

from teachcam import Detector, UserError
from teachcam.dataset import read_dataset
from teachcam.dataset.split import read_saved_parts
from teachcam.runs.folder import Run
from tests.support import CUBE, blotches, metrics_of, put, put_labelled
from train import finetune
from train.engine import training_run
from train.families.nano.learner import Nano

RUN = Run(Path("run"))


@pytest.fixture(autouse=True)
def pictures(monkeypatch):
    monkeypatch.setattr(training_run, "quick_form", lambda *_, **__: b"")
    for index in range(8):
        put_labelled(Path("set", f"{index}.jpg"), [CUBE], blotches(index))


def train(*arguments):
    finetune.main([*arguments, "--out", "run"])


def unlearned(*folders):
    learned = Detector(RUN.model).info.trained_on
    return {
        s.path.name for folder in folders for s in read_dataset(Path(folder)).samples if s.facts.digest not in learned
    }


def killed_during_export(monkeypatch, *arguments):
    def kill(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training_run, "publish_trained", kill)
        train("set", "--epochs", "2", *arguments)
    assert RUN.is_unfinished and not RUN.model.exists()


def test_parts_that_the_user_named_are_never_learned():
    put_labelled(Path("held", "mine.jpg"), [CUBE], blotches(50))
    put_labelled(Path("set", "test", "exam.jpg"), [CUBE], blotches(51))
    train("set", "--val", "held", "--epochs", "1")
    assert unlearned("set", "held") == {"mine.jpg", "exam.jpg"} and not metrics_of(RUN)["learned_after_scoring"]


def test_after_a_kill_during_export_nothing_is_trained_again(monkeypatch):
    killed_during_export(monkeypatch)
    monkeypatch.delattr(Nano, "_backward")
    train("--resume")
    assert not unlearned("set") and not RUN.is_unfinished and metrics_of(RUN)["learned_after_scoring"]
    assert Detector(RUN.model).conf == metrics_of(RUN)["threshold"]


def test_a_run_resumes_on_its_own_split_though_a_picture_has_an_open_suggestion(monkeypatch, capsys):
    """Version 1 trained on such pictures, which are left out now."""
    killed_during_export(monkeypatch, "--keep-validation")
    began = read_saved_parts(RUN.split_folder)
    suggestions = {began["train"][0].name: [{"label": "cube", "box": [1, 2, 30, 40], "score": 0.5}]}
    notes = {"format_version": 1, "classes": ["cube"], "suggestions": suggestions}
    put(Path("set", ".teachcam", "workspace.json"), json.dumps(notes))
    put_labelled(Path("set", "later.jpg"), [CUBE], blotches(60))

    original = began["val"][0].read_bytes()
    put_labelled(began["val"][0], [CUBE], blotches(61))
    with pytest.raises(UserError, match="have changed"):
        train("--resume")
    began["val"][0].write_bytes(original)

    train("--resume")
    assert read_saved_parts(RUN.split_folder) == began | {"train": began["train"][1:]}
    assert unlearned("set") == {"later.jpg", *(path.name for path in began["val"])}
    assert "no longer fully labelled, since this run began (2)" in capsys.readouterr().out
