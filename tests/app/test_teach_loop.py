"""From a new object to live boxes on it, by mouse and keys, at a small scale."""

import time

import cv2
import numpy as np
import psutil
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QLineEdit, QMessageBox

from app.pages.label.suggestion_grid import SuggestionGrid
from teachcam.boxes import pairwise_iou
from teachcam.dataset.picture_list import read_list
from teachcam.downloads.extras import BACKDROPS, SEGMENTER, Extra
from teachcam.labelling.entry import State
from teachcam.live.frames import Frame
from teachcam.live.sources.base import Source
from teachcam.synthesis.cube.scenes import random_room
from tests.support import CUBE, blotches, click, drag, idle, metrics_of, put_labelled, until

Key = Qt.Key
DARTBOARD = (30, 30, 220)


class Room(Source):
    """A camera's view of a dartboard that is waved about."""

    name = "Room"

    def __init__(self, seed, with_object=True):
        super().__init__()
        self._room, self._with_object, self._step = random_room(np.random.default_rng(seed), 480, 270), with_object, 0

    def read(self):
        self.stopping.wait(0.03)
        self._step += 1
        picture, turn = np.roll(self._room, self._step * (not self._with_object), axis=1), self._step / 25
        centre, radius = (
            (round(240 + 150 * np.sin(turn)), round(135 + 50 * np.cos(turn))),
            round(42 + 12 * np.sin(turn)),
        )
        for ring in range(4 * self._with_object):
            cv2.circle(picture, centre, radius * (4 - ring) // 4, (240, 240, 240) if ring % 2 else DARTBOARD, -1)
        return Frame(picture, time.perf_counter())


def true_box(picture):
    x, y, width, height = cv2.boundingRect(cv2.inRange(picture, (0, 0, 190), (70, 70, 255)))
    return x, y, x + width, y + height


@pytest.fixture
def no_downloads():
    for extra in (BACKDROPS, SEGMENTER):
        extra.decline()


def test_start_asks_once_about_the_downloads(window, qtbot, tmp_path, monkeypatch):
    train, started = window.train_page, []
    monkeypatch.setattr(train.trainer, "start", lambda *words: started.append(words))
    monkeypatch.setattr(Extra, "fetch", lambda *_: pytest.fail("it was declined"))
    put_labelled(tmp_path / "0.jpg", [CUBE], blotches(0))
    window.dataset.open(tmp_path)
    idle(qtbot, window)
    click(qtbot, window.tabs["train"])
    train.choices.device.setCurrentText("The CPU")
    click(qtbot, train.start)
    question = train.findChild(QMessageBox)
    assert f"{BACKDROPS.megabytes} MB" in question.text() and not started
    click(qtbot, question.button(QMessageBox.StandardButton.No))
    click(qtbot, train.start)
    assert len(started) == 2 and "--device cpu" in " ".join(map(str, started[0])) and train.download.isVisible()


def test_capture_label_train_review_and_correct(window, qtbot, no_downloads):
    live, capture, label, train = window.live, window.capture_page, window.label_page, window.train_page
    click(qtbot, window.tabs["capture"])

    def type_name():
        dialog = QApplication.activeModalWidget()
        field = dialog.findChild(QLineEdit)
        qtbot.keyClicks(field, "dartboard")
        qtbot.keyClick(field, Key.Key_Return)

    QTimer.singleShot(100, type_name)
    click(qtbot, window.new_dataset)
    idle(qtbot, window)
    workspace = window.dataset.workspace
    for seed, control, frames in [
        *((seed, capture.take_button, 9) for seed in range(3)),
        (0, capture.background_button, 3),
    ]:
        live.show_source(Room(seed, with_object=control is capture.take_button))
        until(qtbot, lambda: live.result)
        qtbot.wait(200)
        wanted = len(workspace.entries) + frames
        click(qtbot, control)
        until(qtbot, lambda wanted=wanted: len(workspace.entries) >= wanted)
        window.notices.text.clear()
        click(qtbot, control)
        until(qtbot, lambda: "Kept" in window.notices.text.text())
    assert len(workspace.takes()) == 4

    click(qtbot, capture.next)
    canvas, drawn = label.editor.canvas, 0
    while any(entry.state is State.UNLABELLED for entry in workspace.entries):
        qtbot.keyClick(canvas, Key.Key_N)
        box = true_box(cv2.imread(str(label.editor.document.entry.picture)))
        drag(qtbot, canvas, box[:2], box[2:])
        qtbot.keyClick(canvas, Key.Key_P)
        idle(qtbot, window)
        drawn += 1
        assert drawn <= 6
    qtbot.keyClick(canvas, Key.Key_G)
    until(qtbot, lambda: window.findChild(SuggestionGrid))
    grid = window.findChild(SuggestionGrid)
    qtbot.mouseClick(
        grid.grid.viewport(), Qt.MouseButton.LeftButton, pos=grid.grid.visualItemRect(grid.grid.item(0)).center()
    )
    click(qtbot, grid.accept_button)
    idle(qtbot, window)
    assert [entry.state for entry in workspace.entries].count(State.UNLABELLED) == 1

    def train_until(condition):
        click(qtbot, train.start)
        until(qtbot, condition, seconds=300)
        click(qtbot, train.stop)
        until(qtbot, lambda: not train.trainer.is_running)
        assert not train.failure.isVisible(), train.log.toPlainText()

    click(qtbot, label.next)
    until(qtbot, lambda: "dartboard: " in train.log.toPlainText())
    train_until(lambda: any(score > 0.8 for _, score in train.accuracy.points["mAP50"]))
    assert "may not travel" in train.verdict.headline.text() and not train.log.isVisible()
    live.show_source(Room(7))
    click(qtbot, train.make_live)
    until(qtbot, lambda: live.result and live.result.boxes.labels == ["dartboard"])
    assert pairwise_iou(live.result.boxes.xyxy, np.array([true_box(live.result.frame.picture)])) > 0.5

    qtbot.keyClick(window.live_page.view.canvas, Key.Key_X)
    assert workspace.entries[-1].picture.name == "wrong-0001.jpg" and workspace.entries[-1].state is State.SUGGESTED

    # A wrong label on a held-out picture must show up in the next review, and lead to the editor.
    held_out = [path.resolve() for path in read_list(train.models.chosen.folder / "split" / "val.txt")]
    spoiled = next(entry for entry in workspace.entries if entry.picture in held_out and entry.boxes)
    click(qtbot, window.tabs["label"])
    label.editor.show_picture(spoiled.picture)
    drag(qtbot, canvas, (2, 2), (25, 25))
    click(qtbot, window.tabs["train"])
    train_until(lambda: train.loss.points["Loss"])
    metrics = metrics_of(train.models.chosen)
    assert len(train.models.runs) == 2 and metrics["base"]["pictures"] == metrics["pictures"]
    assert metrics["base"]["pictures_trained_on"] == metrics["pictures_trained_on"] == 0
    click(qtbot, train.review)
    review = window.review_page
    review.list.setCurrentItem(*review.list.findItems(spoiled.picture.name, Qt.MatchFlag.MatchStartsWith))
    assert "missed: dartboard" in [mark.text for mark in review.view.marks]
    label.editor.show_picture(None)
    click(qtbot, review.fix)
    assert label.isVisible() and label.editor.document.entry is spoiled


def test_the_window_survives_the_trainers_failure_and_leaves_no_orphan(window, qtbot, tmp_path, no_downloads):
    train = window.train_page
    put_labelled(tmp_path / "0.jpg", [CUBE], blotches(0))
    (tmp_path / "0.xml").write_text("<annotation><obj")
    window.dataset.open(tmp_path)
    idle(qtbot, window)
    click(qtbot, window.tabs["train"])
    click(qtbot, train.start)
    until(qtbot, train.failure.isVisible)
    assert "0.xml: the XML is damaged" in train.log.toPlainText()

    for seed in range(4):
        put_labelled(tmp_path / f"{seed}.jpg", [CUBE], blotches(seed))
    click(qtbot, train.start)
    until(qtbot, train.trainer.process.processId)
    psutil.Process(train.trainer.process.processId()).kill()
    until(qtbot, train.failure.isVisible)
    assert "killed or crashed" in train.failure.text()

    click(qtbot, train.start)
    until(qtbot, lambda: train.loss.points["Loss"])
    child = psutil.Process(train.trainer.process.processId())
    window.close()
    assert not child.is_running() and len(list(tmp_path.glob("runs/*/model.onnx"))) == 1
