"""Rules from the window alone."""

import shlex
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from app import watch
from app.state.settings import settings_file
from teachcam.live.actions import CallWebhook, Notify, PlaySound, Publish, SaveClip, SaveSnapshot, SendLine
from teachcam.live.outputs import serial_port
from teachcam.live.regions import Line
from teachcam.live.rules.rule import CameraLost, Happens, Numbers, Rule
from tests.app.test_every_screen import controls_of
from tests.app.test_remember import store  # noqa: F401 (a fixture)
from tests.desk import PluggedCamera
from tests.passing_cube import passing_cube
from tests.support import click, contents, drag, go_to, until

CUBE = "Rubix Cube"


def on_rules_page(qtbot, window):
    window.live.show_source(camera := PluggedCamera())
    camera.position = 0
    go_to(qtbot, window, "rules")
    return window.rules_page, camera


def choose(qtbot, box, words):
    assert box.isVisible()
    qtbot.keyClick(box, Qt.Key.Key_Home)
    for _ in range(box.findText(words)):
        qtbot.keyClick(box, Qt.Key.Key_Down)
    assert box.currentText() == words


def type_in(qtbot, field, text):
    assert field.isVisible()
    qtbot.keyClick(field, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    qtbot.keyClicks(field, text)


def new_rule(qtbot, page, verb, title):
    click(qtbot, page.new)
    choose(qtbot, page.editor.when.verb, verb)
    next(action for action in page.editor.add.menu().actions() if action.text() == title).trigger()
    until(qtbot, page.editor.rows[0].isVisible)
    return page.editor, page.editor.rows[0]


def test_it_beeps_if_the_drill_is_not_back_in_ten_minutes(window, qtbot, sounds_played):
    page, camera = on_rules_page(qtbot, window)
    until(qtbot, lambda: page.view.canvas.marks)
    click(qtbot, page.draw_zone)
    drag(qtbot, page.view.canvas, (10, 10), (300, 470))
    editor, sound = new_rule(qtbot, page, "is missing", "Play a sound")
    choose(qtbot, editor.when.place, "Zone 1")
    type_in(qtbot, editor.when.lasting.number, "10")
    choose(qtbot, editor.when.lasting.unit, "minutes")
    click(qtbot, sound.try_it)
    until(qtbot, lambda: sound.outcome.text() == "Done.")
    choose(qtbot, sound.form.sound, "beep")
    click(qtbot, editor.save)
    assert page.cards[0].sentence.text() == f"When {CUBE} is missing from Zone 1 for 10 minutes, play the beep."

    go_to(qtbot, window, "dataset")
    camera.picture = passing_cube()[-1]
    until(qtbot, lambda: not any(count.now for count in window.live.result.counts))
    camera.position += 400
    until(qtbot, lambda: window.live.result.frame.position > 401)
    assert sounds_played == ["chime"]
    camera.position += 200
    until(qtbot, lambda: sounds_played == ["chime", "beep"] and "has fired" in window.notices.text.text())


def test_it_lights_the_arduinos_led_and_no_edit_restarts_the_board(window, qtbot, board, monkeypatch):
    opened, opening = [], serial_port.serial.Serial
    monkeypatch.setattr(serial_port.serial, "Serial", lambda *a, **k: (opening(*a, **k), opened.append(a))[0])
    monkeypatch.setattr("app.pages.rules.action_forms.list_ports", lambda: {str(board.port): "Arduino Uno"})
    page, camera = on_rules_page(qtbot, window)
    editor, serial = new_rule(qtbot, page, "is missing", "Send to an Arduino")
    type_in(qtbot, serial.form.line, "OFF")
    click(qtbot, serial.try_it)
    until(qtbot, lambda: board.lines == ["OFF"])
    click(qtbot, editor.save)
    click(qtbot, new_rule(qtbot, page, "is in view", "Send to an Arduino")[0].save)
    until(qtbot, lambda: board.lines == ["OFF", "ON"])
    camera.picture = passing_cube()[-1]
    until(qtbot, lambda: board.lines == ["OFF", "ON", "OFF"])
    assert len(opened) == 1

    board.unplug()
    until(qtbot, lambda: all("not plugged in" in text.text() for text in (window.problems.text, page.cards[0].status)))
    board.plug_in()
    until(qtbot, lambda: "works again" in window.notices.text.text())
    camera.picture = passing_cube()[0]
    until(qtbot, lambda: board.lines[3:] == ["ON"])


def test_every_rule_comes_out_of_the_editor_as_it_went_in_and_is_there_after_a_restart(open_window, qtbot, home):
    window = open_window()
    page, _ = on_rules_page(qtbot, window)
    local = PlaySound("alarm"), Notify("<b>"), SaveSnapshot(home), SaveClip(home), SendLine("COM9", " a", 300)
    rules = (
        Rule("all", Numbers(0, 3, "drill", "shelf", 30030), (*local, Publish("a/b", "c")), 90, is_enabled=False),
        Rule("any object appears at last", Happens("appear")),
        Rule("across", Happens("cross", CUBE, "door", "up")),
        Rule("two", Numbers(2, 2)),
        Rule("lost", CameraLost(0.5)),
    )
    for rule in rules:
        window.state.rules.put(rule)
        until(qtbot, page.cards[-1].isVisible)
        click(qtbot, page.cards[-1].change)
        click(qtbot, page.editor.save)
    assert window.state.rules.all == rules and 'waiting. There is no line "door"' in page.cards[2].status.text()
    click(qtbot, page.cards[1].change)
    type_in(qtbot, page.editor.name, "two")
    click(qtbot, page.editor.save)
    assert 'Another rule is called "two"' in page.editor.problem.text()

    second = open_window()
    other, _ = on_rules_page(qtbot, second)
    assert second.state.rules.all == rules
    qtbot.keyClick(other.cards[3].is_on, Qt.Key.Key_Space)
    window.state.rules.remove("lost")
    assert [rule.is_enabled for rule in window.state.rules.all] == [False, True, True, False]
    second.live.open("demo")
    assert not (other.cards or second.live.pipeline.rules)


def test_the_editors_controls_have_names_and_tab_goes_through_them_as_they_stand(window, qtbot):
    page, _ = on_rules_page(qtbot, window)
    editor, _ = new_rule(qtbot, page, "crosses a line", "Save a clip")
    for action in editor.add.menu().actions():
        action.trigger()
    until(qtbot, editor.rows[-1].isVisible)
    controls = [each for each in controls_of(editor) if each.isVisible()]
    assert all(each.accessibleName() or each.text() for each in controls)
    editor.when.subject.setFocus()
    reached = []
    for _ in controls:
        reached.append(window.focusWidget())
        qtbot.keyClick(reached[-1], Qt.Key.Key_Tab)
    assert set(reached) == set(controls) and reached[-1] is editor.cancel
    assert [each for each in reached if each.accessibleName().startswith("Try")] == [row.try_it for row in editor.rows]


def test_a_damaged_file_is_named_and_kept(window, qtbot):
    on_rules_page(qtbot, window)
    rules = window.state.rules
    rules.put(Rule("a", CameraLost()))
    rules.file.write_text("rules: [")
    window.live.show_source(PluggedCamera())
    assert "could not be read" in window.problems.text.text() and not rules.all
    rules.put(Rule("b", CameraLost()))
    assert rules.file.with_suffix(".unreadable").read_text() == "rules: ["


@pytest.mark.usefixtures("store")
def test_the_saved_file_does_the_same_with_no_window_and_no_file_holds_a_password(
    open_window, qtbot, passing_video, posts, monkeypatch, request
):
    window, url = open_window(), posts.url.replace("//", "//me:hunter2@")
    window.live.open(str(passing_video))
    window.live.pipeline.paused = True
    window.live.regions.add(Line, [(0.4, 0), (0.4, 1)])
    window.state.rules.put(Rule("passed", Happens("cross", CUBE, "Line 1", "left"), (CallWebhook(url),)))
    window.state.rules.put(Rule("waits", Happens("enter", where="shelf")))
    window.live.regions.change(line := window.live.regions.all[0], "gate", line.points)
    until(qtbot, lambda: request.getfixturevalue("store").secrets)
    window.shut_down()

    window = open_window()
    window.live.open(str(passing_video))
    window.live.pipeline.paused = True
    until(qtbot, lambda: window.state.rules.all[0].do[0].url == url)
    go_to(qtbot, window, "rules")
    monkeypatch.setattr("app.pages.rules.page.ask_save_path", lambda *_: Path("rules.yaml"))
    window.live.tune(mirror=True)
    monkeypatch.setattr("teachcam.system.quoting.users_shell", lambda: "posix")
    click(qtbot, window.rules_page.save)
    variable = window.state.rules.all[0].do[0].variable
    assert variable in window.rules_page.saved.text()
    assert b"hunter2" not in b"".join([*contents(settings_file().parent).values(), Path("rules.yaml").read_bytes()])
    window.state.rules.remove("passed")
    until(qtbot, lambda: not request.getfixturevalue("store").secrets)
    window.shut_down()

    posts.bodies.clear()
    monkeypatch.setenv(variable, url)
    watch.main(shlex.split(QApplication.clipboard().text())[2:])
    assert [body["name"] for body in posts.bodies] == ["passed"]
