"""Backdrops, the threshold and the verdict."""

import io
import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from teachcam import Detector, UserError
from teachcam.boxes import Box, Boxes
from teachcam.downloads.extras import BACKDROPS, SEGMENTER, Extra
from teachcam.pictures import digest_of
from teachcam.runs.events import Failed, from_line
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.runs.results import Generalisation
from teachcam.scoring.generalisation import CAREFUL_THRESHOLD, Trial
from teachcam.scoring.metrics import Evaluation
from teachcam.scoring.verdict import Circumstances, judge
from teachcam.synthesis import drawn
from teachcam.synthesis.backdrops import is_held_out
from teachcam.teaching.backdrops import find_backdrops, offer_downloads
from tests.support import CUBE, blotches, metrics_of, put, put_labelled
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


def found_with(scores):
    return Evaluation([(Boxes.of([CUBE]), Boxes.of([CUBE._replace(score=score)])) for score in scores])


def trial_with(alarms):
    """Three fifths of its photos choose the threshold, and the rest are like them."""
    return Trial([(Boxes.of([], [CUBE.label]), Boxes.of([CUBE._replace(score=score)])) for score in alarms] * 5, [], [])


def test_the_threshold_is_raised_until_unrelated_photos_are_quiet():
    trial = trial_with(np.append(np.zeros(180), np.linspace(0.3, 0.7, 20)))
    threshold = trial.threshold(found_with([0.9] * 3))
    assert 0.65 < threshold < 0.75 and trial.at(threshold).photos_with_a_box <= 0.01


def test_with_no_photos_the_threshold_is_careful_and_nothing_is_claimed():
    trial = Trial([], [], [])
    assert trial.threshold(found_with([0.2, 0.9])) == CAREFUL_THRESHOLD and trial.at(0.5) == Generalisation()


def test_a_class_that_really_is_in_the_photos_is_not_silenced():
    alarms, validation = np.append(np.zeros(150), np.full(50, 0.95)), found_with(np.linspace(0.4, 0.9, 40))
    assert validation.recall(trial_with(alarms).threshold(validation)) >= 0.85


def test_backdrops_that_are_labelled_with_the_class_are_left_out():
    for name in "ab":
        put(Path("photos", "images", f"{name}.jpg"), blotches(0))
    put(Path("photos", "labels.csv"), "filename,class,xmin,ymin,xmax,ymax\na.jpg,cat,1,1,9,9\nb.jpg,dog,1,1,9,9\n")
    said = []
    assert [path.name for path in find_backdrops(RunOptions([], backdrops="photos"), ["Cat"], said.append)] == ["b.jpg"]
    assert "cat" in said[0].text


@pytest.mark.parametrize(("is_terminal", "fetched", "declined"), [(True, ["backdrops"], True), (False, [], False)])
def test_downloads_are_offered_once_and_only_in_a_terminal(monkeypatch, is_terminal, fetched, declined):
    answers, calls, said = io.StringIO("y\nn\n"), [], []
    answers.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stdin", answers)
    monkeypatch.setattr(Extra, "fetch", lambda extra, _: calls.append(extra.name))
    offer_downloads(RunOptions([]), True, said.append)
    assert (calls, SEGMENTER.is_declined, BACKDROPS.is_declined) == (fetched, declined, False)
    assert "teachcam fetch segmenter" in said[-1].text


@pytest.mark.parametrize(
    ("recall", "travel", "words", "advice"),
    [
        (0.2, Generalisation(100, 0.0, 10, 0.9, 0.9), "not learned", "longer"),
        (1.0, Generalisation(), "may not travel", "photographs"),
        (1.0, Generalisation(100, 0.2, 10, 0.9, 0.9), "20% of unrelated", "longer"),
        (1.0, Generalisation(100, 0.0, 10, 0.4, 0.2), "may miss", "another place"),
        (1.0, Generalisation(100, 0.0, 10, 0.9, 0.8), "Ready", "another place"),
    ],
)
def test_the_verdict(recall, generalisation, words, advice):
    verdict = judge(recall, generalisation, Circumstances(40, 1, 5000, True, True))
    assert words in verdict.headline and advice in verdict.advice and verdict.is_good == (words == "Ready")


def test_a_failure_is_an_event(capsys):
    with pytest.raises(UserError):
        finetune.main(["nowhere", "--events"])
    (line,) = capsys.readouterr().out.splitlines()
    assert isinstance(from_line(line), Failed) and "no such folder" in json.loads(line)["text"]
