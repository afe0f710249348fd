import numpy as np
import pytest

from teachcam.boxes import Box, Boxes
from teachcam.inference.judging import MOST_DOUBTFUL, Judge
from teachcam.inference.objects import Head, KnownObject
from teachcam.inference.shipped import DESCRIPTION_LENGTH, FEATURE_LENGTH, Proposals

LOOK = np.eye(DESCRIPTION_LENGTH + 1, dtype=np.float32)[0]  # a description's first number is the verdict


def decided(judge, candidates, verdicts):
    descriptions = np.zeros((len(candidates), DESCRIPTION_LENGTH), np.float32)
    descriptions[:, 0] = verdicts
    return judge.decide(candidates, descriptions, 0.5)[0]


def trained(*boxes):
    judge = Judge([KnownObject("a", (Head(0, look=LOOK, gate=-3, sure=1),))], 0.5, [0.5])
    return judge, judge.of_trained(
        0, Boxes.of(Box("a", (x, 0, x + side, side), score) for x, side, score in boxes), 0.5
    )


def general(xyxy, *margins):
    """Each object's ranking reads one feature."""
    rankings = np.eye(FEATURE_LENGTH + 2, dtype=np.float32)
    heads = [Head(ranking=ranking, look=LOOK, gate=-2) for ranking in rankings[: len(margins)]]
    judge = Judge([KnownObject(name, (head,)) for name, head in zip("ab", heads, strict=False)], 0.5, [])
    features = np.pad(np.transpose(margins), ((0, 0), (0, FEATURE_LENGTH - len(margins))))
    return judge, judge.of_general(Proposals(np.array(xyxy, np.float32), np.zeros(len(xyxy)), features))


def test_only_a_doubtful_box_gets_a_look_which_can_drop_it_or_keep_it():
    judge, candidates = trained((0, 50, 0.95), (100, 50, 0.6), (200, 50, 0.2), (10, 20, 0.2), (300, 50, 0.01))
    assert candidates.needs_look.tolist() == [False, True, True]  # a sure box's faint part is not worth one
    found = decided(judge, candidates, [-9, -2, 3])
    assert found.xyxy[:, 0].tolist() == [0, 200] and found.scores[0] == pytest.approx(0.95)
    assert decided(judge, candidates, np.nan).xyxy[:, 0].tolist() == [0]


def test_a_crowd_of_doubtful_boxes_costs_few_looks_and_none_is_lost():
    judge, candidates = trained(*((60 * place, 50, 0.6) for place in range(30)))
    assert candidates.needs_look.sum() == MOST_DOUBTFUL and len(decided(judge, candidates, 0)) == 30


def test_a_part_joins_its_whole_and_neighbours_stay_apart():
    judge, candidates = general(
        [(0, 0, 100, 100), (0, 0, 100, 40), (95, 0, 200, 100), (300, 0, 400, 90)], [3, 1, 3, -3]
    )
    found = decided(judge, candidates, 0)
    assert len(candidates) == 3 and found.xyxy[:, 0].tolist() == [0, 95] and 90 < found.xyxy[0, 3] < 100


def test_one_box_gets_one_name_and_an_object_may_lie_on_another():
    judge, candidates = general([(0, 0, 200, 200), (20, 20, 70, 70)], [6, -9], [4, 3])
    assert [(box.label, round(box.xyxy[2], -1)) for box in decided(judge, candidates, 0)] == [("a", 200), ("b", 70)]
