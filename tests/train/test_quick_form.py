"""The 8-bit form of our network, and the check that decides whether a run keeps it."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from ultralytics import YOLO

from teachcam import Boxes, Detector
from teachcam.boxes import pairwise_iou
from teachcam.dataset import read_dataset
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.opening import open_network
from teachcam.inference.quick_network import QuickNetwork
from teachcam.scoring.generalisation import HeldOut
from teachcam.scoring.quick_check import QuickCheck
from teachcam.synthesis.cube.scenes import random_scene
from teachcam.synthesis.pasted_views import CutOuts
from teachcam.teaching.publishing import publish, restamp, set_quick_form
from tests.support import CUBE, MUG, SCENE_SIZES, cube_frames, put_labelled
from train.export.quick.graph import quick_form
from train.export.quick.rounding import WEIGHT_LIMIT, rounded


class Scenes:
    def __init__(self):
        self._rng = np.random.default_rng(0)

    def batch(self, count, schedule):
        """Small and large, as a run's are. Small ones alone would leave the ranges too narrow."""
        return [random_scene(self._rng, side, side, cubes=2) for side in (192, 320)]


@pytest.fixture(scope="module")
def good_form():
    return quick_form(BUNDLED_MODEL, Scenes())


@pytest.fixture
def model():
    set_quick_form(path := Path(shutil.copy(BUNDLED_MODEL, "model.onnx")), None)
    return path


@pytest.mark.parametrize("size", SCENE_SIZES)
def test_it_finds_the_boxes_that_the_floats_find(model, good_form, size):
    set_quick_form(model, good_form)
    picture = random_scene(np.random.default_rng(1), *size, cubes=2)[0]
    quick = open_network(model)
    assert isinstance(quick, QuickNetwork)
    found, expected = Detector(quick, conf=0.5)(picture), Detector(OnnxNetwork(model), conf=0.5)(picture)
    assert len(found) == len(expected) > 0 and pairwise_iou(found.xyxy, expected.xyxy).max(axis=1).min() > 0.9
    np.testing.assert_allclose(found.scores, expected.scores, atol=0.05)


def test_plain_ultralytics_runs_a_model_that_has_one_and_a_new_stamp_keeps_it(model, good_form):
    set_quick_form(model, good_form)
    restamp(model, Detector().info)
    assert isinstance(open_network(model), QuickNetwork)
    (result,) = YOLO(model)(picture := cube_frames(1)[0], conf=0.5, imgsz=416)
    np.testing.assert_allclose(result.boxes.xyxy, Detector(OnnxNetwork(model))(picture).xyxy, atol=0.5)


def test_one_that_cannot_run_is_named_and_the_floats_are_used(model, caplog):
    set_quick_form(model, b"no graph")
    assert len(Detector(model)(cube_frames(1)[0])) == 1 and "8-bit network failed" in caplog.text


def republish(model, held_out, quantise):
    return publish(model, partial(shutil.copy, model), quantise, held_out.examine, lambda _: Detector().info)


@pytest.mark.parametrize("is_good", [True, False])
def test_a_run_keeps_it_only_if_it_finds_as_much(model, is_good, monkeypatch):
    if not is_good:
        monkeypatch.setattr("train.export.quick.graph.HEADROOM", 300)  # so that a byte's steps are useless
    for index in range(6):
        picture, boxes = random_scene(np.random.default_rng(index), 640, 480, cubes=1)
        put_labelled(Path("set", f"{index}.jpg"), list(boxes), picture)
    held_out = HeldOut(read_dataset(Path("set")).samples, [], CutOuts((), {}), 0)
    _, tried, check = republish(model, held_out, lambda draft: quick_form(draft, Scenes()))
    assert check.is_passed == isinstance(open_network(model), QuickNetwork) == is_good
    assert tried.validation.overall.map50 > 0.95


def test_a_run_neither_keeps_nor_praises_one_that_cannot_run(model):
    put_labelled(Path("set", "a.jpg"), [CUBE])
    restamp(model, Detector().info)
    before, held_out = model.read_bytes(), HeldOut(read_dataset(Path("set")).samples, [], CutOuts((), {}), 0)
    assert republish(model, held_out, lambda _: b"no graph").quick_check is None and model.read_bytes() == before


def answers(hits, alarms):
    nothing = Boxes.of([], [CUBE.label])
    pairs = [(Boxes.of([CUBE]), Boxes.of([CUBE._replace(score=score)])) for score in hits]
    return pairs + [(nothing, Boxes.of([CUBE._replace(xyxy=MUG.xyxy, score=score)])) for score in alarms]


def test_shifted_scores_cost_nothing_and_objects_that_sink_among_the_false_alarms_do():
    hits, alarms = np.linspace(0.6, 0.9, 100), np.linspace(0.1, 0.5, 100)
    exact = answers(hits, alarms)
    assert QuickCheck.of(exact, answers(hits / 2, alarms / 2)) == QuickCheck(100, 1, 1)
    assert QuickCheck.of(exact, answers([0.2, *hits[1:]], alarms)).is_passed
    assert not QuickCheck.of(exact, answers([0.2, 0.2, *hits[2:]], alarms)).is_passed
    assert not QuickCheck.of(exact, answers(hits, alarms + 0.2)).is_passed


def test_rounding_makes_up_for_its_own_errors():
    rng = np.random.default_rng(0)
    patches = 100 + 40 * rng.normal(size=(500, 1, 1, 1)) + 3 * rng.normal(size=(500, 8, 3, 3))
    kernel, inputs = rng.normal(size=(16, 8, 3, 3)), patches.reshape(500, -1).T
    whole, units, bias = rounded(kernel, np.zeros(16), patches, np.ones(8))
    exact, units = kernel.reshape(16, -1) @ inputs, units[:, None]
    error = whole.reshape(16, -1) * units @ inputs + bias[:, None] - exact
    plain_error = np.rint(kernel.reshape(16, -1) / units) * units @ inputs - exact
    assert np.abs(whole).max() <= WEIGHT_LIMIT and np.square(error).mean() < np.square(plain_error).mean() / 100
