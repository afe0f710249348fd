"""The general base's recipe at a tiny scale, with stand-ins for the large models that prepare its material."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from teachcam.boxes import Box, areas, intersections
from teachcam.dataset import read_dataset
from teachcam.synthesis.decoys import scrap_of
from tests.support import blotches, put, put_labelled
from train.export.checkpoint import load_checkpoint
from train.families.nano.network import FEATURE_LENGTH, build_nano
from train.recipes.general import material, scenes, teachers, training

BOTTLE, UNLABELLED = Box("bottle", (10, 10, 50, 50)), [60.0, 20, 100, 60]


@pytest.fixture
def data(monkeypatch):
    rng = np.random.default_rng(0)
    found = np.array([BOTTLE.xyxy, UNLABELLED]), ["bottle", "cup"]
    monkeypatch.setattr(teachers, "Finder", lambda: lambda picture: found)
    monkeypatch.setattr(teachers, "Cutter", lambda: lambda picture, xyxy: [scrap_of(picture, rng) for _ in xyxy])
    monkeypatch.setattr(teachers, "Describer", lambda: lambda crops: torch.randn(len(crops), 300))
    monkeypatch.setattr(material, "DRAWN_THINGS", 30)
    monkeypatch.setattr(training, "build_nano", lambda names: build_nano(names, pretrained=False))
    for index in range(16):
        put_labelled(Path("data", "everyday", f"{index}.jpg"), [BOTTLE], blotches(index, (160, 120)))
        put(Path("data", "cut-outs", f"{index}.png"), cv2.imencode(".png", scrap_of(blotches(index), rng))[1].tobytes())
    return Path("data")


def test_the_recipe_gives_a_plain_checkpoint_that_remembers_only_what_it_trained_on(data):
    model, info = load_checkpoint(training.train_general_base(data, Path("out"), 24, "cpu"))
    samples = read_dataset(data / "everyday").samples
    assert info.names == ("thing",) and len(info.trained_on) < len(samples)
    assert info.trained_on == {sample.facts.digest for sample in samples if not material.is_kept_out(sample)}
    assert model.state_dict().keys() == build_nano(info.names, pretrained=False).state_dict().keys()


def test_every_thing_gets_one_box_and_a_description_of_its_own_and_none_is_made_twice(data, monkeypatch):
    made = material.prepare_material(data, Path("out"))
    assert all(boxes.xyxy.tolist() == [list(BOTTLE.xyxy), UNLABELLED] for boxes in made.photos.boxes)
    numbers = np.concatenate([boxes.track_ids for boxes in made.photos.boxes])
    assert numbers.tolist() == list(range(len(made.sprites), len(made.descriptions)))

    for name in ("Finder", "Cutter", "Describer"):
        monkeypatch.delattr(teachers, name)
    assert material.prepare_material(data, Path("out")).descriptions.allclose(made.descriptions)


def test_pasted_things_touch_but_stay_in_sight():
    rng, touching = np.random.default_rng(0), 0
    for _ in range(30):
        heap = scenes.Heap((blotches(0, (224, 224)), scenes.Boxes.of([], material.NAMES)), rng)
        for number in range(4):
            heap.is_touching = number > 0
            heap.add(np.full((40, 40, 4), 255, np.uint8), (40, 50), 0, "thing", number)
        boxes = heap.as_it_is()[1]
        covered = np.triu(intersections(boxes.xyxy, boxes.xyxy) / areas(boxes.xyxy)[:, None], 1)
        assert covered.max() < 0.4 and len(set(boxes.track_ids)) == len(boxes) > 1
        touching += covered.any()
    assert touching > 20


def test_naming_can_be_learned_only_from_features_that_tell_things_apart():
    torch.manual_seed(0)
    descriptions, things = torch.nn.functional.normalize(torch.randn(20, 16)), torch.arange(20)

    def loss_reached(features):
        naming = training.Naming(descriptions)
        optimizer = torch.optim.Adam(naming.parameters(), 0.02)
        for _ in range(40):
            optimizer.zero_grad()
            (loss := naming(features, things)).backward()
            optimizer.step()
        return loss.item()

    distinct = 2 * torch.nn.functional.normalize(torch.randn(20, FEATURE_LENGTH))
    assert loss_reached(distinct) < 0.5 < 2.5 < loss_reached(distinct[:1] + 0.01 * distinct)
