import numpy as np
import pytest
from PIL import ImageFont

from teachcam.boxes import Box, Boxes
from teachcam.drawing import annotated
from teachcam.system import fonts
from tests.needs import lacking

NAMES = ["杯子", "컵통", "κύβος", "किताब", "แก้วน้ำ", "كوب", "ốc", "杯แก้ว"]
WHITE = 255, 255, 255


def drawn(name, score=0.9):
    return annotated(np.zeros((360, 640, 3), np.uint8), Boxes.of([Box(name, (20, 60, 300, 300), score)]), WHITE)


def is_installed(letter):
    for path in (path for folder in fonts.FONT_FOLDERS for path in folder.rglob("*.tt[fc]")):
        try:
            font = ImageFont.FreeTypeFont(path, 20)
        except OSError:
            continue
        if bytes(font.getmask(letter)) != bytes(font.getmask("\uffff")):
            return True
    return False


@pytest.mark.parametrize("name", NAMES)
def test_every_letter_of_a_name_is_drawn(name):
    if not all(map(is_installed, name)):
        lacking("fonts")
    for letter in name:
        assert not np.array_equal(drawn(name), drawn(name.replace(letter, "?")))
    assert not np.array_equal(drawn(name), drawn(name[::-1]))


def test_figures_stay_after_a_name_that_runs_from_right_to_left():
    name_ends = 20 + fonts.text_width(["كوب شاي"], 12)
    np.testing.assert_array_equal(drawn("كوب شاي", 0.5)[:, :name_ends], drawn("كوب شاي", 0.87)[:, :name_ends])


def test_a_letter_that_no_font_has_is_a_question_mark(monkeypatch):
    monkeypatch.setattr(fonts, "_font_files", list)
    np.testing.assert_array_equal(drawn("ก"), drawn("?"))
    np.testing.assert_array_equal(drawn("caf\udce9"), drawn("caf?"))


def test_no_font_is_looked_for_where_none_is_needed(monkeypatch):
    monkeypatch.setattr(fonts, "_font_files", lambda: pytest.fail("the fonts were searched"))
    assert not np.array_equal(drawn("кружка café"), drawn("?????? caf?"))
