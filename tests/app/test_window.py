import os
import re
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QTextCursor
from PySide6.QtWidgets import QApplication, QWidget

from app.pages.live.record_tab import ClipList
from app.shell import display
from app.shell.manual import DOCS, Manual
from app.state.settings import Settings, settings_file
from teachcam import UserError
from teachcam.dataset import read_dataset
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.live.outputs.snapshots import save_labelled_snapshot
from teachcam.live.sources.demo import Demo
from teachcam.live.sources.video import read_video
from teachcam.pictures import read_picture
from tests.support import (
    CUBE,
    click,
    cube_frames,
    go_to,
    idle,
    played,
    put,
    put_labelled,
    result_at,
    teachcam,
    until,
    write_video,
)

Key, Modifier = Qt.Key, Qt.KeyboardModifier


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    window.dropEvent(
        QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Modifier.NoModifier)
    )


@pytest.fixture
def canvas(window, qtbot, tmp_path):
    """The Live page's picture, showing one cube left of centre."""
    drop(window, put(tmp_path / "cube.jpg", cube_frames(1)[0][:, 300:]))
    until(qtbot, lambda: window.live_page.view.canvas.marks)
    return window.live_page.view.canvas


def test_the_box_is_painted_where_the_cube_is(canvas):
    image, (x0, y0, _, y1) = canvas.grab().toImage(), canvas.marks[0].box.xyxy
    height, width = canvas.picture.shape[:2]
    scale = min(canvas.width() / width, canvas.height() / height)
    left, top = (canvas.width() - scale * width) / 2, (canvas.height() - scale * height) / 2
    on_left_edge = image.pixelColor(int(left + scale * x0), int(top + scale * (y0 + y1) / 2))
    assert on_left_edge.getRgb()[:3] == canvas.marks[0].colour


def test_slider_filter_and_mirror_act_on_a_still_picture(window, canvas, qtbot):
    panel, box = window.live_page.panel, canvas.marks[0].box
    qtbot.keyClick(canvas, Key.Key_M)
    until(qtbot, lambda: canvas.marks[0].box.xyxy[2] == pytest.approx(980 - box.xyxy[0], abs=0.01))
    panel.open(panel.details)
    cubes = panel.objects.cards["Rubix Cube"]
    until(
        qtbot, lambda: cubes.in_view.text() == "In view" and "inference" in window.live_page.panel.details.timing.text()
    )
    cubes.switch.click()
    until(qtbot, lambda: not canvas.marks)
    cubes.switch.click()
    until(qtbot, lambda: canvas.marks)
    qtbot.keyClick(panel.details.confidence.slider, Key.Key_End)
    until(qtbot, lambda: not canvas.marks)
    window.set_theme("dark")
    window.close()
    saved = Settings.load()
    assert (saved.conf, saved.mirror, saved.theme) == (0.99, True, "dark")


def test_snapshots(window, canvas, qtbot, home):
    for _ in range(2):
        click(qtbot, window.live_page.snapshot)
    qtbot.keyClick(canvas, Key.Key_S, Modifier.ShiftModifier)
    qtbot.keyClick(canvas, Key.Key_C, Modifier.ControlModifier)
    idle(qtbot, window)
    first, _ = (home / "pictures" / "teachcam").glob("snapshot-*.jpg")
    (clean,) = read_dataset(first.with_name("labelled")).samples
    differences = [np.abs(read_picture(path).astype(int) - canvas.picture).max() for path in (clean.path, first)]
    assert differences[0] < 40 < differences[1]
    np.testing.assert_allclose(clean.boxes.xyxy[0], canvas.marks[0].box.xyxy, atol=1)
    assert QApplication.clipboard().image().size().toTuple() == (980, 720)
    assert str(first.parent) in window.notices.text.text()


