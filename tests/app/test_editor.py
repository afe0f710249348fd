"""The Label page, by mouse and keys."""

import os

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from app.pages.label import filmstrip
from app.pages.label.suggestion_grid import SuggestionGrid
from app.pages.label.take_list import TakeList
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from tests.support import CUBE, MUG, blotches, click, drag, go_to, idle, put, put_labelled, until

Key, Modifier = Qt.Key, Qt.KeyboardModifier


def open_editor(window, qtbot, folder):
    window.dataset.open(folder)
    idle(qtbot, window)
    go_to(qtbot, window, "label")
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


def states(folder):
    return [entry.state for entry in Workspace(folder).entries]


def put_suggested(folder, count, boxes):
    for index in range(count):
        put(folder / f"{index}.jpg", blotches(index))
    workspace = Workspace(folder)
    with workspace.editing():
        for entry in workspace.entries:
            entry.suggest(boxes)


def click_item(qtbot, view, index, modifier=Modifier.NoModifier):
    qtbot.mouseClick(
        view.viewport(), Qt.MouseButton.LeftButton, modifier, view.visualItemRect(view.item(index)).center()
    )


@pytest.mark.parametrize("key", [Key.Key_Delete, Key.Key_Backspace])
def test_only_a_selected_box_is_deleted_and_the_last_one_leaves_no_negative(key, window, qtbot, tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE])
    canvas = open_editor(window, qtbot, tmp_path)
    qtbot.keyClick(canvas, key)
    drag(qtbot, canvas, (50, 30), (50, 30))
    click_item(qtbot, window.label_page.classes.list, 0)
    qtbot.keyClick(canvas, key)
    assert saved(tmp_path) == [("cube", *CUBE.xyxy)]
    drag(qtbot, canvas, (50, 30), (50, 30))
    qtbot.keyClick(canvas, key)
    assert states(tmp_path) == [State.UNLABELLED]
    qtbot.keyClick(canvas, Key.Key_Z, Modifier.ControlModifier)
    assert saved(tmp_path) == [("cube", *CUBE.xyxy)]
    qtbot.keyClick(canvas, key, Modifier.ShiftModifier)  # a Mac's delete key is Backspace
    assert states(tmp_path) == []


def test_arrows_nudge_a_selected_box_and_otherwise_change_picture(window, qtbot, tmp_path):
    put_suggested(tmp_path, 2, [CUBE, MUG])
    canvas = open_editor(window, qtbot, tmp_path)
    qtbot.keyClick(canvas, Key.Key_Right)
    drag(qtbot, canvas, (50, 30), (50, 30))
    qtbot.keyClick(canvas, Key.Key_Left)
    for _ in range(2):
        qtbot.keyClick(canvas, Key.Key_Up, Modifier.ShiftModifier)
    assert saved(tmp_path, 1) == [("cube", 19, 0, 89, 50)]
    assert states(tmp_path) == [State.SUGGESTED, State.PARTLY_LABELLED] and "not trained on" in canvas.advice
    qtbot.keyClick(canvas, Key.Key_Space)
    assert states(tmp_path)[1] is State.LABELLED and len(saved(tmp_path, 1)) == 2 and not canvas.advice


def test_the_grid_rejects_ranges_and_can_be_undone(window, qtbot, tmp_path):
    put_suggested(tmp_path, 4, [CUBE, MUG])
    canvas = open_editor(window, qtbot, tmp_path)
    qtbot.keyClick(canvas, Key.Key_G, Modifier.ShiftModifier)
    until(qtbot, lambda: window.findChild(SuggestionGrid))
    grid = window.findChild(SuggestionGrid)
    click_item(qtbot, grid.grid, 1)
    click_item(qtbot, grid.grid, 3, Modifier.ShiftModifier)
    click_item(qtbot, grid.grid, 7)
    click(qtbot, grid.undo_button)
    assert grid.accept_button.text() == "Accept 5, reject 3"
    click(qtbot, grid.accept_button)
    idle(qtbot, window)
    assert states(tmp_path) == [State.PARTLY_LABELLED, State.UNLABELLED, State.LABELLED, State.LABELLED]
    qtbot.keyClick(canvas, Key.Key_Z, Modifier.ControlModifier)
    idle(qtbot, window)
    assert [(entry.boxes, entry.suggestions) for entry in Workspace(tmp_path).entries] == [(None, [CUBE, MUG])] * 4


def test_label_goes_to_a_frame_that_was_sent_as_wrong(window, qtbot, tmp_path):
    put_labelled(tmp_path / "a.jpg", [CUBE._replace(label="rubix cube")])
    canvas = open_editor(window, qtbot, tmp_path)
    go_to(qtbot, window, "live")
    window.live.open("demo")
    until(qtbot, lambda: window.live.result and len(window.live.result.boxes))
    qtbot.keyClick(window.live_page.view.canvas, Key.Key_X)
    go_to(qtbot, window, "label")
    assert window.label_page.editor.document.entry.picture.name == "wrong-0001.jpg" and "wrong" in canvas.advice
    assert [box.label for box in canvas.boxes] == ["rubix cube"] and not window.label_page.review.isEnabled()


def test_classes_and_takes_are_listed_and_deleted(window, qtbot, tmp_path, monkeypatch):
    for name in ("take-001_1", "take-001_2", "take-002_1"):
        put_labelled(tmp_path / f"{name}.jpg", [CUBE, MUG])
    open_editor(window, qtbot, tmp_path)
    page = window.label_page
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    click(qtbot, page.classes.delete)
    idle(qtbot, window)
    assert page.classes.list.item(0).text() == "1   mug  (3)" and page.classes.list.count() == 1
    click(qtbot, page.takes)
    takes = window.findChild(TakeList)
    assert takes.list.topLevelItem(0).text(2) == "2 labelled"
    click(qtbot, takes.remove)
    assert takes.list.topLevelItemCount() == 1 and page.editor.document.entry.name == "take-002_1.jpg"
    assert len(list(tmp_path.glob(".teachcam/removed/*.jpg"))) == 2


@pytest.mark.needs("linux")  # other systems allow no such name
def test_a_box_on_a_picture_with_a_latin_1_name_is_kept(window, qtbot, tmp_path):
    put(tmp_path / os.fsdecode(b"caf\xe9.jpg"), blotches(0))
    put_labelled(tmp_path / "z.jpg", [CUBE])
    drag(qtbot, open_editor(window, qtbot, tmp_path), (20, 10), (90, 60))
    assert saved(tmp_path) == [("cube", *CUBE.xyxy)] and "caf\ufffd.jpg" in window.label_page.position.text()
