import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from teachcam import Detector
from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.runs.schedule import Schedule
from teachcam.scoring.metrics import Evaluation
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.cube.scenes import CUBE_CLASS, random_room, random_scene
from teachcam.synthesis.rehearsal import Rehearsed
from teachcam.synthesis.views import DatasetViews, LabelledFiles
from tests.support import put_labelled
from train import finetune
from train.engine.keeping import earlier_samples, with_rehearsal
from train.export.checkpoint import load_checkpoint
from train.families.learner import Knowledge, TrainingPlan
from train.families.nano.bases import GENERAL_BASE, load_base
from train.families.nano.learner import Nano


def odd_cube(seed):
    """A ball with rings on it, which the cube detector takes for nothing."""
    rng = np.random.default_rng(seed)
    picture, radius = random_room(rng, 256, 192), int(rng.integers(22, 45))
    x, y = rng.integers(50, (206, 142)).tolist()
    for ring, colour in enumerate([(200, 30, 160), (250, 250, 250), (200, 30, 160)]):
        cv2.circle(picture, (x, y), radius * (3 - ring) // 3, colour, -1, cv2.LINE_AA)
    return picture, [Box(CUBE_CLASS, (x - radius, y - radius, x + radius, y + radius))]


def write_odd_cubes(folder, seeds, label=CUBE_CLASS):
    for seed in seeds:
        picture, (box,) = odd_cube(seed)
        put_labelled(
            folder / f"{'abcdefghijklmnopqrstuvwxyz'[seed % 26] * 3}.jpg", [box._replace(label=label)], picture
        )
    return read_dataset(folder).samples


def test_an_odd_cube_is_learned_and_the_others_are_kept_with_about_as_few_false_alarms(capsys, monkeypatch):
    monkeypatch.setattr("teachcam.teaching.publishing.QUICK_ATTEMPTS", 0)  # quantising is slow, and tested elsewhere
    write_odd_cubes(Path("odd"), range(12))
    finetune.main(["odd", "--epochs", "60", "--out", "run"])
    assert "Rehearsing rendered cubes" in capsys.readouterr().out
    before, after, rng = Detector(), Detector("run/model.onnx"), np.random.default_rng(0)
    assert after.conf == before.conf

    odd = [odd_cube(seed)[0] for seed in range(100, 110)]
    assert sum(len(before(picture)) for picture in odd) <= 1 and sum(len(after(picture)) == 1 for picture in odd) >= 9
    scenes = [random_scene(rng, 416, 234, cubes=3) for _ in range(40)]
    old, new = (Evaluation([(truth, model(picture)) for picture, truth in scenes]) for model in (before, after))
    assert new.recall(after.conf) >= old.recall(before.conf) - 0.05 > 0.9 and new.recall(0.8) > 0.8
    # Runs differ, as their threads do: of 200 rooms, 3 to 17 get a box, where 11 did. A new look made that 50 or more.
    rooms = [random_room(rng, 256, 192) for _ in range(200)]
    assert sum(len(after(room)) for room in rooms) <= sum(len(before(room)) for room in rooms) + 25
    assert np.array_equal(after.objects[0].trained_head.look, before.objects[0].trained_head.look)


def test_only_a_class_that_the_base_was_taught_is_kept():
    assert load_base("bundled", ["mug", "rubix cube"]).knowledge[:2] == (("rubix cube",), Detector().conf)
    assert load_base("bundled", load_checkpoint(GENERAL_BASE)[1].names[:1]).knowledge is None


@pytest.fixture
def lineage(tmp_path):
    """Two runs, of which the second began from the first, and the pictures of each."""
    samples, base = {}, "bundled"
    for name, seeds in (("first", range(3)), ("second", range(3, 6))):
        samples[name] = write_odd_cubes(tmp_path / name, seeds, "Cup")
        (run := Run(tmp_path / f"{name}-run")).folder.mkdir()
        run.save_options(RunOptions([str(tmp_path / name)], base=base))
        base = str(run.checkpoint)
    return Knowledge(("cup",), 0.6, Path(base)), samples


def test_the_pictures_of_all_earlier_runs_are_rehearsed_as_long_as_they_are_there(lineage, tmp_path):
    knowledge, samples = lineage
    learned = samples["first"] + samples["second"][:2]
    digests = {sample.facts.digest for sample in learned}
    assert {sample.path for sample in earlier_samples(knowledge, digests)} == {sample.path for sample in learned}
    assert not earlier_samples(knowledge._replace(names=("pen",)), digests)

    files = LabelledFiles([learned[0].path], [learned[0].boxes])
    lesson, backdrops = DatasetViews(files, np.array([60])), Backdrops([], np.random.default_rng(0))
    views, note = with_rehearsal(lesson, knowledge, digests, 416, backdrops)
    assert "Rehearsing 5 pictures" in note
    assert {isinstance(views.batch(2, Schedule(100))[0], Rehearsed) for _ in range(15)} == {True, False}

    shutil.rmtree(tmp_path / "first")
    assert len(earlier_samples(knowledge, digests)) == 2
    assert (
        with_rehearsal(lesson, knowledge._replace(checkpoint=tmp_path / "a.pt"), digests, 416, backdrops)[0] is lesson
    )


@pytest.mark.parametrize("name", ["yolo11n", "yolo26n"])
def test_a_stock_base_starts_with_its_answers_for_a_known_class_and_is_held_to_them(name, stock_checkpoint):
    path, batch = stock_checkpoint(name), [Rehearsed(*random_scene(np.random.default_rng(0), 128, 128))]
    learner, blob = Nano.start(RunOptions([], base=str(path)), ["dog", "Bee"]), torch.rand(1, 3, 64, 64)
    old, new = (model(blob)[1] for model in (load_checkpoint(path)[0], learner.network))
    old, new = (answers.get("one2one", answers)["scores"][0] for answers in (old, new))
    assert torch.allclose(new[1], old[1], atol=1e-5) and new[0].sigmoid().max() < 0.01

    learner.prepare(plan := TrainingPlan([], None, Schedule(10), Path("run"), print))
    learner.network.train()
    unchanged = learner.backward(batch, plan).loss
    learner.network.model[0].conv.weight.data *= 1.5
    assert abs(unchanged) < 0.01 and learner.backward(batch, plan).loss > 0.1
