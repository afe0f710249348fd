"""Which dataset the Live page's frames go to."""

import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.teaching.origin import datasets_of
from tests.support import CUBE, MUG, idle, put, put_labelled, until


def dataset(name, box=CUBE):
    return put_labelled(Path(name, "images", "a.jpg"), [box]).resolve().parents[1]


def taught(folder, *datasets):
    (run := Run(folder)).folder.mkdir(parents=True)
    run.save_options(RunOptions(list(map(str, datasets))))
    return shutil.copy(BUNDLED_MODEL, run.model)


def press_x(window, qtbot):
    window.live.open("demo")
    until(qtbot, lambda: window.live.result)
    qtbot.keyClick(window.live_page.view.canvas, Qt.Key.Key_X)
    idle(qtbot, window)
    return [path.parts[0] for path in Path().glob("*/images/wrong-*")]


@pytest.mark.parametrize("other_is", ["open", "the last one"])
def test_a_frame_goes_to_the_dataset_that_taught_the_model(other_is, window, qtbot):
    own, other = dataset("own"), dataset("other")
    if other_is == "open":
        window.dataset.open(other)
    else:
        window.state.settings.note_dataset(other)
    window.live.load_model(taught(own / "runs" / "own", own))
    idle(qtbot, window)
    assert press_x(window, qtbot) == ["own"]
    assert window.dataset.workspace.root == (other if other_is == "open" else own)

    window.dataset.collect_unsure(True)
    until(qtbot, lambda: window.dataset.unsure_frames)
    window.live.load_model(None)
    idle(qtbot, window)
    assert window.dataset.unsure_frames is None


def test_the_bundled_models_frame_does_not_go_to_a_dataset_of_other_things(window, qtbot):
    window.dataset.open(dataset("mugs", MUG))
    idle(qtbot, window)
    assert press_x(window, qtbot) == [] and "mugs has none of this model's classes" in window.problems.text.text()


def test_a_models_datasets_are_found_after_copying_and_renaming():
    first, second = dataset("first"), dataset("second")
    assert datasets_of(taught(Path("runs", "x"), put(first / "data.yaml", ""), first / "gone")) == [first]
    model = taught(second / "runs" / "x", first, second).relative_to(second)
    assert datasets_of(second / model) == [second, first]
    copy = shutil.copytree(second, second.with_name("copy"))
    assert datasets_of(copy / model) == [copy, first]
    renamed = second.rename(second.with_name("renamed"))
    assert datasets_of(renamed / model) == [renamed, first]
    assert datasets_of(BUNDLED_MODEL) == []
