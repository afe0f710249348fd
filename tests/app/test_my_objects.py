"""The cards and the corrections, by mouse and keys."""

import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog

from app import launch
from app.state.settings import Settings
from app.state.watch_command import watch_command
from teachcam import Detector
from teachcam.colours import object_colour
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.downloads.extras import BACKDROPS
from teachcam.live.rules.rule import Happens, Rule
from teachcam.runs.events import Progress, Validated
from teachcam.synthesis.cube.scenes import CUBE_CLASS, random_room
from teachcam.teaching.collection import Collection
from teachcam.teaching.versions import new_version
from tests.app.dartboard import centre_of, draw_dartboard, true_box
from tests.labelling.footage import iou
from tests.support import click, cube_frames, drag, idle, put, put_finder, until
from tests.teaching.cube_versions import cube_dataset
from tests.teaching.plain_objects import one_more_crop

Key = Qt.Key


def choose(menu, text):
    menu.aboutToShow.emit()
    (action,) = (action for action in menu.actions() if action.text().replace("&", "").startswith(text))
    menu.hide()
    action.trigger()


def agree(monkeypatch, answer=True):
    monkeypatch.setattr("app.pages.live.object_actions.confirm", lambda *_: answer)


def type_in(monkeypatch, text):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (text, True))


def names(window):
    return list(window.live.pipeline.tuning.names)


