"""What pasting on backdrops gives a run, away from its own pictures."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from teachcam import Detector, UserError
from teachcam.boxes import Box, Boxes
from teachcam.pictures import digest_of
from teachcam.runs.events import Failed, from_line
from teachcam.runs.folder import Run
from teachcam.scoring.metrics import Evaluation
from teachcam.synthesis import drawn
from teachcam.synthesis.backdrops import is_held_out
from tests.support import metrics_of, put, put_labelled
from train import finetune


def target_on(picture, x, y, radius):
    for ring in range(4):
        cv2.circle(picture, (x, y), radius * (4 - ring) // 4, (240, 240, 240) if ring % 2 else (30, 30, 220), -1)
    return picture, Box("target", (x - radius, y - radius, x + radius, y + radius))


def test_taught_on_one_grey_wall_it_is_found_in_clutter_and_quiet_about_the_rest():
    rng = np.random.default_rng(0)
    for index in range(8):
        picture, box = target_on(np.full((240, 320, 3), 120, np.uint8), 70 + 25 * index, 80 + 80 * (index % 2), 60)
        put_labelled(Path("set", f"{'abcdefgh'[index]}.jpg"), [box], picture)
    paths = [Path("photos", f"{index}.jpg") for index in range(600)]
    photos = [put(path, drawn.clutter(160, rng)) for path in paths if is_held_out(path) or int(path.stem) < 80]
    finetune.main(["set", "--backdrops", "photos", "--epochs", "150", "--out", "run"])

    run = Run(Path("run"))
    detector, generalisation = Detector(run.model), run.results().generalisation
    assert (
        generalisation.photos >= 20
        and generalisation.photos_with_a_box <= 0.1
        and generalisation.composites_found_turned >= 0.75
    )
    assert {is_held_out(photo) for photo in photos if digest_of(photo) in detector.info.trained_on} == {False}
    assert metrics_of(run)["false_alarms"] is None and "composites" in run.report.read_text(encoding="utf-8")
    elsewhere = [target_on(drawn.clutter(416, rng), *rng.integers(60, 350, 2).tolist(), 30) for _ in range(10)]
    pairs = [(Boxes.of([box]), detector(picture)) for picture, box in elsewhere]
    assert Evaluation(pairs).recall(detector.conf) >= 0.8


def test_a_failure_is_an_event(capsys):
    with pytest.raises(UserError):
        finetune.main(["nowhere", "--events"])
    (line,) = capsys.readouterr().out.splitlines()
    assert isinstance(from_line(line), Failed) and "no such folder" in json.loads(line)["text"]
