import numpy as np
import pytest

from teachcam.runs.results import Generalisation
from teachcam.scoring.false_alarms import false_alarm_range
from teachcam.scoring.metrics import Scores
from teachcam.scoring.verdict import Circumstances, judge

QUIET = Generalisation(100, 0.0, 10, 0.9, 0.8, 0.0, 0.07)


def held_out(found, wrong):
    return Scores(20, 1, 1, found / (found + wrong), found / 20, 1, None, wrong)


@pytest.mark.parametrize(
    ("found", "wrong", "generalisation", "words", "advice", "is_good"),
    [
        (4, 0, QUIET, "not learned enough: it found 4 of 20", "longer", False),
        (10, 0, QUIET, "found 10 of 20 objects in your held-out pictures", "longer", False),
        (20, 9, QUIET, "with 9 wrong boxes", "longer", False),
        (20, 0, Generalisation(), "were not measured", "photographs", False),
        (20, 0, Generalisation(100, 0.2, 10, 0.9, 0.9, 0.05, 0.4), "5% to 40%", "longer", False),
        (20, 0, Generalisation(100, 0.0, 10, 0.4, 0.2, 0.0, 0.07), "20 of 20", "another place", False),
        (20, 0, QUIET, "0% to 7% of other photos (95% range)", "another place", True),
    ],
)
def test_the_verdict(found, wrong, generalisation, words, advice, is_good):
    verdict = judge(held_out(found, wrong), generalisation, Circumstances(40, 1, 5000, True))
    assert words in verdict.headline and advice in verdict.advice and verdict.is_good == is_good
    assert "anywhere" not in verdict.headline


def test_near_misses_and_few_photos_widen_the_range():
    silent, close = np.zeros(300), np.append(np.zeros(280), np.full(20, 0.65))
    low, high = false_alarm_range(silent, 0.7)
    assert low == 0 < high < min(false_alarm_range(close, 0.7)[1], false_alarm_range(silent[:30], 0.7)[1])


def test_a_model_that_boxes_everything_is_said_to():
    low, high = false_alarm_range(np.ones(300), 0.5)
    assert 0.9 < low < high == 1