def test_a_bad_model_or_file_gets_a_message_and_what_runs_keeps_running(window, qtbot, tmp_path):
    window.live.open("demo")
    for name in ("&amp;bad.onnx", "bad.mp4", "bad.jpg"):
        drop(window, put(tmp_path / name, "hello"))
        until(qtbot, lambda name=name: name in window.problems.text.text())
    found = window.live.stats.frames_with_detections
    until(qtbot, lambda: window.live.stats.frames_with_detections > found + 2)
    assert window.live.model is None and window.problems.text.textFormat() == Qt.TextFormat.PlainText

    drop(window, good := put(tmp_path / "good.onnx", BUNDLED_MODEL.read_bytes()))
    until(qtbot, lambda: window.live.model == good)


def test_pause_holds_the_view_while_recording_and_clips_carry_on(window, qtbot, home):
    live, page = window.live, window.live_page
    live.open("demo")
    until(qtbot, lambda: live.result)
    click(qtbot, page.record)
    page.panel.record.trigger.click()
    qtbot.keyClick(page.view.canvas, Key.Key_Space)
    until(qtbot, lambda: live.recording.recorder.frames > 3)
    held = live.result.frame
    until(qtbot, lambda: live.recording.recorder.frames > 10 and live.recording.clips.is_recording)
    assert live.result.frame is held and page.pause.text() == "Play"
    page.panel.record.trigger.click()
    until(qtbot, lambda: live.recording.clips_saved)
    page.panel.open(page.panel.record)
    click(qtbot, page.panel.record.clips_button)
    assert not window.findChild(ClipList).clips.item(0).icon().pixmap(64).isNull()
    window.close()
    (recording,) = (home / "videos" / "teachcam").glob("*.mp4")
    assert len(played(recording)) > 10


def test_a_video_can_be_sought_and_stepped(window, qtbot, tmp_path):
    def shows(index):
        until(qtbot, lambda: live.result and live.result.frame.picture[0, :, 0].argmax() == index)

    live, page = window.live, window.live_page
    drop(
        window,
        write_video(
            tmp_path / "a.mp4", [np.tile(255 * np.eye(64, dtype=np.uint8)[i, :, None], (64, 1, 3)) for i in range(45)]
        ),
    )
    shows(44)
    until(qtbot, lambda: page.pause.text() == "Play")
    qtbot.keyClick(page.view.canvas, Key.Key_Comma)
    shows(43)
    page.seek_bar.setValue(700)
    shows(21)
    for key, index in ((Key.Key_Comma, 20), (Key.Key_Comma, 19), (Key.Key_Period, 20)):
        qtbot.keyClick(page.view.canvas, key)
        shows(index)
    qtbot.keyClick(page.seek_bar, Key.Key_Home)
    shows(0)


def test_a_phones_rotation_flag_is_honoured(tmp_path):
    stored = np.zeros((64, 128, 3), np.uint8)
    stored[:, :32] = 255
    (frame,) = read_video(write_video(tmp_path / "a.mp4", [stored], rotation=-90))  # a quarter turn clockwise
    assert frame.picture.shape == (128, 64, 3) and frame.picture[:30].min() > 200


@pytest.mark.parametrize("content", ["", "[1]", '{"conf": "high", "mirror": 3, "minutes": 9, "later": 1}'])
def test_damaged_settings_fall_back_to_defaults(content):
    put(settings_file(), content)
    assert Settings.load() == Settings(minutes=9 if "minutes" in content else 5)


@pytest.mark.needs("linux")
def test_no_display_or_a_missing_library_says_what_to_do(monkeypatch):
    bare = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "QT_QPA_PLATFORM"}
    done = teachcam(env=bare)
    assert done.returncode == 1 and "no display" in done.stderr and "teachcam detect" in done.stderr
    put(Path("broken", "cv2.py"), "raise ImportError('libGL.so.1: cannot open shared object file')")
    assert "libGL.so.1 is missing" in teachcam(env=bare | {"PYTHONPATH": "broken"}).stderr
    monkeypatch.setitem(display._FOR_QT, "libnot-here.so.1", "libnot-here1")
    with pytest.raises(UserError, match="apt install libnot-here1"):
        display.prepare_display()


def test_a_frame_with_no_box_is_not_saved_as_background():
    assert not save_labelled_snapshot(result_at(0)).with_suffix(".xml").exists()


