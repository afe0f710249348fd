"""From a new object to live boxes on it, by mouse and keys, at a small scale."""

import threading
from functools import partial

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from teachcam.dataset.editing.entry import State
from teachcam.dataset.picture_list import read_list
from teachcam.downloads.extras import BACKDROPS, Extra
from teachcam.pictures import read_picture
from teachcam.runs.child import Child
from teachcam.teaching.fitting import Finetuning
from teachcam.teaching.lesson import SCRIPTS, Step
from tests.app.dartboard import ColourSegmenter, Room, centre_of, true_box
from tests.labelling.footage import iou
from tests.support import CUBE, blotches, click, drag, go_to, idle, put_labelled, until, write_video

Key = Qt.Key


@pytest.fixture
def no_downloads():
    BACKDROPS.decline()


@pytest.mark.needs("train")
def test_start_asks_once_about_the_downloads(window, qtbot, tmp_path, monkeypatch):
    train, started = window.train_page, []
    monkeypatch.setattr(Child, "__init__", lambda _, *words: started.append(words))
    monkeypatch.setattr(train.trainer, "follow", lambda _: None)
    monkeypatch.setattr(Extra, "fetch", lambda *_: pytest.fail("it was declined"))
    put_labelled(tmp_path / "0.jpg", [CUBE], blotches(0))
    window.dataset.open(tmp_path)
    idle(qtbot, window)
    go_to(qtbot, window, "train")
    train.choices.device.setCurrentText("The CPU")
    click(qtbot, train.start)
    question = train.findChild(QMessageBox)
    assert f"{BACKDROPS.megabytes} MB" in question.text() and not started
    click(qtbot, question.button(QMessageBox.StandardButton.No))
    click(qtbot, train.start)
    assert len(started) == 2 and "--device cpu" in " ".join(map(str, started[0])) and train.download.isVisible()


@pytest.mark.needs("train")
def test_the_guide_says_what_is_needed_before_any_effort(window, qtbot):
    naming = window.teach_page.naming
    click(qtbot, window.live_page.panel.objects.teach)
    assert f"{BACKDROPS.megabytes} MB" in naming.needs.text()


def test_a_camera_that_finds_nothing_invites(window, qtbot, monkeypatch):
    monkeypatch.setattr("app.widgets.teach_banner.Camera", Room)
    monkeypatch.setattr("app.widgets.teach_banner.QUIET_SECONDS", 0.2)
    window.live.show_source(Room(0, with_object=False))
    until(qtbot, window.live_page.banner.isVisible)
    click(qtbot, window.live_page.banner.teach)
    assert window.teach_page.naming.isVisible()


def test_the_segmenter_is_loaded_while_the_name_is_typed(window, qtbot, colour_segmenter, monkeypatch):
    is_loaded = threading.Event()
    monkeypatch.setattr(ColourSegmenter, "warm_up", lambda _: is_loaded.set())
    click(qtbot, window.live_page.panel.objects.teach)
    until(qtbot, is_loaded.is_set)


@pytest.mark.needs("train")
def test_a_video_that_has_ended_is_not_filmed_again_as_background(
    window, qtbot, tmp_path, no_downloads, colour_segmenter
):
    live, guide, room = window.live, window.teach_page, Room(0)
    room.stopping.set()
    live.open(str(write_video(tmp_path / "board.mp4", [room.read().picture for _ in range(10)], fps=10)))
    click(qtbot, window.live_page.panel.objects.teach)
    qtbot.keyClicks(guide.naming.names, "dartboard")
    qtbot.keyClick(guide.naming.names, Key.Key_Return)
    until(qtbot, lambda: live.result and guide.clicking.isVisible())
    drag(qtbot, guide.clicking.editor.canvas, (100, 50), (200, 150))
    until(qtbot, guide.clicking.next.isEnabled)
    click(qtbot, guide.clicking.next)
    until(qtbot, guide.background.isVisible)
    assert "video has ended" in guide.background.hint.text() and not guide.background.start.isVisible()
    guide.background.start.click()  # as if the video had ended just before the click
    assert live.pipeline.source.ended and guide.lesson.take is None
    qtbot.keyClick(guide.background, Key.Key_Return)
    assert guide.step is guide.checking and len(window.dataset.workspace.takes()) == 1


