"""A script, a pipe and an MQTT client each get the events of a cube that passes."""

import json
import os
import runpy
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

import teachcam
from app import detect, watch
from teachcam.live.outputs.snapshots import clips_folder, list_clips
from tests import fakecam
from tests.mosquitto import PASSWORD, Listener
from tests.passing_cube import REGIONS, STORY, has_whole_story, passing_cube, told
from tests.support import TEACHCAM, json_lines, put, wait_for

EXAMPLES = Path(__file__).parents[2] / "examples"
SCRIPT = """
import json, sys, time
import teachcam

for sight in teachcam.watch(0, lines={"gate": [(0.4, 0), (0.4, 1)]}, zones={"shelf": [(0.6, 0), (1, 1)]}):
    assert not {"PySide6", "torch"} & set(sys.modules) and abs(sight.time - time.time()) < 60
    for event in sight.events:
        print(json.dumps(event.record()), flush=True)
    time.sleep(1.5)  # longer than the tracker's memory, so it must run on meanwhile
"""


@pytest.fixture
def passing_camera(fakecam_library, tmp_path):
    fakecam.FakeCamera(tmp_path / "cameras" / "video0").fill(passing_cube(), [("MJPG", 640, 480, 10)])
    return fakecam.environment(fakecam_library, tmp_path / "cameras")


def read_story(stream):
    events = []
    while not has_whole_story(events):
        events.append(json.loads(stream.readline()))
        assert len(events) < 60, events
    return events


def test_a_slow_script_gets_every_event_from_a_camera(passing_camera):
    with subprocess.Popen([sys.executable, "-c", SCRIPT], env=passing_camera, stdout=subprocess.PIPE) as script:
        try:
            assert {event["label"] for event in read_story(script.stdout)} == {"Rubix Cube"}
        finally:
            script.kill()


def test_a_pipe_and_an_mqtt_client_get_the_same_events_from_a_camera(broker, passing_camera):
    command = [*TEACHCAM, "watch", *REGIONS, "--events", "-", "--jsonl", "frames.jsonl", "--mqtt", broker.url]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with Listener(broker) as listener, subprocess.Popen(command, env=passing_camera, text=True, **pipes) as child:
        try:
            events = read_story(child.stdout)
            child.stdout.close()  # as `head` does
            said = child.stderr.readline() + child.stderr.readline()
            assert "The other outputs carry on" in said and PASSWORD not in said, said
            heard = len(listener.on("teachcam/events"))
            wait_for(lambda: len(listener.on("teachcam/events")) > heard)
            child.terminate()
            assert child.wait() == 0
        finally:
            child.kill()
        wait_for(lambda: "offline" in listener.on("teachcam/status"))
    assert listener.json_on("teachcam/events")[: len(events)] == events
    ids = {box["id"] for line in json_lines(Path("frames.jsonl")) for box in line["detections"]}
    assert ids >= {event["id"] for event in events} and not clips_folder().exists()


def test_watch_and_detect_tell_a_videos_story_alike(passing_video, capsys):
    watch.main(["--source", str(passing_video), *REGIONS, "--events", "-", "--jsonl", "f", "--counts", "counts.csv"])
    watched = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert detect.main([str(passing_video), *REGIONS, "--events", "events.jsonl"]) == 0
    assert told(watched) == STORY and len(json_lines(Path("f"))) == len(passing_cube())
    detected = json_lines(Path("events.jsonl"))
    assert len({event.pop("event_id") for event in watched + detected}) == 2 * len(STORY)
    assert detected == [event | {"source": str(passing_video)} for event in watched]
    assert 0.6 <= watched[1]["time"] <= 0.9 and "gate,Rubix Cube,right,,1" in Path("counts.csv").read_text("utf-8")


@contextmanager
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as out, os.fdopen(os.dup(writer), "w") as err:  # noqa: SIM117
        with redirect_stdout(out), redirect_stderr(err):
            yield


