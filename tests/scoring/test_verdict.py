import pytest

from teachcam.runs.results import Generalisation
from teachcam.scoring.verdict import Circumstances, judge


@pytest.mark.parametrize(
    ("recall", "generalisation", "words", "advice"),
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