def test_a_wrong_box_is_corrected_on_a_picture_that_holds_still_and_that_is_undone(window, qtbot):
    live, page = window.live, window.live_page
    live.open("demo")
    page.panel.details.mirror.toggle()
    until(qtbot, lambda: page.view.canvas.marks and live.result.mirror)
    drag(qtbot, page.view.canvas, *[centre_of(page.view.canvas.marks[0].box.xyxy)] * 2)
    assert live.pipeline.paused and page.correcting.menu.isVisible()
    qtbot.keyClick(page.correcting.menu, Key.Key_Escape)
    until(qtbot, lambda: not live.pipeline.paused)

    until(qtbot, lambda: page.view.canvas.marks)
    drag(qtbot, page.view.canvas, *[centre_of(page.view.canvas.marks[0].box.xyxy)] * 2)
    qtbot.keyClick(page.correcting.menu, Key.Key_N)
    until(qtbot, lambda: page.news.undo.isVisible() and not page.view.canvas.marks)
    assert "no longer" in page.news.text.text() and live.pipeline.paused
    idle(qtbot, window)
    qtbot.keyClick(page.view.canvas, Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    until(qtbot, lambda: page.view.canvas.marks)


def test_a_missed_thing_becomes_an_object_and_the_picture_a_whole_label(window, qtbot, colour_segmenter, monkeypatch):
    live, page = window.live, window.live_page
    picture = draw_dartboard(random_room(np.random.default_rng(0), 480, 270) // 2, (240, 135), 50)
    live.open(str(put(Path("board.jpg"), picture)))
    until(qtbot, lambda: page.view.canvas.picture is not None)
    type_in(monkeypatch, "dartboard")
    for key in (Key.Key_K, Key.Key_Return):  # the keyboard's cross starts in the middle
        qtbot.keyClick(window.focusWidget(), key)
    until(qtbot, page.correcting.menu.isVisible)
    qtbot.keyClick(page.correcting.menu, Key.Key_W)
    until(qtbot, lambda: live.result.boxes.labels == ["dartboard"] and page.news.keep.isVisible())
    assert iou(live.result.boxes.xyxy[0], true_box(picture)) > 0.5
    card = page.panel.objects.cards["dartboard"]
    until(qtbot, lambda: card.in_view.text() == "In view")
    assert card.grade.text() == "Not measured yet" and names(window) == [CUBE_CLASS, "dartboard"]

    click(qtbot, page.news.keep)
    idle(qtbot, window)
    (entry,) = Workspace(Path(Collection().cards()[1].dataset)).entries
    assert entry.state is State.LABELLED and [box.label for box in entry.boxes] == ["dartboard"]
    click(qtbot, card.improve)
    assert "needs a take" in page.news.text.text()
    click(qtbot, page.news.show_more)
    assert window.teach_page.clicking.isVisible() and window.dataset.workspace.entries[0].picture == entry.picture


def test_cards_are_renamed_switched_taken_back_saved_and_deleted_in_two_windows(open_window, qtbot, monkeypatch):
    for _ in range(2):
        Collection().teach(one_more_crop("mug"))
    other, window = open_window(), open_window()
    panel, colour = window.live_page.panel.objects, object_colour("mug")
    window.state.rules.file = Path("rules.yaml")
    window.state.rules.put(Rule("seen", Happens("enter", "mug"), ()))
    click(qtbot, panel.cards[CUBE_CLASS].opener)
    assert [card.more.isVisible() for card in panel.cards.values()] == [True, False]
    click(qtbot, panel.cards["mug"].switch)
    type_in(monkeypatch, "cup")
    choose(panel.cards["mug"].menu, "Rename")
    until(qtbot, lambda: list(other.live_page.panel.objects.cards) == names(other) == [CUBE_CLASS, "cup"])
    idle(qtbot, window)
    assert window.live.pipeline.tuning.hidden == other.live.pipeline.tuning.hidden == {"cup"}
    assert object_colour("cup") == colour and window.state.rules.all[0].when.label == "cup"
    other.shut_down()

    choose(panel.cards["cup"].menu, "Go back")
    monkeypatch.setattr("app.pages.live.object_actions.ask_save_path", lambda _, __, name: Path(name))
    choose(panel.cards["cup"].menu, "Save")
    idle(qtbot, window)
    assert [len(known.crops) for known in Detector("cup.onnx").objects] == [1]
    assert "photos" in window.notices.text.text()
    agree(monkeypatch)
    choose(panel.cards["cup"].menu, "Delete")
    until(qtbot, lambda: names(window) == list(panel.cards) == [CUBE_CLASS])
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: ("cup.onnx", ""))
    click(qtbot, panel.open)
    until(qtbot, lambda: "cup" in panel.cards)
    assert panel.cards["cup"].switch.isChecked()

    command = watch_command(window.live)
    detectors, problems = launch.first_models(launch.parse([]), Settings.load())  # as after a kill
    for detector in (detectors[None], Detector(command[command.index("--model") + 1])):
        assert detector.info.names == (CUBE_CLASS, "cup") and not problems


def test_another_model_runs_as_before_and_can_be_added_to_my_objects(window, qtbot):
    live, panel = window.live, window.live_page.panel.objects
    model = put_finder(Path("dice.onnx"), replace(Detector().info, names=("dice",)))
    live.open(str(put(Path("cube.jpg"), cube_frames(1)[0])))
    live.load_model(model)
    until(qtbot, lambda: panel.classes.isVisible() and panel.classes.topLevelItem(0).text(1) == "1")
    panel.classes.topLevelItem(0).setCheckState(0, Qt.CheckState.Unchecked)
    assert live.pipeline.tuning.hidden == {"dice"} and not panel.cards
    click(qtbot, panel.adopt)
    until(qtbot, lambda: list(panel.cards) == [CUBE_CLASS, "dice"] and "dice" in live.result.boxes.labels)
    assert live.model is None and live.settings.model == ""


def test_damaged_objects_are_named_and_the_bundled_model_runs():
    put(Collection().index, "{")
    detectors, (problem,) = launch.first_models(launch.parse([]), Settings())
    assert detectors[None].info.names == (CUBE_CLASS,) and "objects.json" in problem


class Trainer:
    """It hands on the bundled model, which finds nothing at a threshold of 1, once it is stopped."""

    def __init__(self, workspace, threshold, stopped):
        self.run, self._threshold, self.stop = new_version(workspace), threshold, stopped.set
        self._stopped = stopped

    def events(self):
        yield from (Validated(1, 1, 1, 0.75, 0.5), Progress(0.5, 1, 61, 1))
        self._stopped.wait()
        scores = {"recall": 0.9, "boxes": 10, "wrong_boxes": 0}
        put_finder(self.run.model, replace(Detector().info, threshold=self._threshold, scores=scores))
        put(self.run.metrics_file, "{}")

    def kill(self): ...


@pytest.fixture
def improving(open_window, qtbot, monkeypatch):
    def start(threshold):
        BACKDROPS.decline()
        agree(monkeypatch)
        monkeypatch.setattr("app.pages.live.object_actions.has_trainer", lambda: True)
        Collection().note([CUBE_CLASS], dataset=str(cube_dataset().root))
        window = open_window()
        window.state.improving.fitter = partial(Trainer, threshold=threshold, stopped=threading.Event())
        click(qtbot, (card := window.live_page.panel.objects.cards[CUBE_CLASS]).improve)
        until(qtbot, lambda: "1:01 left" in card.wait.text() and "75%" in card.wait.text())
        idle(qtbot, window)
        return window, card

    return start


def test_a_training_that_is_worse_does_not_go_live_until_it_is_chosen(improving, qtbot):
    window, card = improving(threshold=0.9999)
    click(qtbot, card.stop)
    until(qtbot, window.live_page.news.use_anyway.isVisible)
    assert "worse" in window.live_page.news.text.text() and window.live.pipeline.tuning.conf == Detector().conf
    click(qtbot, window.live_page.news.use_anyway)
    until(qtbot, lambda: window.live.pipeline.tuning.conf == 0.9999)


def test_a_training_that_the_window_did_not_outlast_goes_live_at_the_next_start(improving, open_window, qtbot):
    improving(threshold=0.4)[0].shut_down()
    window = open_window()
    card = window.live_page.panel.objects.cards[CUBE_CLASS]
    until(qtbot, lambda: card.grade.text() == "Known well" and "9 of 10" in card.measured.text())
    assert window.live.pipeline.tuning.conf == 0.4 and not Collection().cards()[0].version.follows_bundled
