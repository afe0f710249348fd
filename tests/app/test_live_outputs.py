"""Zones, senders and models, as the window offers them."""

import json
import shlex
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QInputDialog, QLineEdit, QPlainTextEdit

from app import launch
from app.state.settings import Settings, settings_file
from teachcam import Detector
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.live.regions import Line, Zone
from teachcam.live.sources import make_source
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.teaching.versions import model_name
from tests.mosquitto import PASSWORD, Listener
from tests.passing_cube import STORY, told
from tests.support import click, contents, cube_frames, drag, idle, put, teachcam, until


@pytest.fixture
def page(window, qtbot, tmp_path):
    window.live.open(str(put(tmp_path / "cube.jpg", cube_frames(1)[0])))
    until(qtbot, lambda: window.live_page.view.canvas.marks)
    window.live_page.panel.open(window.live_page.panel.count)
    return window.live_page


def points(region):
    return pytest.approx([fraction for point in region.points for fraction in point], abs=0.005)


def test_zones_and_lines_are_drawn_changed_and_remembered_for_their_source(window, page, qtbot, tmp_path):
    live, tab, canvas = window.live, page.panel.count, page.view.canvas
    click(qtbot, tab.draw_zone)
    drag(qtbot, canvas, (128, 72), (640, 360))
    click(qtbot, tab.draw_zone)
    for corner in ((768, 72), (1152, 72), (1152, 648), (768, 72)):
        drag(qtbot, canvas, corner, corner)
    click(qtbot, tab.draw_line)
    drag(qtbot, canvas, (0, 0), (0, 0))
    qtbot.keyClick(canvas, Qt.Key.Key_Escape)
    page.panel.details.mirror.click()
    until(qtbot, lambda: live.result.mirror)
    click(qtbot, tab.draw_line)
    drag(qtbot, canvas, (256, 144), (256, 576))
    drag(qtbot, canvas, (256, 576), (384, 576))
    rectangle, triangle, line = drawn = live.regions.all
    assert points(rectangle) == [0.1, 0.1, 0.5, 0.1, 0.5, 0.5, 0.1, 0.5]
    assert points(triangle) == [0.6, 0.1, 0.9, 0.1, 0.9, 0.9] and points(line) == [0.8, 0.2, 0.7, 0.8]

    live.open("demo")
    assert not live.regions.all
    live.open(str(tmp_path / "cube.jpg"))
    assert live.regions.all == drawn
    tab.table.setCurrentItem(tab.table.topLevelItem(1))
    click(qtbot, tab.remove)
    tab.table.setCurrentItem(tab.table.topLevelItem(2))
    click(qtbot, tab.rename)
    qtbot.keyClicks(editor := tab.table.findChild(QLineEdit), "door")
    qtbot.keyClick(editor, Qt.Key.Key_Return)
    until(qtbot, lambda: [region.name for region in live.regions.all] == ["Zone 2", "door"])
    click(qtbot, tab.copy)
    assert "--line" in QApplication.clipboard().text() and "door=0." in QApplication.clipboard().text()


def test_a_streams_zones_are_kept_apart_by_its_path_and_without_its_password(window):
    regions, url = window.live.regions, "rtsp://me:{}@127.0.0.1/{}?password=hunter2"
    regions.recall(make_source(url.format("hunter2", "one")))
    regions.add(Line, [(0, 0), (1, 1)])
    regions.recall(make_source(url.format("hunter2", "two")))
    assert not regions.all
    regions.recall(source := make_source(url.format("changed", "one")))
    ((path, content),) = contents(settings_file().with_name("zones")).items()
    assert regions.all and b"hunter2" not in content
    path.write_text("{")
    regions.recall(source)
    assert not regions.all and "damaged" in window.problems.text.text()
    regions.add(Line, [(0, 0), (1, 1)])
    assert path.with_suffix(".unreadable").read_text() == "{" and "Line 1" in path.read_text()


