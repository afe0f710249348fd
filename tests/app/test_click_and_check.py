"""Boxes from clicks, and the check of a take as whole frames."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QMessageBox

from app.pages.label.page import CheckDialog
from app.pages.label.suggestion_grid import SIDE, make_crops
from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling.checking import TakeCheck
from teachcam.system.progress import progress_bar
from tests.app.dartboard import ColourSegmenter, draw_dartboard, red_boxes
from tests.app.test_editor import open_editor, saved, states
from tests.support import blotches, click, drag, idle, put, put_labelled, until

Key, Modifier, Button = Qt.Key, Qt.KeyboardModifier, Qt.MouseButton
LEFT, RIGHT = (60, 60), (250, 120)


def scene(seed, *centres):
    picture = blotches(seed, (320, 180)) // 2
    for centre in centres:
        draw_dartboard(picture, centre, 24)
    return picture


def put_example(path, picture):
    return put_labelled(path, [Box("board", box) for box in red_boxes(picture)], picture)


def click_at(qtbot, canvas, point, button=Button.LeftButton, modifier=Modifier.NoModifier):
    qtbot.mouseClick(canvas, button, modifier, canvas.to_screen().map(QPointF(*point)).toPoint())


def test_clicks_give_a_box_and_add_or_take_away(window, qtbot, tmp_path, colour_segmenter):
    put(tmp_path / "a.jpg", scene(0, LEFT, RIGHT))
    put_example(tmp_path / "b.jpg", scene(1, LEFT))
    canvas = open_editor(window, qtbot, tmp_path)
    for point, button, modifier, boxes in [
        ((160, 20), Button.LeftButton, Modifier.NoModifier, []),
        (LEFT, Button.LeftButton, Modifier.NoModifier, [(36, 36, 85, 85)]),
        (RIGHT, Button.LeftButton, Modifier.ShiftModifier, [(36, 36, 275, 145)]),
        (LEFT, Button.RightButton, Modifier.NoModifier, [(226, 96, 275, 145)]),
        (LEFT, Button.LeftButton, Modifier.NoModifier, [(226, 96, 275, 145), (36, 36, 85, 85)]),
    ]:
        click_at(qtbot, canvas, point, button, modifier)
        idle(qtbot, window)
        on_disk = [box.xyxy for box in Workspace(tmp_path).entries[0].boxes or []]
        assert np.ravel(on_disk) == pytest.approx(np.ravel(boxes), abs=2)


def test_a_slow_answer_blocks_nothing_and_reaches_its_own_picture(
    window, qtbot, tmp_path, colour_segmenter, monkeypatch
):
    may_answer, pick = threading.Event(), ColourSegmenter.pick
    monkeypatch.setattr(ColourSegmenter, "pick", lambda *arguments: may_answer.wait(30) and pick(*arguments))
    put(tmp_path / "a.jpg", scene(0, LEFT))
    put_example(tmp_path / "b.jpg", scene(1, RIGHT))
    canvas = open_editor(window, qtbot, tmp_path)
    click_at(qtbot, canvas, LEFT)
    qtbot.keyClick(canvas, Key.Key_D)
    drag(qtbot, canvas, (5, 5), (30, 30))
    assert states(tmp_path)[0] is State.UNLABELLED and len(saved(tmp_path, 1)) == 2
    may_answer.set()
    idle(qtbot, window)
    assert len(saved(tmp_path, 0)) == 1 and len(canvas.boxes) == 2


def test_a_damaged_segmenter_is_named_at_a_click_and_the_next_click_tries_again(window, qtbot, tmp_path, monkeypatch):
    put_labelled(tmp_path / "a.jpg", [Box("board", (36, 36, 85, 85))], scene(0, LEFT, RIGHT))
    problems = []
    monkeypatch.setattr(window.state.messages, "problem", problems.append)
    canvas = open_editor(window, qtbot, tmp_path)
    with monkeypatch.context() as damage:
        damage.setattr("teachcam.labelling.sam.network.start_session", lambda *_: 1 / 0)
        click_at(qtbot, canvas, RIGHT)
        idle(qtbot, window)
    assert len(problems) == 1 and "encoder.onnx: missing or damaged" in str(problems[0])
    click_at(qtbot, canvas, RIGHT)
    idle(qtbot, window)
    assert Workspace(tmp_path).entries[0].boxes[1].xyxy == pytest.approx((226, 96, 275, 145), abs=4)


def test_a_picture_that_is_being_prepared_keeps_nothing_waiting(window, qtbot, tmp_path, colour_segmenter, monkeypatch):
    is_preparing, may_end = threading.Event(), threading.Event()
    monkeypatch.setattr(ColourSegmenter, "show", lambda *_: is_preparing.set() or may_end.wait(30))
    put_example(tmp_path / "a.jpg", scene(0, LEFT))
    open_editor(window, qtbot, tmp_path)
    until(qtbot, is_preparing.is_set)
    is_busy = window.state.tasks.is_busy  # or the dataset would not be read again on a return to the window
    may_end.set()
    assert not is_busy


def test_loose_photos_get_suggestions_from_a_labelled_one(window, qtbot, tmp_path, colour_segmenter):
    put(tmp_path / "desk.jpg", scene(0, RIGHT))
    put_example(tmp_path / "floor.jpg", scene(1, LEFT))
    put(tmp_path / "wall.jpg", scene(2))
    qtbot.keyClick(open_editor(window, qtbot, tmp_path), Key.Key_P)
    idle(qtbot, window)
    assert states(tmp_path) == [State.SUGGESTED, State.LABELLED, State.UNLABELLED]


def test_twins_that_pass_each_other_keep_a_box_each(window, qtbot, tmp_path, colour_segmenter):
    places = [((60, 90), (260, 90)), ((110, 90), (210, 90)), ((160, 90),), ((110, 90), (210, 90))]
    for index, centres in enumerate(places):
        (put if index else put_example)(tmp_path / f"take-001_{index}.jpg", scene(0, *centres))
    qtbot.keyClick(open_editor(window, qtbot, tmp_path), Key.Key_P)
    idle(qtbot, window)
    outcome = [(len(entry.suggestions), entry.note.boxes_missing) for entry in Workspace(tmp_path).entries[1:]]
    assert outcome == [(2, 0), (1, 1), (2, 0)]


def test_a_crop_comes_with_its_whole_picture_which_shows_a_miss(tmp_path):
    put(tmp_path / "a.jpg", scene(0, LEFT, RIGHT))
    workspace = Workspace(tmp_path)
    workspace.entries[0].suggest([Box("board", (30, 30, 90, 90))])
    (crop,) = make_crops(workspace, progress_bar)
    assert len(red_boxes(crop.picture[:, 2 * SIDE :])) == 2


def open_check(window, qtbot, folder):
    """A second dartboard comes into view in frame 3."""
    for index in range(8):
        picture = scene(0, (60 + 3 * index, 60), *([RIGHT] if index >= 3 else []))
        put(folder / f"take-001_{index}.jpg", picture) if index else put_example(folder / "take-001_0.jpg", picture)
    canvas = open_editor(window, qtbot, folder)
    qtbot.keyClick(canvas, Key.Key_P)
    idle(qtbot, window)
    qtbot.keyClick(canvas, Key.Key_G)
    dialog = window.findChild(CheckDialog)
    dialog.activateWindow()
    until(qtbot, dialog.isActiveWindow)
    return dialog.check


def click_frame(qtbot, check, index, modifier=Modifier.NoModifier):
    timeline = check.player.timeline
    qtbot.mouseClick(timeline, Button.LeftButton, modifier, timeline.cell(index).center().toPoint())


def trained_on(folder):
    return {int(sample.path.stem[-1]): len(sample.boxes) for sample in read_dataset(folder).samples}


def test_a_take_plays_and_a_range_marked_as_wrong_is_left_out(window, qtbot, tmp_path, colour_segmenter):
    check = open_check(window, qtbot, tmp_path)
    until(qtbot, lambda: check.player.timeline.position > 0)
    click_frame(qtbot, check, 3)
    click_frame(qtbot, check, 7, Modifier.ShiftModifier)
    assert not check.player.is_playing
    qtbot.keyClick(check, Key.Key_X)
    assert [stands_out for _, stands_out in check.player.timeline.cells] == [False] * 3 + [True] * 5
    assert len(TakeCheck(Workspace(tmp_path).entries).wrong) == 5  # as a restart would find them
    click(qtbot, check.accept)
    idle(qtbot, window)
    assert trained_on(tmp_path) == {0: 1, 1: 1, 2: 1}
    qtbot.keyClick(window.label_page.editor.canvas, Key.Key_Z, Modifier.ControlModifier)
    idle(qtbot, window)
    assert states(tmp_path)[1:] == [State.SUGGESTED] * 7


def test_a_frame_can_be_edited_straight_after_its_mark(window, qtbot, tmp_path, colour_segmenter):
    check = open_check(window, qtbot, tmp_path)
    click_frame(qtbot, check, 3)
    qtbot.keyClick(check, Key.Key_X)
    drag(qtbot, check.player.editor.canvas, (220, 90), (280, 150))
    assert len(saved(tmp_path, 3)) == 1 and "Carry the new box" in check.summary.text()


def test_an_object_found_in_a_background_take_keeps_all_of_that_out(window, qtbot, tmp_path, colour_segmenter):
    put_example(tmp_path / "take-001_0.jpg", scene(0, LEFT))
    for index in range(1, 4):
        put_labelled(tmp_path / f"take-002_{index}.jpg", [], scene(index, LEFT))
    qtbot.keyClick(open_editor(window, qtbot, tmp_path), Key.Key_D)
    click(qtbot, window.label_page.check)
    check = window.findChild(CheckDialog).check
    click_frame(qtbot, check, 1)
    click_at(qtbot, check.player.editor.canvas, LEFT)
    until(qtbot, lambda: "Carry the new box" in check.summary.text())
    click(qtbot, check.carry)
    until(qtbot, check.accept.isEnabled)
    click(qtbot, check.accept)
    idle(qtbot, window)
    assert trained_on(tmp_path) == {0: 1, 2: 1}


def test_an_object_that_enters_must_be_carried_and_leaves_unsure_frames_out(
    window, qtbot, tmp_path, colour_segmenter, monkeypatch
):
    check = open_check(window, qtbot, tmp_path)
    click_frame(qtbot, check, 5)
    click_at(qtbot, check.player.editor.canvas, RIGHT)
    until(qtbot, lambda: "Carry the new box" in check.summary.text())
    assert not check.accept.isEnabled()
    qtbot.keyClick(check, Key.Key_P)
    until(qtbot, check.accept.isEnabled)
    # It appeared in the middle of the picture, so it may have been visible earlier. Only the user can say.
    assert [stands_out for _, stands_out in check.player.timeline.cells] == [False, True, True] + [False] * 5
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    click_frame(qtbot, check, 0)
    click_frame(qtbot, check, 1, Modifier.ShiftModifier)
    click(qtbot, check.complete)
    until(qtbot, lambda: not window.state.tasks.is_busy)
    click(qtbot, check.accept)
    idle(qtbot, window)
    assert trained_on(tmp_path) == {0: 1, 1: 1, 3: 2, 4: 2, 5: 2, 6: 2, 7: 2}


def test_a_picture_that_is_prepared_after_closing_loads_nothing(window, tmp_path, monkeypatch):
    monkeypatch.setattr("app.state.shared_segmenter.Segmenter", lambda: pytest.fail("it was loaded"))
    window.close()
    window.state.segmenter.prepare(tmp_path / "late.jpg")
