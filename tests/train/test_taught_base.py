from pathlib import Path

import pytest
from ultralytics import YOLO

from teachcam import Detector
from teachcam.errors import UserError
from teachcam.inference.objects import Model
from teachcam.inference.opening import read_model
from teachcam.teaching.learning import learn
from teachcam.teaching.publishing import save_model
from tests.drawn_objects import exactly_found, pictures_of, write_pictures
from train import deploy, finetune


def test_finetune_trains_one_object_of_a_taught_model_keeps_the_other_and_exports_its_finder_alone(capsys, monkeypatch):
    monkeypatch.setattr("teachcam.teaching.publishing.QUICK_ATTEMPTS", 0)  # quantising is slow, and tested elsewhere
    monkeypatch.setattr("teachcam.teaching.trained_model.ALLOWED_MISTAKES", 1e9)  # a run this short is noisy
    taught = learn(learn(Model(), pictures_of("ball", range(4))), pictures_of("card", range(4)))
    save_model(taught, Path("taught.onnx"))
    with pytest.raises(UserError, match="need teachcam's second look"):
        deploy.main(["taught.onnx", "--format", "onnx", "--out", "exported"])

    write_pictures(Path("balls"), "ball", range(10, 20))
    finetune.main(["balls", "--base", "taught.onnx", "--epochs", "30", "--out", "run"])
    ball, card = read_model(Path("run/model.onnx")).objects
    assert ball.trained_head and not ball.general_head and len(ball.crops) > len(taught.objects[0].crops)
    detector, cards = Detector("run/model.onnx"), pictures_of("card", range(100, 104))
    assert exactly_found(detector, pictures_of("ball", range(100, 108))) >= 5
    assert card.general_head and exactly_found(detector, cards) == exactly_found(Detector(taught), cards) >= 3
    assert YOLO("run/model.onnx", task="detect").predict(cards[0][0], verbose=False)[0].names == {0: "ball"}

    deploy.main(["run/model.onnx", "--format", "onnx", "--out", "exported"])
    assert "It does not find these, which use another finder: card." in capsys.readouterr().out
    (exported,) = Path("exported").iterdir()
    assert Detector(exported).info.names == ("ball",) and b"teachcam_arrays" not in exported.read_bytes()