def test_a_drag_on_a_line_from_the_command_line_keeps_the_saved_zones(window, page, qtbot):
    live, source = window.live, window.live.pipeline.source
    live.regions.add(Zone, [(0, 0), (0.2, 0.2)])
    live.regions.add(Line, [(0, 1), (1, 1)])
    saved = live.regions.all
    live.regions.recall(source, tuple(map(Line.parse, ["door=.5,.2,.5,.8", "Line 1=.7,.2,.7,.8", "gate=.9,0,.9,1"])))
    drag(qtbot, page.view.canvas, (640, 144), (512, 144))
    drag(qtbot, page.view.canvas, (896, 144), (768, 144))
    door, namesake, _ = live.regions.all
    assert points(namesake) == [0.6, 0.2, 0.7, 0.8] and "not saved" in window.problems.text.text()
    live.regions.remove(namesake)
    live.regions.recall(source)
    assert live.regions.all == (*saved, door) and points(door) == [0.4, 0.2, 0.5, 0.8]


def test_two_windows_keep_each_others_zones(new_regions):
    first, second = new_regions(), new_regions()
    first.recall(source := make_source("demo"))
    first.add(Line, [(0, 0), (0, 1)])
    first.add(Line, [(1, 0), (1, 1)])
    second.recall(source)
    first.change(first.all[0], "door", first.all[0].points)
    first.remove(first.all[1])
    first.add(Zone, [(0, 0), (1, 1)])
    second.change(second.all[0], "Line 1", [(0.5, 0), (0.5, 1)])
    second.add(Zone, [(0, 0), (0.5, 0.5)])
    first.recall(source)
    assert first.all == (Line.parse("door=.5,0,.5,1"), *map(Zone.parse, ["Zone 1=0,0,1,1", "Zone 2=0,0,.5,.5"]))


def test_the_copied_command_counts_as_the_mirrored_window_does(window, qtbot, passing_video, tmp_path, monkeypatch):
    live, panel = window.live, window.live_page.panel
    monkeypatch.setattr("teachcam.system.quoting.users_shell", lambda: "posix")
    live.load_model(model := put(tmp_path / "my model.onnx", BUNDLED_MODEL.read_bytes()))
    idle(qtbot, window)
    panel.details.mirror.click()
    panel.open(panel.count)
    live.show_source(make_source(str(passing_video)), (Line.parse("-gate=0.4,0,0.4,1"),))
    whole = panel.count.table.topLevelItem(0)
    until(qtbot, lambda: whole.childCount() and whole.child(0).text(3) == "1")  # it has come and gone
    click(qtbot, panel.count.copy)
    words = shlex.split(QApplication.clipboard().text())
    events = map(json.loads, teachcam(*words[1:]).stdout.splitlines())
    crossed = [count.direction for count in live.result.counts if count.direction and count.total]
    assert [event["direction"] for event in events if "direction" in event] == crossed == ["left"]
    assert words[words.index("--model") + 1] == str(model)


def test_clips_are_limited_only_once_the_user_agrees(window, qtbot, monkeypatch):
    tab, limits = window.live_page.panel.record, []
    window.live_page.panel.open(tab)
    watch_for = window.live.recording.watch_for
    monkeypatch.setattr(window.live.recording, "watch_for", lambda *how: (limits.append(how[2]), watch_for(*how)))
    for agrees in (False, True):
        monkeypatch.setattr("app.pages.live.record_tab.confirm", lambda *_, agrees=agrees: agrees)
        tab.has_limit.click()
        assert tab.has_limit.isChecked() == agrees
        tab.trigger.click()
    tab.trigger.click()
    tab.limit.selectAll()
    qtbot.keyClicks(tab.limit, "125")
    assert (limits[0], limits[-1]) == (0, 125) and 1 not in limits
    tab.limit.selectAll()
    qtbot.keyClicks(tab.limit, "5")
    assert limits[-1] == 125
    qtbot.keyClick(tab.limit, Qt.Key.Key_Return)
    window.close()
    assert limits[-1] == Settings.load().clip_limit_gb == 5