@pytest.mark.needs("train")
def test_the_guided_path(window, qtbot, no_downloads, colour_segmenter, monkeypatch):
    live, guide, train = window.live, window.teach_page, window.train_page
    for step, seconds in ((Step.TURN, 6), (Step.BACKGROUND, 1)):
        monkeypatch.setitem(SCRIPTS, step, SCRIPTS[step]._replace(seconds=seconds))
    guide.lesson.fitter = partial(Finetuning, minutes=5)  # for a slow machine; it is stopped once it has learned
    live.show_source(room := Room(0))
    click(qtbot, window.live_page.panel.objects.teach)
    qtbot.keyClicks(guide.naming.names, "dartboard, Dart-board")
    qtbot.keyClick(guide.naming.names, Key.Key_Return)
    workspace, canvas = window.dataset.workspace, guide.clicking.editor.canvas
    until(qtbot, lambda: live.result and canvas.isVisible())
    drag(qtbot, canvas, *[centre_of(true_box(live.result.frame.picture))] * 2)
    until(qtbot, guide.clicking.next.isEnabled)
    assert [entry.state for entry in workspace.entries] == [State.LABELLED] and workspace.classes == ["dartboard"]
    click(qtbot, guide.clicking.next)

    until(qtbot, guide.background.isVisible)
    room.with_object = False
    until(qtbot, lambda: not true_box(live.result.frame.picture))
    click(qtbot, guide.background.start)
    check = guide.checking.check
    until(qtbot, lambda: check.isVisible() and check.accept.isEnabled())
    click(qtbot, check.accept)
    until(qtbot, guide.training.isVisible)
    take, background = workspace.takes()
    assert all(iou(entry.boxes[0].xyxy, true_box(read_picture(entry.picture))) > 0.7 for entry in take)
    assert {entry.state for entry in background} == {State.EMPTY}

    until(qtbot, lambda: any(score > 0.8 for _, score in train.accuracy.points["mAP50"]), seconds=300)
    assert not train.start.isEnabled() and window.dataset.is_training
    room.with_object = True
    click(qtbot, guide.training.stop)
    until(qtbot, window.live_page.banner.verdict.isVisible, seconds=120)
    assert window.live_page.banner.verdict.headline.text() == train.verdict.headline.text() != ""
    until(qtbot, lambda: live.result.boxes.labels == ["dartboard"])
    assert iou(live.result.boxes.xyxy[0], true_box(live.result.frame.picture)) > 0.5
    held_out = {path.resolve() for path in read_list(train.models.chosen.folder / "split" / "val.txt")}
    assert 0 < len(held_out) <= len(take) / 4 and held_out <= {entry.picture.resolve() for entry in take}


@pytest.mark.needs("train")
def test_the_window_survives_the_trainers_failure_and_leaves_no_orphan(window, qtbot, tmp_path, no_downloads):
    train = window.train_page
    put_labelled(tmp_path / "0.jpg", [CUBE], blotches(0))
    (tmp_path / "0.xml").write_text("<annotation><obj")
    window.dataset.open(tmp_path)
    idle(qtbot, window)
    go_to(qtbot, window, "train")
    click(qtbot, train.start)
    until(qtbot, train.failure.isVisible)
    assert "0.xml: the XML is damaged" in train.log.toPlainText()

    for seed in range(4):
        put_labelled(tmp_path / f"{seed}.jpg", [CUBE], blotches(seed))
    click(qtbot, train.start)
    psutil.Process(train.trainer.fitting.process.pid).kill()
    until(qtbot, train.failure.isVisible)
    assert "killed or crashed" in train.failure.text()

    click(qtbot, train.start)
    until(qtbot, lambda: train.loss.points["Loss"])
    child = psutil.Process(train.trainer.fitting.process.pid)
    window.close()
    assert not child.is_running() and len(list(tmp_path.glob("runs/*/model.onnx"))) == 1