def test_a_dropped_folder_with_labels_is_opened_and_keeps_its_pictures_during_training(window, qtbot, tmp_path):
    picture = put_labelled(tmp_path / "set" / "a.jpg", [CUBE])
    window.dataset.create("mug")
    drop(window, picture.parent)
    until(qtbot, lambda: window.dataset.workspace.root == picture.parent)
    window.show_page("label")
    idle(qtbot, window)
    window.dataset.is_training = True
    qtbot.keyClick(window.label_page.editor.canvas, Key.Key_Delete, Modifier.ShiftModifier)
    assert picture.exists() and "during training" in window.problems.text.text()


def test_duration_does_not_wait_for_ever(window, qtbot, monkeypatch):
    monkeypatch.setattr("app.shell.window.FIRST_FRAME_PATIENCE", 0)
    monkeypatch.setattr(window, "request_quit", lambda: asked.append(True))
    asked = []
    window.close_after(1000)
    until(qtbot, lambda: asked)


def test_two_windows_keep_each_others_settings():
    first, second = Settings.load(), Settings.load()
    first.theme, first.conf = "dark", 0.9
    second.minutes, second.model = 9, "mugs.onnx"
    first.save()
    second.save()
    assert Settings.load() == Settings(theme="dark", minutes=9, model="mugs.onnx")  # 0.9 was for another model


def test_the_window_that_closes_last_undoes_nothing():
    Settings(recent_datasets=["old"]).save()
    first, second = Settings.load(), Settings.load()
    first.model, first.companions = "mugs.onnx", {"a.onnx": 0.5}
    second.conf, second.companions = 0.9, {"b.onnx": 0.6}
    for settings, name in ((first, "mugs"), (second, "pens")):
        settings.note_dataset(Path(name))
        settings.save()
    both = {"companions": {"a.onnx": 0.5, "b.onnx": 0.6}, "recent_datasets": ["pens", "mugs", "old"]}
    assert Settings.load() == Settings(model="mugs.onnx", dataset="pens", **both)


def test_capture_runs_no_detector_and_live_then_finds_the_boxes(window, qtbot, tmp_path, monkeypatch):
    detector, calls = window.live.pipeline.tuning.detector, []
    find = detector.find
    monkeypatch.setattr(detector, "find", lambda *arguments: calls.append(1) or find(*arguments))
    window.dataset.create("mug")
    window.live.open(str(put(tmp_path / "cube.jpg", cube_frames(1)[0])))
    until(qtbot, lambda: window.live.stats.frames_shown)
    assert window.page == "capture" and not calls
    window.show_page("live")
    until(qtbot, lambda: window.live_page.view.canvas.marks)


def test_help_opens_the_manual_with_its_pictures_and_links(window, qtbot):
    qtbot.keyClick(window, Key.Key_F1)
    manual = window.findChild(Manual)
    assert manual.contents.currentItem().text() == "Start here" and "Teach an object" in manual.browser.toPlainText()
    manual.browser.setSource(QUrl("datasets.md"))
    assert manual.contents.currentItem().text() == "Bring a dataset"
    assert manual.browser.loadResource(2, QUrl("images/label.png")).width() == 680


def test_help_opens_at_what_is_on_show(window, qtbot):
    headings = {"rules": "Make something happen", "history": "History", "label": "Bring a dataset"}
    for page, heading in (headings | {"teach": "Teach an object"}).items():
        window.show_page(page)
        window.open_manual()
        browser = window.findChildren(Manual)[-1].browser
        assert browser.textCursor().block().text() == heading
        assert browser.viewport().rect().contains(browser.cursorRect().center())


