"""The Label page, by mouse and keys."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from app.pages.label import filmstrip
from teachcam.labelling.workspace import State, Workspace
from tests.support import CUBE, MUG, blotches, click, drag, idle, put, put_labelled

Key, Modifier = Qt.Key, Qt.KeyboardModifier


def open_editor(window, qtbot, folder):
    window.dataset.open(folder)
    idle(qtbot, window)
    click(qtbot, window.tabs["label"])
    return window.label_page.editor.canvas


def saved(folder, index=0):
    return [(box.label, *box.xyxy) for box in Workspace(folder).entries[index].boxes]


def test_draw_move_resize_relabel_delete_and_undo(window, qtbot, tmp_path):
    put(tmp_path / "images" / "1.jpg", blotches(0))
    put_labelled(tmp_path / "images" / "2.jpg", [CUBE, MUG], xml=tmp_path / "annotations" / "2.xml")
    put(tmp_path / "images" / "3.jpg", blotches(1))
    canvas = open_editor(window, qtbot, tmp_path)

    drag(qtbot, canvas, (90, 60), (20, 10))
    assert saved(tmp_path) == [("cube", 20, 10, 90, 60)]
    drag(qtbot, canvas, (50, 30), (60, 5))
    assert saved(tmp_path) == [("cube", 30, 0, 100, 50)]
    canvas.zoom(1.5)
    drag(qtbot, canvas, (100, 50), (120, 80))
    qtbot.keyClick(canvas, Key.Key_2)
    assert saved(tmp_path) == [("mug", 30, 0, 120, 80)]
    qtbot.keyClick(canvas, Key.Key_W)
    drag(qtbot, canvas, (50, 30), (70, 60))
    assert saved(tmp_path)[1] == ("mug", 50, 30, 70, 60)
    qtbot.keyClick(canvas, Key.Key_1)  # for the next box, and not the one just drawn
    assert saved(tmp_path)[1][0] == "mug"
    drag(qtbot, canvas, (60, 45), (60, 45))
    qtbot.keyClick(canvas, Key.Key_Delete)
    assert len(saved(tmp_path)) == 1

    for key in (Key.Key_D, Key.Key_D, Key.Key_Space, Key.Key_A, Key.Key_A):
        qtbot.keyClick(canvas, key)
    assert Workspace(tmp_path).entries[2].state is State.EMPTY
    qtbot.keyClick(canvas, Key.Key_Z, Modifier.ControlModifier)
    assert len(saved(tmp_path)) == 2
    qtbot.keyClick(canvas, Key.Key_Y, Modifier.ControlModifier)
    assert len(saved(tmp_path)) == 1


def test_a_change_from_outside_is_shown_and_not_overwritten(window, qtbot, tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE])
    canvas = open_editor(window, qtbot, tmp_path)
    put_labelled(tmp_path / "a.jpg", [MUG])
    drag(qtbot, canvas, (100, 5), (150, 30))
    assert "changed by another program" in window.problems.text.text()
    assert canvas.boxes == [MUG] and saved(tmp_path) == [("mug", *MUG.xyxy)]


def test_the_live_model_suggests_and_space_accepts(window, qtbot, tmp_path):
    from teachcam.synthesis.cube.scenes import DemoScene

    picture, truth = DemoScene(640, 360).at(0)
    put(tmp_path / "a.jpg", picture)
    canvas = open_editor(window, qtbot, tmp_path)
    click(qtbot, window.label_page.suggest)
    idle(qtbot, window)
    assert Workspace(tmp_path).entries[0].state is State.SUGGESTED and not (tmp_path / "a.xml").exists()
    qtbot.keyClick(canvas, Key.Key_Space)
    assert saved(tmp_path)[0][1:] == pytest.approx(truth.xyxy[0], abs=12)
    assert Workspace(tmp_path).entries[0].state is State.LABELLED


def test_only_the_thumbnails_on_show_are_read(window, qtbot, tmp_path):
    content = put(tmp_path / "0.jpg", np.zeros((8, 8, 3), np.uint8)).read_bytes()
    for index in range(1, 2000):
        put(tmp_path / f"{index}.jpg", content)
    filmstrip._thumbnail.cache_clear()
    open_editor(window, qtbot, tmp_path)
    window.label_page.editor.filmstrip.go_to(1500)
    window.grab()
    assert 0 < filmstrip._thumbnail.cache_info().misses < 50
