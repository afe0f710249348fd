"""Which of the segmenter's answers is taken for one of several look-alikes."""

from types import SimpleNamespace

import numpy as np
import pytest

from teachcam.labelling.sam.lookalikes import Wanted, find_twin
from teachcam.labelling.sam.memory import Found
from teachcam.labelling.sam.outlines import Shape

LEFT, RIGHT, BOTH, HALF_OF_LEFT = (10, 20, 40, 80), (60, 20, 90, 80), (10, 20, 90, 80), (10, 55, 40, 80)


def found(box, likeness=0.95):
    return Found(Shape(np.array(box, float), None, 0.9), 9, likeness, None, None, 0)


def chosen(recognised, taken, likeness_of_right=0.95):
    """A click gives the cup on that side of the picture."""
    memory = SimpleNamespace(
        recognised=lambda _: [found(recognised)],
        likeness_by_cell=lambda _: np.array([[0.9, 0.8], [0.7, 0.6]]),
        at_point=lambda _, point: [found(LEFT) if point[0] < 50 else found(RIGHT, likeness_of_right)],
    )
    wanted = Wanted(np.array(LEFT), np.array([30, 60]), np.reshape(taken, (-1, 4)))
    shape = find_twin(memory, SimpleNamespace(window=np.array([0, 0, 100, 100])), wanted).shape
    return shape and tuple(shape.xyxy)


def test_a_box_around_two_gives_way_to_the_expected_one():
    assert chosen(BOTH, taken=[]) == LEFT


@pytest.mark.parametrize("recognised", [LEFT, BOTH, HALF_OF_LEFT])
def test_a_twin_that_has_its_box_is_passed_over_for_a_look_alike_and_for_nothing_else(recognised):
    assert chosen(recognised, taken=[LEFT]) == RIGHT
    assert chosen(recognised, taken=[LEFT], likeness_of_right=0.6) is None


def test_a_long_object_that_turns_has_not_grown():
    wanted = Wanted(None, np.array([100, 10]), np.empty((0, 4)))
    assert wanted.growth(np.array([0, 0, 71, 71])) == pytest.approx(0, abs=0.05)
