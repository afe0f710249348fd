"""Rules' actions, from the command and from Python, on a video in which a cube passes."""

import os
import threading
import wave
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

import teachcam
from app import watch
from teachcam import UserError
from teachcam.live.actions import PlaySound, SaveClip, SendLine
from teachcam.live.outputs import serial_port
from teachcam.live.rules.acting import output_for
from teachcam.live.rules.engine import rule_event
from teachcam.live.rules.rule import CameraLost, Rule
from teachcam.system import notifications, sounds
from tests.desk import PluggedCamera
from tests.mosquitto import Listener
from tests.passing_cube import REGIONS
from tests.support import json_lines, played, put, result_at, wait_for

TEXT = '-<b>$(reboot)</b> & "%PATH%" {name} 猫'


def firing(*actions, seconds=0):
    return replace(result_at(seconds), events=(rule_event(Rule("it", CameraLost(), actions), seconds),))


def test_every_action_is_done_by_the_end_of_a_video_and_one_that_fails_harms_no_other(
    passing_video, board, broker, posts, sounds_played, monkeypatch, capsys
):
    monkeypatch.setattr(notifications, "notify", lambda *texts: shown.append(texts))
    shown, rules = [], put(
        Path("shed", "rules.yaml"),
        f"""
        mirror: true
        lines: {{gate: [0.4, 0, 0.4, 1]}}
        rules:
          - name: passed
            when: {{event: cross, where: gate, direction: left}}
            do: [{{snapshot: rules.yaml}}, {{serial: {{port: {board.port}, line: ON}}}}, {{snapshot: pictures}},
                 {{clip: clips}}, {{mqtt: {{topic: door, message: passed}}}}, {{webhook: "{posts.url}"}}]
          - name: shelved
            when: {{label: rubix_cube, where: shelf, at_least: 1}}
          - name: gone
            when: {{count: 0, for: 1.5}}
            do: [{{sound: chime}}, {{notify: '{TEXT}'}}, {{serial: {{port: {board.port}, line: OFF}}}}]
        """,
    )  # fmt: skip
    options = ["--rules", str(rules), *REGIONS[2:], "--events", "e", "--mqtt", broker.url, "--before", "0.5"]
    with Listener(broker) as listener:
        with pytest.raises(UserError, match=r"^The snapshot in \S+rules.yaml failed. 1 of 1 actions were not done"):
            watch.main(["--source", str(passing_video), *options])
        wait_for(lambda: listener.latest("teachcam/status") == "offline")
    fired = [event for event in json_lines(Path("e")) if event["event"] == "rule"]
    assert [event["name"] for event in fired] == ["passed", "shelved", "gone"]
    assert fired[2]["time"] == pytest.approx(3.5, abs=0.11) and posts.bodies == fired[:1]
    assert listener.on("door") == ["passed"] and listener.json_on("teachcam/events") == json_lines(Path("e"))
    assert (board.lines, sounds_played, shown) == (["ON", "OFF"], ["chime"], [("gone", TEXT)])
    (snapshot,), (clip,) = Path("shed/pictures").iterdir(), Path("shed/clips").glob("*.mp4")
    picture = cv2.imread(str(snapshot))
    assert picture[:, 320:].std() > 2 * picture[:, :270].std() and played(clip)[-1][0] >= 3
    assert 'failed, in the rule "passed"' in capsys.readouterr().out and not Path("videos").exists()


def test_a_mistake_stops_the_command_before_it_changes_a_file(passing_video):
    put(Path("r.yaml"), "rules:\n- name: a\n  when: {label: drill, count: 0}")
    with pytest.raises(UserError, match=r'r.yaml, line 3: The model does not know "drill"'):
        watch.main(["--source", str(passing_video), "--rules", "r.yaml", "--events", "e"])
    assert not Path("e").exists()


def test_a_script_gets_rules_events_and_their_actions_are_done(passing_video, sounds_played):
    put(Path("r.yaml"), "rules: [{name: here, when: {event: appear}, do: {sound: beep}}]")
    sights = teachcam.watch(passing_video, rules="r.yaml")
    assert [event.name for event in next(sights).events] == [None, "here"]
    sights.close()
    assert sounds_played == ["beep"]


def test_a_dead_camera_fires_only_its_own_rule_and_a_stalled_sound_delays_nothing(monkeypatch, capsys):
    camera, speaker = PluggedCamera(), threading.Event()
    monkeypatch.setattr(watch, "make_source", lambda *_, **__: camera)
    monkeypatch.setattr(sounds, "play", lambda _: speaker.wait())
    put(
        Path("r.yaml"),
        "rules:\n- {name: here, when: {at_least: 1}, do: {sound: beep}}\n- {name: gone, when: {count: 0}}\n"
        "- {name: lost, when: {camera: lost, for: 1.2}, do: [{snapshot: last}, {clip: last}]}",
    )
    command = threading.Thread(target=watch.main, args=[["--rules", "r.yaml", "--jsonl", "frames"]])
    monkeypatch.setattr("teachcam.live.headless.on_quit_signals", nullcontext)
    command.start()
    try:
        wait_for(lambda: Path("frames").exists() and Path("frames").read_text().count("\n") > 3)
        camera.is_plugged = False
        wait_for(lambda: list(Path("last").glob("snapshot*")))
    finally:
        speaker.set()
        camera.ended = True
        command.join()
    said = [line.split('"')[1] for line in capsys.readouterr().out.splitlines() if "has fired" in line]
    times = [frame["time"] for frame in json_lines(Path("frames"))]
    assert said == ["here", "lost"] and len(set(times)) == len(times) and list(Path("last").glob("clip*.mp4"))


