"""Where the segmenter is made to look. A stand-in that knows the true boxes answers for it."""

import functools

import numpy as np
import pytest

from teachcam.boxes import Box
from teachcam.labelling.carrying import key_frames
from teachcam.labelling.carrying.across_frames import propagate
from teachcam.labelling.footage import Place, Still
from teachcam.pictures import inspect_picture
from teachcam.system.progress import progress_bar
from tests.labelling.footage import iou, number_of, seen_through
from tests.support import blotches, put

WIDTH, HEIGHT, SIDE = 320, 120, 30


class StandIn:
    def __init__(self, truths):
        self.truths, self.looks = truths, []

    def remember(self, *_, **__):
        pass

    learn = remember

    def find(self, name, still, window, expected=None):
        self.looks.append(index := number_of(still))
        return seen_through(window, still, self.truths[index])


def carried(folder, lefts, is_trail=lambda index: False):
    """The object is at each left edge in turn, or hidden for None."""
    truths = [None if left is None else Box("thing", (left, 40, left + SIDE, 40 + SIDE)) for left in lefts]
    stills = []
    for index, left in enumerate(lefts):
        picture = blotches(1, (WIDTH, HEIGHT)) // 4
        if left is not None:
            picture[40 : 40 + SIDE, left : left + SIDE] = blotches(2, (SIDE, SIDE)) // 2 + 120
        path = put(folder / f"{index}.jpg", picture)
        stills.append(Still(path, inspect_picture(path), truths[:1] if index == 0 else None, is_trail(index)))
    segmenter = StandIn(truths)
    found = propagate(stills, functools.partial(key_frames.track, segmenter), progress_bar)
    is_right = [
        bool(boxes) and iou(boxes[0].xyxy, truth.xyxy) > 0.7 for (boxes, _), truth in zip(found, truths, strict=True)
    ]
    return is_right, [missing for _, missing in found], segmenter.looks


def swinging(count):
    return [round(140 + 60 * np.sin(index / 9)) for index in range(count)]


def test_flow_fills_in_the_curve_between_few_key_frames(tmp_path):
    is_right, missing, looks = carried(tmp_path, swinging(200))
    assert all(is_right[1:]) and not any(missing) and len(looks) <= 50


@pytest.mark.parametrize("returns_at", [60, 250])
def test_a_hidden_object_is_unsure_and_is_found_again_wherever_it_returns(tmp_path, returns_at):
    is_right, missing, _ = carried(tmp_path, [50] * 10 + [None] * 15 + [returns_at] * 15)
    assert all(is_right[1:10] + is_right[25:])
    assert missing == [0] * 10 + [1] * 15 + [0] * 15


@pytest.mark.parametrize(("size", "is_boxed"), [((9, 12), False), ((6, SIDE), True), ((20, 20), True)])
def test_a_scrap_of_a_hidden_object_is_no_label_but_one_on_edge_or_further_off_is(tmp_path, size, is_boxed):
    whole, less = (Box("thing", (50, 40, 50 + width, 40 + height)) for width, height in ((SIDE, SIDE), size))
    truths = [whole, whole, less, less, whole]
    paths = [put(tmp_path / f"{index}.jpg", blotches(index, (WIDTH, HEIGHT))) for index in range(len(truths))]
    stills = [Still(path, inspect_picture(path), [whole] if path is paths[0] else None) for path in paths]
    found = propagate(stills, functools.partial(key_frames.track, StandIn(truths)), progress_bar)
    hidden = (1, 0) if is_boxed else (0, 1)
    assert [(len(boxes), missing) for boxes, missing in found[1:]] == [(1, 0), hidden, hidden, (1, 0)]


def test_an_object_that_left_by_the_edge_is_not_missing(tmp_path):
    _, missing, _ = carried(tmp_path, [*range(20, -1, -2), *[None] * 20])
    assert not any(missing)


def test_the_looks_are_limited_however_the_object_jumps(tmp_path):
    lefts = np.random.default_rng(0).integers(20, 270, 140).tolist()
    is_right, missing, looks = carried(tmp_path, lefts)
    assert len(looks) <= 2 * (key_frames.FREE_LOOKS + 140 * key_frames.LOOKS_A_FRAME)
    assert np.mean([right or lacks for right, lacks in zip(is_right, missing, strict=True)]) > 0.9


def test_a_take_is_looked_at_in_its_pictures_and_not_in_its_trail(tmp_path):
    _, _, looks = carried(tmp_path, swinging(43), is_trail=lambda index: index % 5 > 0)
    assert looks == list(range(5, 41, 5))


def test_two_objects_that_come_to_overlap_leave_the_frame_incomplete(tmp_path):
    path = put(tmp_path / "0.jpg", blotches(1, (WIDTH, HEIGHT)))
    cups = [Box("cup", (20, 40, 50, 70)), Box("cup", (200, 40, 230, 70))]
    stills = [Still(path, inspect_picture(path), labels) for labels in (cups, None, None)]
    middle = Place(np.array([0.4, 0.3, 0.5, 0.6]))
    found = propagate(stills, lambda _, start, __: [(1, Place(start)), (2, middle)], progress_bar)
    assert [(len(boxes), missing) for boxes, missing in found] == [(0, 0), (2, 0), (1, 1)]
