"""From a new object to live boxes on it, by mouse and keys, at a small scale."""

import threading

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from teachcam.dataset.editing.entry import State
from teachcam.downloads.extras import BACKDROPS, Extra
from teachcam.pictures import read_picture
from teachcam.runs.child import Child
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.teaching import refining
from teachcam.teaching.collection import Collection
from teachcam.teaching.lesson import SCRIPTS, Step
from tests.app.dartboard import ColourSegmenter, Room, centre_of, true_box
from tests.labelling.footage import iou
from tests.support import CUBE, blotches, click, drag, go_to, idle, put_labelled, until, write_video
from tests.teaching.plain_objects import one_more_crop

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


def test_the_train_page_offers_the_quick_way_with_no_question(window, qtbot, tmp_path, monkeypatch):
    train, started = window.train_page, []
    monkeypatch.setattr(Child, "__init__", lambda _, *words: started.append(words))
    monkeypatch.setattr(train.trainer, "follow", lambda _: None)
    put_labelled(tmp_path / "0.jpg", [CUBE], blotches(0))
    window.dataset.open(tmp_path)
    idle(qtbot, window)
    go_to(qtbot, window, "train")
    click(qtbot, train.quick)
    assert [words[:2] for words in started] == [("teachcam.teach", window.dataset.workspace.root)]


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


def test_an_ended_video_is_not_filmed_as_background_and_starting_again_takes_the_object_back(
    window, qtbot, tmp_path, colour_segmenter, monkeypatch
):
    for work in ("learn_click", "learn_take"):
        monkeypatch.setattr(refining, work, lambda model, *_, **__: one_more_crop("dartboard")(model))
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
    assert live.pipeline.source.ended and guide.guide.lesson.take is None
    qtbot.keyClick(guide.background, Key.Key_C)
    assert guide.step is guide.checking and len(window.dataset.workspace.takes()) == 1
    until(qtbot, lambda: "dartboard" in live.pipeline.tuning.names)
    click(qtbot, guide.restart)
    idle(qtbot, window)
    assert guide.step is guide.naming and "dartboard" not in live.pipeline.tuning.names
    assert State.LABELLED not in {entry.state for entry in window.dataset.workspace.entries}


def test_a_new_name_is_never_dropped_for_the_open_datasets(window, qtbot):
    window.dataset.create("mug")
    go_to(qtbot, window, "teach")
    qtbot.keyClicks(window.teach_page.naming.names, "keys")
    qtbot.keyClick(window.teach_page.naming.names, Key.Key_Return)
    assert window.dataset.workspace.classes == ["keys"] == [window.teach_page.clicking.classes.currentText()]


def test_the_guided_path_and_a_second_take(window, qtbot, colour_segmenter, monkeypatch):
    def click_and_turn():
        canvas = guide.clicking.editor.canvas
        until(qtbot, lambda: live.result and canvas.isVisible() and true_box(live.result.frame.picture))
        drag(qtbot, canvas, *[centre_of(true_box(live.result.frame.picture))] * 2)
        until(qtbot, guide.clicking.next.isEnabled)
        click(qtbot, guide.clicking.next)
        until(qtbot, lambda: guide.guide.lesson.take.kept >= 8 and is_found())
        assert guide.turning.isVisible()
        click(qtbot, guide.turning.enough)
        until(qtbot, guide.background.isVisible)

    def is_found():
        boxes, truth = live.result.boxes, true_box(live.result.frame.picture)
        return boxes.labels == ["dartboard"] and iou(boxes.xyxy[0], truth) > 0.5

    live, guide, page = window.live, window.teach_page, window.live_page
    for step, seconds in ((Step.TURN, 600), (Step.BACKGROUND, 1)):
        monkeypatch.setitem(SCRIPTS, step, SCRIPTS[step]._replace(seconds=seconds))
    monkeypatch.setattr(refining, "MOST_FRAMES", 6)
    monkeypatch.setattr(refining, "MOST_TRIED", 2)
    live.show_source(Room(0))
    click(qtbot, page.panel.objects.teach)
    qtbot.keyClicks(guide.naming.names, "dartboard, Dart-board")
    qtbot.keyClick(guide.naming.names, Key.Key_Return)
    click_and_turn()
    qtbot.keyClick(guide.background, Key.Key_Return)
    until(qtbot, lambda: page.news.undo.isVisible() and "of 2 times" in page.news.text.text(), seconds=120)
    card, (take,) = page.panel.objects.cards["dartboard"], window.dataset.workspace.takes()
    assert "of 2 times" in card.measured.text() and list(page.panel.objects.cards) == [CUBE_CLASS, "dartboard"]
    whole = [entry for entry in take if entry.state is State.LABELLED]
    assert len(whole) >= 6 and all(iou(e.boxes[0].xyxy, true_box(read_picture(e.picture))) > 0.7 for e in whole)

    live.show_source(room := Room(1))
    click(qtbot, card.show_more)
    click_and_turn()
    room.with_object = False
    until(qtbot, lambda: not true_box(live.result.frame.picture))
    click(qtbot, guide.background.start)
    check = guide.checking.check
    until(qtbot, lambda: check.isVisible() and check.accept.isEnabled())
    click(qtbot, check.accept)
    until(qtbot, lambda: page.isVisible() and not window.state.tasks.is_busy, seconds=120)
    assert "Before, it found it" in page.news.text.text()
    *takes, background = window.dataset.workspace.takes()
    assert len(takes) == 2 and {entry.state for entry in background} == {State.EMPTY}
    assert [version.takes for version in Collection().cards()[1].versions] == [1, 2]
    room.with_object = True
    until(qtbot, lambda: true_box(live.result.frame.picture) and is_found())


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