def test_the_window_counts_saves_and_sends_and_keeps_no_password(window, qtbot, broker, passing_video, monkeypatch):
    live, panel = window.live, window.live_page.panel
    monkeypatch.delenv("TEACHCAM_MQTT_PASSWORD")
    monkeypatch.setattr("app.pages.live.count_tab.ask_save_path", lambda *_: Path("counts.csv"))
    panel.send.broker.insert(broker.url.replace("@", f":{PASSWORD}@"))
    assert panel.send.broker.text() == broker.url and PASSWORD not in panel.send.password.displayText()
    with Listener(broker) as listener:
        panel.send.mqtt.click()
        panel.open(panel.count)
        regions = Line.parse("gate=0.4,0,0.4,1"), Zone.parse("shelf=0.6,0,1,1")
        live.show_source(make_source(str(passing_video)), regions)
        until(qtbot, lambda: len(listener.on("teachcam/events")) == len(STORY))
    assert told(listener.json_on("teachcam/events")) == STORY
    until(qtbot, lambda: (row := panel.count.table.topLevelItem(1).child(1)) and row.text(2) == "1")
    click(qtbot, panel.count.save)
    assert "gate,Rubix Cube,right,,1" in Path("counts.csv").read_text("utf-8")
    click(qtbot, panel.count.reset)
    until(qtbot, lambda: not any(count.total for count in live.result.counts))
    broker.stop()
    until(qtbot, lambda: f"broker at 127.0.0.1:{broker.port}" in window.problems.text.text())
    window.close()
    assert Settings.load().broker == f"{broker.url}/teachcam" and "s3cret" not in settings_file().read_text()


def trained(folder):
    run = Run(folder)
    put(run.model, BUNDLED_MODEL.read_bytes())
    put(run.metrics_file, "{}")
    run.save_options(RunOptions([str(folder.parents[1])]))
    return run


def choices(menu):
    menu.aboutToShow.emit()
    return {action.text(): action for action in menu.actions()}


def test_models_have_names_run_side_by_side_and_can_be_saved_and_deleted(window, qtbot, tmp_path, monkeypatch):
    live, picker, actions = window.live, window.live_page.panel.models.picker, window.train_page.model_actions
    old, new = trained(tmp_path / "cats" / "runs" / "2026-01-02-0304"), trained(tmp_path / "mugs" / "runs" / "mugs")
    for name in ("cats", "mugs"):
        window.dataset.open(tmp_path / name)
        idle(qtbot, window)
    assert window.dataset.recent == [tmp_path / "mugs", tmp_path / "cats"]
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (" Mugs / kitchen ", True))
    actions.rename.click()
    assert window.train_page.models.currentItem().text(0) == model_name(new.model) == "Mugs / kitchen"
    assert list(choices(picker.add_menu))[:2] == ["Mugs / kitchen", "cats (2026-01-02-0304)"]

    choices(picker.add_menu)["Mugs / kitchen"].trigger()
    idle(qtbot, window)
    live.companions.set_conf(new.model, 0.7)
    detectors, _ = launch.first_models(launch.parse([]), live.settings)
    assert list(detectors) == [None, new.model] and detectors[new.model].conf == 0.7
    assert len(live.pipeline.tuning.detectors) == 2

    monkeypatch.setattr("app.pages.train.model_actions.ask_save_path", lambda _, __, name: Path(name))
    actions.save.click()
    assert Detector("Mugs-kitchen.onnx").info == detectors[new.model].info
    actions.use.click()
    script = actions.findChild(QPlainTextEdit).toPlainText()
    calls = []
    monkeypatch.setattr("teachcam.live.loop.watch", lambda source, model: calls.append(Path(model)) or [])
    exec(script, {})
    assert calls == [new.model]

    for agrees in (False, True):
        monkeypatch.setattr("app.pages.train.model_actions.confirm", lambda *_, agrees=agrees: agrees)
        actions.delete.click()
        assert new.folder.exists() != agrees
    assert old.model.exists() and not live.pipeline.tuning.companions and not window.train_page.models.runs
