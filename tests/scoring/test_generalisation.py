from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from teachcam.dataset import read_dataset
from teachcam.inference.model_info import ModelInfo
from teachcam.pictures import digest_of
from teachcam.scoring.generalisation import HeldOut, highest_scores
from teachcam.synthesis.pasted_views import CutOuts
from tests.support import CUBE, put, put_labelled


class Brightness:
    """Finds one box, whose score is the picture's brightness."""

    fixed_size, info = None, ModelInfo(("cube",), size=64)

    def __init__(self):
        self.calls = []

    def __call__(self, blob):
        self.calls.append(None)
        return np.array([[20, 20, 10, 10, blob[0, 0, 20, 20]]], np.float32).T

    def opened(self, threads):
        return self


@pytest.fixture
def held_out():
    put_labelled(Path("set", "a.jpg"), [CUBE])
    greys = [grey for step in range(40) for grey in (20 + 2 * step, 160 + 2 * step)]
    photos = [put(Path("photos", f"{grey}.jpg"), np.full((64, 64, 3), grey, np.uint8)) for grey in greys]
    cut_outs = CutOuts(("cube",), {"cube": [np.full((40, 40, 4), 255, np.uint8)]})
    return HeldOut(read_dataset(Path("set")).samples, photos, cut_outs, 100)


def test_once_prepared_it_reads_no_photo_and_every_second_one_is_reserved(held_out):
    held_out.prepare()
    for photo in held_out.photos:
        photo.unlink()
    trial = held_out.examine(Brightness().opened).elsewhere
    assert (len(trial.choosing), len(trial.reserved), len(trial.turned)) == (40, 40, 8)
    assert highest_scores(trial.choosing).max() < 0.5 < highest_scores(trial.reserved).min()
    alone = held_out.examine(Brightness().opened, with_photos=False).elsewhere
    assert alone.at(0.5).photos_with_a_box is None and len(alone.turned) == 8


def test_photos_that_are_damaged_or_were_trained_on_are_not_counted(held_out):
    held_out.photos[1].write_bytes(b"damaged")
    network = Brightness()
    network.info = replace(network.info, trained_on=frozenset({digest_of(held_out.photos[3])}))
    assert held_out.examine(network.opened).elsewhere.at(0.5).photos == 38


def test_a_second_form_is_only_tried_on_the_photos_that_scored_highest(held_out):
    first = held_out.examine((network := Brightness()).opened)
    second = held_out.examine((other := Brightness()).opened, first)
    assert len(network.calls) - len(other.calls) == 60
    pairs = zip(first.elsewhere.reserved, second.elsewhere.reserved, strict=True)
    asked = [again for earlier, again in pairs if again is not earlier]
    assert sorted(highest_scores(asked)) == sorted(highest_scores(first.elsewhere.reserved))[-10:]
