import itertools
import subprocess
import sys

import cv2
import numpy as np
import pytest

from teachcam import colours
from teachcam.boxes import Box, Boxes
from teachcam.colours import PALETTE, object_colour, pass_colour_on
from teachcam.drawing import annotated
from tests.support import put

TEN = ["Rubix Cube", "mug", "keys", "drill", "wallet", "cat", "杯子", "pen", "phone", "glasses"]


def restart():
    colours._known.cache_clear()


def test_ten_objects_get_colours_that_are_far_apart_also_after_a_stock_model():
    everyday = [f"class {number}" for number in range(80)]
    for name in everyday[:7]:
        object_colour(name, everyday)
    lab = cv2.cvtColor(np.float32([[object_colour(name) for name in TEN]]) / 255, cv2.COLOR_RGB2Lab)[0]
    assert min(np.linalg.norm(one - other) for one, other in itertools.combinations(lab, 2)) > 35


def test_a_new_object_is_unlike_those_beside_it_when_all_colours_are_taken():
    before = {name: object_colour(name) for name in TEN}
    for newcomer in ("spoon", "fork", "plate"):
        assert object_colour(newcomer, [*TEN[:9], newcomer]) == before[TEN[9]]


def test_a_colour_lasts_through_other_models_spellings_renaming_and_restarts():
    before = {name: object_colour(name, TEN) for name in TEN}
    pass_colour_on("mug", "Tea cup")
    restart()
    for name, earlier in {"tea-cup": "mug", "KEYS": "keys", "glasses": "glasses"}.items():
        boxes = Boxes.of([Box(name, (20, 40, 90, 90))], ["something else", name])
        assert tuple(annotated(np.zeros((99, 99, 3), np.uint8), boxes)[70, 20, ::-1]) == before[earlier]


def test_another_process_keeps_to_the_same_colours():
    def elsewhere(names):
        code = f"from teachcam.colours import *; print([object_colour(name) for name in {names!a}])"
        return subprocess.check_output([sys.executable, "-c", code], text=True).strip()

    first = [object_colour(name) for name in TEN[:4]]
    theirs = elsewhere(TEN[:3:-1] + TEN[:4])
    assert theirs == str([object_colour(name) for name in TEN[4:]][::-1] + first)


@pytest.mark.parametrize("content", ["", "[1]", '{"format_version": 1, "colours": {"mug": "red"}}'])
def test_a_damaged_file_is_begun_again(content):
    put(colours._file(), content)
    assert object_colour("mug") in PALETTE and "rubixcube" in colours._file().read_text()


def test_a_newer_file_is_left_alone_and_the_first_version_opens():
    newer = put(colours._file(), '{"format_version": 2}')
    assert len({object_colour(name) for name in TEN}) == 10 and newer.read_text() == '{"format_version": 2}'
    put(colours._file(), '{"format_version": 1, "colours": {"mug": 4}}')
    restart()
    assert object_colour("Mug") == PALETTE[4]
