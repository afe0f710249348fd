"""What is said of a take or a correction. A stand-in model finds its object in the frames that a test chooses."""

from dataclasses import replace

import numpy as np
import pytest

from teachcam import Boxes
from teachcam.inference.objects import Crop, KnownObject, Model
from teachcam.pictures import encode_jpeg
from teachcam.teaching import corrections, refining
from teachcam.teaching.cards import Version
from tests.support import MUG

EARLIER, TAKE = range(100, 112), range(36)


def frames(numbers):
    return [(np.array(number), Boxes.of([MUG])) for number in numbers]


def knowing(numbers):
    return Model((KnownObject("mug"),), trained_on=frozenset(numbers))


def learn_take(monkeypatch, before, gains=(), loses=()):
    """It also finds every frame that it has learned, as an overfitted model would."""

    def learn(model, pictures):
        return knowing((model.trained_on | {*gains, *(int(picture) for picture, _ in pictures)}) - set(loses))

    monkeypatch.setattr(refining, "learn", learn)
    monkeypatch.setattr(
        refining, "Detector", lambda model: lambda picture: Boxes.of([MUG] * (int(picture) in model.trained_on))
    )
    return refining.learn_take(before, frames(TAKE), [], frames(EARLIER if before.objects else []))


@pytest.mark.parametrize(
    ("gains", "grade", "found"),
    [((), "Hardly known", 0), (TAKE[::2], "Partly known", 6), (TAKE, "Known well in one place", 12)],
)
def test_it_is_graded_only_on_frames_that_it_had_not_learned(gains, grade, found, monkeypatch):
    model = learn_take(monkeypatch, Model(), gains).model
    said = refining.how_well_known(model.objects[0].scores, Version("", "", "", takes=1))
    assert said[0] == grade and f" {found} of 12 " in said[1] and model.trained_on == set(TAKE)


@pytest.mark.parametrize(
    ("before", "change", "verdict"),
    [
        (EARLIER, {"gains": TAKE}, "That helped."),
        ([*EARLIER, *TAKE], {"loses": [30]}, "That made no clear difference."),
        ([*EARLIER, *TAKE], {"loses": TAKE}, "That made it worse."),
        (EARLIER, {"gains": TAKE, "loses": EARLIER}, "That made it worse in the earlier takes"),
    ],
)
def test_a_take_that_makes_it_worse_beyond_noise_is_held_back(before, change, verdict, monkeypatch):
    taught = learn_take(monkeypatch, knowing(before), **change)
    assert taught.news.startswith(verdict) and taught.is_held_back == ("worse" in verdict)


@pytest.mark.parametrize(("lost", "is_held_back"), [(1, False), (9, True)])
def test_a_correction_that_costs_what_it_knew_is_held_back(lost, is_held_back, monkeypatch):
    def detector(model):
        return lambda picture: Boxes.of([MUG] * (round(picture.mean() / 20) in model.trained_on))

    greys = [Crop(encode_jpeg(np.full((120, 200, 3), 20 * n, np.uint8)), np.float32([MUG.xyxy])) for n in range(9)]
    before = Model((KnownObject("mug", crops=tuple(greys)),), trained_on=frozenset(range(9)))
    monkeypatch.setattr(corrections, "learn_mistake", lambda *_: replace(before, trained_on=frozenset(range(lost, 9))))
    for module in (corrections, refining):
        monkeypatch.setattr(module, "Detector", detector)
    assert corrections.correct(before, np.full((9, 9), 240), MUG, "").is_held_back == is_held_back


def test_wrong_boxes_lower_the_grade_and_nothing_is_said_unmeasured():
    version = Version("", "", "")
    assert refining.how_well_known(refining.Tally(12, 12, 14).scores, version)[0] == "Hardly known"
    assert refining.how_well_known({}, replace(version, takes=1))[0] == "Not measured yet"