def test_a_closed_pipe_ends_watch_only_as_its_sole_output(passing_video):
    with closed_pipe():
        watch.main(["--source", "demo", "--events", "-", "--jsonl", "-"])  # which has no other end
    with closed_pipe():
        watch.main(["--source", str(passing_video), *REGIONS, "--events", "-", "--counts", "c.csv", "--out", "clips"])
    assert "shelf,Rubix Cube,,0,1,1" in Path("c.csv").read_text("utf-8") and list_clips(Path("clips"))


@pytest.mark.parametrize("lines", [[], ["--events", "-"]])
def test_a_closed_pipe_costs_detect_no_copy(lines):
    pictures = [str(put(Path(f"{index}.jpg"), passing_cube()[index])) for index in range(3)]
    with closed_pipe():
        assert detect.main([*pictures, *lines, "--out", "out"]) == 0
    assert len(list(Path("out").iterdir())) == 3


def test_mirror_swaps_left_and_right_and_moves_no_zone(passing_video):
    watch.main(["--source", str(passing_video), *REGIONS, "--mirror", "--events", "e"])
    assert told(json_lines(Path("e"))) == [STORY[0], ("cross", "gate", "left"), *STORY[2:]]


def test_on_chooses_what_is_told_and_what_starts_a_clip(passing_video):
    short = ["--before", "0.1", "--after", "0.1", "--out", "clips", "--class", "rubix cube"]
    watch.main(["--source", str(passing_video), *REGIONS, "--on", "cross", "--on", "exit", "--events", "e", *short])
    assert told(json_lines(Path("e"))) == [STORY[1], STORY[3]] and len(list_clips(Path("clips"))) == 2


def test_a_broker_that_is_down_harms_no_other_output_and_fails_the_command(passing_video, broker, monkeypatch):
    monkeypatch.setattr("teachcam.live.headless.PATIENCE_SECONDS", 0.1)
    broker.stop()
    with pytest.raises(teachcam.UserError, match=r"5 events were not delivered.*cannot be reached"):
        watch.main(["--source", str(passing_video), *REGIONS, "--events", "e", "--mqtt", broker.url])
    assert told(json_lines(Path("e"))) == STORY


@pytest.mark.parametrize("option", ["--events", "--jsonl", "--counts"])
def test_a_file_of_another_kind_is_never_replaced(option, passing_video):
    with pytest.raises(teachcam.UserError, match="never overwritten"):
        watch.main(["--source", str(passing_video), option, str(put(Path("mine.txt"), "precious"))])
    assert Path("mine.txt").read_text() == "precious"


def test_counts_and_json_lines_cannot_share_a_file(passing_video, capsys):
    with pytest.raises(SystemExit):
        watch.main(["--source", str(passing_video), "--counts", "out", "--events", "./out"])
    assert "another file" in capsys.readouterr().err and not Path("out").exists()


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("print_boxes", "[('Rubix Cube', 1, "),
        ("count_crossings", "Rubix Cube went right: 0 left, 1 right\n"),
        ("photograph_visitors", "Rubix Cube entered the right half: saved visitor-"),
    ],
)
def test_the_examples_run(name, said, passing_video, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, str(passing_video)])
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert capsys.readouterr().out.startswith(said)
    assert len(list(Path().glob("visitor-*.jpg"))) == (name == "photograph_visitors")


def test_leaving_the_loop_closes_the_source_and_a_folder_gives_each_picture(detector, tmp_path):
    for sight in teachcam.watch("demo", detector):  # the fixture `home` checks that no thread is left
        assert sight.boxes.labels == ["Rubix Cube"]
        break
    for index in (0, 30, 10):
        put(tmp_path / f"{index}.jpg", passing_cube()[index])
    assert [len(sight.boxes) for sight in teachcam.watch(tmp_path, [detector, detector])] == [1, 1, 0]
    with pytest.raises(teachcam.UserError, match="no such file"):
        next(teachcam.watch("nothing.mp4", detector))
