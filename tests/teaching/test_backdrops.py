import io
from pathlib import Path

import pytest

from teachcam.downloads.extras import BACKDROPS, Extra
from teachcam.runs.options import RunOptions
from teachcam.teaching.backdrops import find_backdrops, offer_downloads
from tests.support import blotches, put


def test_backdrops_that_are_labelled_with_the_class_are_left_out():
    for name in "ab":
        put(Path("photos", "images", f"{name}.jpg"), blotches(0))
    put(Path("photos", "labels.csv"), "filename,class,xmin,ymin,xmax,ymax\na.jpg,cat,1,1,9,9\nb.jpg,dog,1,1,9,9\n")
    said = []
    assert [path.name for path in find_backdrops(RunOptions([], backdrops="photos"), ["Cat"], said.append)] == ["b.jpg"]
    assert "cat" in said[0].text


@pytest.mark.parametrize(
    ("is_terminal", "answer", "fetched", "declined"),
    [(True, "y", ["backdrops"], False), (True, "n", [], True), (False, "y", [], False)],
)
def test_downloads_are_offered_once_and_only_in_a_terminal(monkeypatch, is_terminal, answer, fetched, declined):
    answers, calls, said = io.StringIO(f"{answer}\n"), [], []
    answers.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stdin", answers)
    monkeypatch.setattr(Extra, "fetch", lambda extra, _: calls.append(extra.name))
    offer_downloads(RunOptions([]), True, said.append)
    assert (calls, BACKDROPS.is_declined) == (fetched, declined)
    assert "teachcam fetch backdrops" in said[-1].text
