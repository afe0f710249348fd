import numpy as np

from teachcam.boxes import Boxes
from teachcam.runs.results import Generalisation
from teachcam.scoring.generalisation import Trial
from teachcam.scoring.metrics import Evaluation
from teachcam.teaching.threshold import CAREFUL_THRESHOLD, choose_threshold
from tests.support import CUBE


def found_with(scores):
    return Evaluation([(Boxes.of([CUBE]), Boxes.of([CUBE._replace(score=score)])) for score in scores])


def trial_with(alarms):
    photos = [(Boxes.of([], [CUBE.label]), Boxes.of([CUBE._replace(score=score)])) for score in alarms]
    return Trial(photos, photos)


def test_the_threshold_is_raised_until_unrelated_photos_are_quiet():
    trial = trial_with(np.append(np.zeros(180), np.linspace(0.3, 0.7, 20)))
    threshold = choose_threshold(found_with([0.9] * 3), trial)
    assert 0.65 < threshold < 0.75 and trial.at(threshold).photos_with_a_box <= 0.01


def test_with_no_photos_the_threshold_is_careful_and_nothing_is_claimed():
    trial = Trial()
    assert choose_threshold(found_with([0.2, 0.9]), trial) == CAREFUL_THRESHOLD and trial.at(0.5) == Generalisation()


def test_a_class_that_really_is_in_the_photos_is_not_silenced():
    alarms, validation = np.append(np.zeros(150), np.full(50, 0.95)), found_with(np.linspace(0.4, 0.9, 40))
    assert validation.recall(choose_threshold(validation, trial_with(alarms))) >= 0.85


def test_the_reserved_photos_do_not_choose():
    quiet, loud = trial_with(np.full(100, 0.5)), trial_with(np.full(100, 0.8))
    assert choose_threshold(found_with([0.9] * 3), Trial(quiet.choosing, loud.reserved)) == 0.59


def test_a_base_that_knew_the_class_keeps_its_threshold_while_photos_are_quiet():
    validation = found_with([0.9] * 3)
    assert choose_threshold(validation, Trial(), 0.4) == 0.4
    assert choose_threshold(validation, trial_with(np.full(100, 0.38)), 0.4) == 0.4
    assert choose_threshold(validation, trial_with(np.full(100, 0.5)), 0.4) == 0.59