@pytest.mark.parametrize("page", sorted(DOCS.rglob("*.md")), ids=lambda page: page.stem)
def test_the_manuals_links_lead_to_installed_files_and_to_their_headings(page, qtbot):
    qtbot.addWidget(parent := QWidget())
    parent.resize(1280, 760)
    manual = Manual(parent, page.relative_to(DOCS).as_posix())
    manual.show()
    browser = manual.browser
    for link in set(re.findall(r"\]\((?!https:)(.+?)\)", page.read_text("utf-8"))):
        url = QUrl.fromLocalFile(page).resolved(QUrl(link))
        target = Path(url.toLocalFile())
        assert target.is_file() and target.relative_to(DOCS.parent).parts[0] in ("docs", "weights"), link
        if url.hasFragment():
            browser.setSource(url)
            block = browser.cursorForPosition(QPoint(0, 0)).block()
            in_view = []
            while block.isValid() and browser.cursorRect(QTextCursor(block)).top() < browser.viewport().height():
                assert block.layout().lineCount() or not block.text(), f"{link} hides {block.text()}"
                if block.blockFormat().headingLevel():
                    in_view.append(re.sub(r"\W", "", block.text().lower()))
                block = block.next()
            assert url.fragment().replace("-", "") in in_view, link


def test_full_screen_has_a_key_that_a_mac_leaves_free(window, qtbot):
    qtbot.keyClick(window, Key.Key_F, Modifier.ControlModifier | Modifier.MetaModifier)
    assert window.isFullScreen()


def test_the_manual_is_searched_for_every_word_in_any_case(window, qtbot):
    manual = Manual(window, "installing.md")
    manual.show()
    qtbot.keyClicks(manual.search, "STEADY jitter")
    qtbot.keyClick(manual.search, Key.Key_Return)
    assert manual.found.currentItem().text() == "Keys on the Live page (The window)" and not manual.contents.isVisible()
    assert manual.browser.source().fileName() == "window.md"
    assert manual.browser.viewport().rect().contains(manual.browser.cursorRect().center())
    assert {mark.cursor.selectedText().lower() for mark in manual.browser.extraSelections()} == {"steady", "jitter"}
    qtbot.keyClicks(manual.search, " (*[")
    qtbot.keyClick(manual.search, Key.Key_Return)
    assert manual.found.item(0).text() == "Nothing was found."
    manual.search.clear()
    assert manual.contents.isVisible() and not manual.browser.extraSelections()


def test_a_problem_stays_behind_unless_it_arose_on_the_way(window, qtbot):
    window.state.messages.problem("No such camera")
    go_to(qtbot, window, "train")
    assert not window.problems.isVisible()
    window.state.messages.problem("The disk is read-only")
    window.dataset.page_wanted.emit("label")
    until(qtbot, lambda: not window.problems.is_unread)
    assert window.problems.isVisible()
    go_to(qtbot, window, "review")
    assert not window.problems.isVisible()


def test_the_clip_trigger_lasts_and_rests_during_the_stand_in_demo(open_window):
    window = open_window()
    tab = window.live_page.panel.record
    tab.trigger_class.setCurrentIndex(1)
    tab.occasion.setCurrentText("disappears")
    tab.trigger.click()
    window.train_page.choices.device.setCurrentText("The CPU")
    window.close()

    window = open_window()
    tab, recording = window.live_page.panel.record, window.live.recording
    assert (tab.trigger_class.currentText(), tab.occasion.currentText()) == ("Rubix Cube", "disappears")
    assert tab.trigger.isChecked() and recording.clips and window.train_page.choices.device.currentData() == "cpu"
    window.live.show_source(Demo(because_no_camera=True))
    assert recording.clips is None
    window.live.open("demo")
    assert recording.clips
    tab.trigger.click()
    window.close()
    assert not Settings.load().saves_clips


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_check_box_stands_out_from_its_panel_ticked_or_not(theme, window):
    def lightness():
        image = window.live_page.panel.grab().toImage()
        corner = box.mapTo(window.live_page.panel, QPoint(0, box.height() // 2 - 9))
        return np.array([[image.pixelColor(corner + QPoint(x, y)).lightness() for x in range(19)] for y in range(18)])

    window.set_theme(theme)
    window.live_page.panel.open(window.live_page.panel.details)
    box = window.live_page.panel.details.mirror
    empty = lightness()
    box.setChecked(True)
    assert (abs(empty - empty[0, 0]) > 100).sum() > 40 and (abs(lightness() - empty) > 60).sum() > 120