def test_a_stalled_sound_holds_no_video_up_and_a_crowd_does_not_chime_on(monkeypatch):
    speaker, heard = threading.Event(), []
    monkeypatch.setattr(sounds, "play", lambda name: speaker.wait() and heard.append(name))
    output = output_for(beep := PlaySound("beep"))
    output.start()
    for _ in range(100):
        output.offer(firing(beep))
    was_behind = output.is_behind
    speaker.set()
    output.stop()
    output.join()
    assert not (was_behind or output.error) and 12 <= len(heard) <= 13


def test_a_port_is_opened_once_and_a_replugged_board_is_found_under_its_new_name(board, monkeypatch):
    def comports():
        return [SimpleNamespace(device=str(board.port), vid=1, pid=2, serial_number="3")] * board.port.exists()

    def send(line):
        port.offer(firing(SendLine(name, line)))
        wait_for(lambda: not port.is_busy)

    opened, opening, name = [], serial_port.serial.Serial, str(board.port)
    monkeypatch.setattr(serial_port, "comports", comports)
    monkeypatch.setattr(serial_port.serial, "Serial", lambda *a, **k: (opening(*a, **k), opened.append(a))[0])
    port = output_for(SendLine(name, "ON"))
    port.start()
    try:
        send("ON")
        send("é")
        assert wait_for(lambda: len(board.lines) == 2) and len(opened) == 1
        board.unplug()
        wait_for(lambda: "not plugged in" in port.trouble)
        send("lost")
        board.port = board.port.with_name("ttyACM1")
        board.plug_in()
        wait_for(lambda: not port.trouble)
        send("OFF")
        assert wait_for(lambda: board.lines[2:]) == ["OFF"] and board.lines[:2] == ["ON", "é"]
    finally:
        port.stop()
        port.join()
    assert "1 of 4 actions were not done" in port.error


def test_a_clip_starts_also_if_its_frame_was_dropped_and_tells_its_times(tmp_path):
    clips, files = output_for(action := SaveClip(tmp_path), is_live=False), []
    clips.on_file = lambda *told: files.append(told)
    results = [firing(action, seconds=tenth / 10) if tenth == 15 else result_at(tenth / 10) for tenth in range(60)]
    for result in results:
        result.frame.position = result.frame.captured
    for result in results[:20]:
        clips.offer(result)
    clips.start()
    for result in results[20:]:
        wait_for(lambda: not clips.is_behind)
        clips.offer(result)
    clips.stop()
    clips.join()
    assert clips.dropped == 8 and files == [(*tmp_path.glob("*.mp4"), pytest.approx(0), pytest.approx(5.1))]


@pytest.mark.needs("linux")
def test_a_sound_goes_to_the_first_player_that_works(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="No player"):
        sounds.play("beep")
    put(tmp_path / "paplay", "#!/bin/sh\necho Connection refused >&2; exit 1").chmod(0o700)
    with pytest.raises(UserError, match=r"paplay failed \(Connection refused\)"):
        sounds.play("beep")
    put(tmp_path / "aplay", '#!/bin/sh\n/bin/cp "$1" heard.wav').chmod(0o700)
    sounds.play("alarm")
    with wave.open("heard.wav") as heard:
        assert heard.getnframes() / heard.getframerate() == pytest.approx(1.2)


@pytest.mark.parametrize("system", ["win32", "darwin"])
def test_a_notifications_text_is_never_part_of_a_script(system, monkeypatch):
    calls = []
    monkeypatch.setattr(notifications, "sys", SimpleNamespace(platform=system))
    monkeypatch.setenv("SYSTEMROOT", os.environ.get("SYSTEMROOT", "C:"))
    monkeypatch.setattr(notifications, "run_desktop_program", lambda *words, **given: calls.append((words, given)))
    notifications.notify("-e", TEXT)
    ((words, variables),) = calls
    program, data = (words, list(variables.values())) if variables else (words[:4], list(words[4:]))
    assert data == ["-e", TEXT] and "reboot" not in str(program)


@pytest.mark.needs("linux")
@pytest.mark.parametrize(("capabilities", "body"), [([], "<b>&"), (["body-markup"], "&lt;b&gt;&amp;")])
def test_a_linux_desktop_gets_a_notifications_text_as_text(capabilities, body, monkeypatch):
    from jeepney import new_method_return

    class Bus(list):
        __enter__, __exit__ = lambda self: self, lambda *_: None

        def send_and_get_reply(self, call, timeout):
            self.append(call.body)
            assert call.serialise(serial=1)
            return new_method_return(call, "as", (capabilities,))

    bus = Bus()
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS", raising=False)
    with pytest.raises(UserError, match="No desktop"):
        notifications.notify("it", "text")
    monkeypatch.setattr("jeepney.io.blocking.open_dbus_connection", lambda: bus)
    notifications.notify("it", "<b>&")
    assert bus[-1][3:5] == ("it", body)
