"""The history's file, what goes into it, and what comes out."""

import csv
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import cv2
import numpy as np
import pytest

from app import watch
from teachcam.boxes import Box
from teachcam.errors import UserError
from teachcam.live.events import Count, Event
from teachcam.live.frames import Frame
from teachcam.live.history import changes, file, queries
from teachcam.live.history import output as history_output
from teachcam.live.history.export import write_csv
from teachcam.live.history.file import IN_VIEW
from teachcam.live.history.output import HistoryOutput
from teachcam.live.history.periods import Days
from teachcam.live.history.queries import Selection, read_entries, read_overview, read_sightings
from teachcam.live.sources import make_source
from tests.passing_cube import REGIONS, STORY
from tests.support import blotches, contents, json_lines, put, result_at, wait_for

PATH = Path("kept", "history.sqlite")
PICTURE = blotches(1)


class Scene:
    """Feeds a history as a camera would, on clocks of its own. Saving is done by `save`, with no thread."""

    def __init__(self, monkeypatch, source="rtsp://cam/1", now=None):
        self.now, self.clock, self.is_video = now or time.time(), 0.0, False
        self.source, self.capture = source, None
        self.output = HistoryOutput(PATH, lambda: make_source(self.source))
        monkeypatch.setattr(Frame, "time", property(lambda frame: frame.told))

    def show(self, seconds, *labels, zone="", events=(), picture=PICTURE, is_boxed=True):
        counts = [Count(where, label, "", 1, 1, 0) for label in labels for where in {"", zone}]
        for number in range(max(1, round(10 * seconds))):
            boxes = [Box(label, (20, 20, 60, 60)) for label in labels if is_boxed]
            result = result_at(self.clock, boxes, picture=picture)
            result.frame.capture = self.capture
            result.frame.position = self.clock if self.is_video else None
            result.frame.told = self.clock if self.is_video else self.now
            told = [Event(kind, result.frame.time, label, 7, *rest) for kind, label, *rest in events if not number]
            self.output.offer(replace(result, counts=tuple(counts), events=tuple(told)))
            self.wait(0.1)

    def wait(self, seconds):
        self.now, self.clock = self.now + seconds, self.clock + seconds

    def tell(self, *events):
        self.output.offer_events(replace(result_at(0), events=events))

    def save(self):
        self.output.save_rest()


@pytest.fixture
def scene(monkeypatch):
    return Scene(monkeypatch)


def overview(**choices):
    return read_overview(PATH, Selection(**choices), 100)


def seconds_in_view():
    return {(total.label, total.place): round(total.seconds_in_view, 1) for total in overview().totals}


def last_seen(name):
    return read_sightings(PATH).by_class.get(name)


def execute(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return [database.execute(statement).fetchall() for statement in statements][-1]


def test_watch_adds_to_its_history_with_the_times_in_the_video_and_the_clip(passing_video):
    options = ["--source", str(passing_video), *REGIONS, "--history", str(PATH)]
    watch.main([*options, "--out", "kept/clips", "--events", "told.jsonl"])
    watch.main([*options, "--on", "cross"])
    Path("kept").rename("moved")
    found = read_overview(Path("moved", PATH.name), Selection(Days.up_to_today(2)), 100)
    entries = found.entries[::-1]
    assert [(e.topic.event, e.topic.place or None, e.topic.direction or None) for e in entries] == [*STORY, STORY[1]]
    assert [entry.position for entry in entries[:5]] == [event["time"] for event in json_lines(Path("told.jsonl"))]
    assert {entry.footage for entry in entries} == {tuple(Path("moved/clips").glob("*.mp4"))} != {()}
    assert found.totals[0].seconds_in_view == pytest.approx(2 * 2.1, abs=0.5)  # twice its 20 frames
    assert not Path("videos").exists() and [path.name for path in Path("moved").glob("hist*")] == [PATH.name]
    assert [seen.picture for seen in read_sightings(Path("moved", PATH.name)).by_class.values()] == [None]


def test_time_in_view_has_no_tail_and_no_time_when_the_camera_was_dead(scene):
    scene.show(3, "keys")
    scene.show(0.5, "keys", is_boxed=False)  # hidden, and found again
    scene.show(2, "keys", zone="shelf")
    scene.wait(600)
    scene.show(1, "keys", zone="shelf")
    scene.show(1, "keys", zone="shelf", is_boxed=False)  # gone, and not yet forgotten
    scene.show(9)
    scene.save()
    assert seconds_in_view() == {("keys", ""): 6.3, ("keys", "shelf"): 2.8}


def test_a_frame_that_a_video_holds_counts_and_a_seek_does_not(scene):
    scene.is_video = True
    scene.show(0.1, "keys")
    scene.wait(29.9)
    scene.show(0.1, "keys")
    for position in (500, 2):
        result = result_at(scene.clock, [Box("keys", (1, 1, 9, 9))])
        result.frame.position = result.frame.told = position
        scene.output.offer(replace(result, counts=(Count("", "keys", "", 1, 1, 0),)))
    scene.output.finish()
    assert seconds_in_view() == {("keys", ""): 30}


def test_an_object_that_stays_is_seen_now_but_not_for_long_after_a_kill(scene, monkeypatch):
    scene.show(63, "keys", zone="shelf")
    scene.save()
    monkeypatch.setattr(queries.time, "time", lambda: scene.now)
    assert last_seen("keys").is_in_view and last_seen("keys").zones == ("shelf",)
    scene.wait(20)
    assert not last_seen("keys").is_in_view
    assert scene.now - last_seen("keys").time < 25 and 58 <= seconds_in_view()["keys", ""] <= 63


def test_an_object_is_no_longer_in_view_once_the_camera_has_died(scene, monkeypatch):
    scene.show(2, "keys")
    monkeypatch.setattr(history_output, "MAX_GAP_SECONDS", -1)
    scene.output.idle()
    assert not last_seen("keys").is_in_view and last_seen("keys").time == pytest.approx(scene.now - 0.1, abs=0.01)


@pytest.mark.parametrize("jump", [-86400, 7200])
def test_a_clock_change_loses_no_event_and_adds_no_time(monkeypatch, jump):
    scene, other = Scene(monkeypatch), Scene(monkeypatch, "rtsp://other/1")
    other.show(1, "keys")
    other.output.finish()
    scene.show(2, "mug", events=[("appear", "mug")])
    scene.now += jump
    scene.show(2, "mug", "keys", events=[("appear", "keys")])
    scene.output.finish()
    assert overview().entry_count == sum(bar.value for bar in overview().bars) == 2
    assert seconds_in_view()["mug", ""] == 3.9 and last_seen("keys").source == "rtsp://cam"


@pytest.fixture
def time_zone(monkeypatch):
    def use(rule):
        monkeypatch.setenv("TZ", rule)
        time.tzset()

    yield use
    monkeypatch.undo()
    time.tzset()


@pytest.mark.needs("posix")
@pytest.mark.parametrize(
    ("rule", "day", "hours"),
    [
        ("CET-1CEST,M3.5.0,M10.5.0/3", date(2026, 3, 29), 23),
        ("CET-1CEST,M3.5.0,M10.5.0/3", date(2026, 10, 25), 25),
        ("NPT-5:45", date(2026, 10, 25), 24),
    ],
)
def test_hours_and_days_are_those_of_the_local_clock(time_zone, monkeypatch, rule, day, hours):
    time_zone(rule)
    midnight = datetime(day.year, day.month, day.day).timestamp()
    scene = Scene(monkeypatch, now=midnight - 1.05)
    scene.show(4, "mug")
    scene.tell(*(Event("cross", midnight + 1800 * half, "mug", 1, "door", "left") for half in range(-1, 2 * hours + 1)))
    scene.output.finish()
    assert [bar.value for bar in overview(days=Days(day, day)).bars] == [2] * hours
    assert [bar.value for bar in overview().bars] == [1, 2 * hours, 1]
    assert [bar.value for bar in overview(event=IN_VIEW).bars] == pytest.approx([1, 2.9, 0])


def test_years_are_charted_by_month_and_a_late_event_keeps_its_time(scene):
    moments = [
        datetime(2024, 1, 31, 23).timestamp(),
        datetime(2025, 3, 1).timestamp(),
        datetime(2024, 2, 1).timestamp(),
    ]
    for moment in moments:
        scene.tell(Event("appear", moment, "mug", 1))
        scene.save()
    assert [bar.value for bar in overview().bars] == [1, 1, *[0] * 12, 1]
    assert [entry.time for entry in overview().entries] == sorted(moments, reverse=True)


def test_filters_agree_with_a_plain_count_and_the_export(scene, monkeypatch):
    rng, days = np.random.default_rng(0), Days.up_to_today(3)
    kinds = [("appear", None, None), ("enter", "shelf", None), ("cross", "door", "left"), ("cross", "door", "right")]
    events = [
        Event(kind, days.start + 3600 * int(rng.integers(-9, 72)), str(rng.choice(["Mug", "mug", "pen"])), 1, *rest)
        for kind, *rest in kinds * 50
    ]
    scene.tell(*events)
    scene.save()
    monkeypatch.setattr(queries, "_CHUNK", 7)  # so that its ends fall among events of one time
    hour = days.start + 3600, days.start + 7200 * 9
    for selection, is_wanted in {
        Selection(): lambda event: True,
        Selection(days, "MUG"): lambda event: event.time >= days.start and event.label != "pen",
        Selection(None, "pen", "door"): lambda event: (event.label, event.where) == ("pen", "door"),
        Selection(event="enter", hour=hour): lambda event: event.event == "enter" and hour[0] <= event.time < hour[1],
    }.items():
        times, found = sorted(e.time for e in events if is_wanted(e)), read_overview(PATH, selection, 5)
        assert times and [entry.time for entry in read_entries(PATH, selection)] == times
        assert (found.entry_count, [entry.time for entry in found.entries]) == (len(times), times[::-1][:5])
    assert overview(source_key="another").entries == []


def test_csv_keeps_names_as_text_and_the_file_holds_no_password(monkeypatch):
    scene = Scene(monkeypatch, "rtsp://me:SECRET@cam/SECRET?token=SECRET")
    scene.tell(Event("rule", 1e9, "=1+1", 3, '@a,"b"\nc', name="-ü\udcff"))
    scene.save()
    write_csv(Path("events.csv"), read_entries(PATH, Selection()))
    with Path("events.csv").open(encoding="utf-8-sig", newline="") as text:
        (row,) = csv.DictReader(text)
    assert [row[name] for name in ("source", "label", "where", "name")] == [
        *("rtsp://cam", "'=1+1", '\'@a,"b"\nc', "'-ü\\udcff")
    ]
    assert datetime.fromisoformat(row["local_time"]).timestamp() == float(row["time"]) == 1e9
    assert b"SECRET" not in PATH.read_bytes()


def test_pictures_need_a_yes_show_the_object_and_are_really_deleted(scene):
    scene.show(1, "keys")
    scene.show(0.1)
    scene.save()
    assert last_seen("keys").picture is None and b"JFIF" not in PATH.read_bytes()

    changes.limit_pictures(PATH, 1_000_000)
    scene.show(2, "keys", events=[("appear", "keys")])
    scene.show(0.4, "keys", picture=np.zeros_like(PICTURE))  # the tracker's box, around nothing
    scene.show(0.1)
    scene.save()
    picture = cv2.imdecode(np.frombuffer(jpeg := last_seen("keys").picture, np.uint8), cv2.IMREAD_COLOR)
    difference = cv2.absdiff(picture, PICTURE)
    assert difference[70:].mean() < 5 and difference[20, 20:60].mean() > 30

    changes.limit_pictures(PATH, round(2.5 * len(jpeg)))
    for label in ("mug", "pen"):
        scene.show(0.1, label)
        scene.save()
    assert [last_seen(label).picture is None for label in ("keys", "mug", "pen")] == [True, False, False]

    scene.show(1, "keys")
    changes.limit_pictures(PATH, 0)  # as another window would
    scene.save()
    assert b"JFIF" not in PATH.read_bytes() and jpeg[-200:] not in PATH.read_bytes() and overview().entries


def test_clearing_leaves_nothing_on_the_disk_and_the_writer_carries_on(scene):
    changes.limit_pictures(PATH, 1_000_000)
    empty_size, scene.now = PATH.stat().st_size, time.time() - 100
    scene.show(1, "keys", zone="shelf", events=[("enter", "keys", "shelf")] * 2000)
    scene.output.add_footage(Path("clip-of-keys.mp4"), 0, 1)
    scene.save()
    scene.show(1, events=[("disappear", "keys")])  # not saved yet
    changes.clear(PATH)
    scene.tell(Event("appear", time.time() + 1, "mug", 1))
    scene.save()
    assert [entry.topic.label for entry in overview().entries] == ["mug"] and list(contents(PATH.parent)) == [PATH]
    assert not [word for word in (b"keys", b"shelf", b"JFIF") if word in PATH.read_bytes()]
    assert PATH.stat().st_size == empty_size


def test_a_renamed_object_keeps_its_history_and_its_old_name_is_free_again(scene):
    scene.show(1, "Car keys", events=[("appear", "Car keys")])
    scene.save()
    scene.output.rename("car_keys", "keys")
    scene.show(1, "keys", events=[("disappear", "Car keys"), ("appear", "keys")])
    scene.show(0.1)
    scene.save()
    assert overview(label="keys").entry_count == 3 and list(read_sightings(PATH).by_class) == ["keys"]
    assert seconds_in_view() == {("keys", ""): 1.8}
    scene.show(1, "Car keys", events=[("appear", "Car keys")])
    scene.save()
    assert overview(label="Car keys").entry_count == 1


def test_a_video_does_not_hide_where_a_camera_saw_the_object(scene, monkeypatch):
    video = Scene(monkeypatch, "demo")
    video.is_video = True
    for each in (scene, video):
        each.show(1, "keys")
        each.output.finish()
    assert last_seen("keys").source == "rtsp://cam"


def test_an_event_opens_only_clips_and_pictures_of_its_own_source_and_time(scene, monkeypatch):
    other = Scene(monkeypatch, "rtsp://cam/2", scene.now)
    for each, name in ((scene, "ours"), (other, "theirs")):
        start = each.now
        each.show(5, "mug", events=[("appear", "mug")])
        each.show(1, events=[("disappear", "mug")])
        for suffix, last in ((".mp4", start + 3), (".jpg", start), (".exe", start)):
            each.output.add_footage(Path(name + suffix), start, last)
        each.save()
    found = overview(source_key=make_source("rtsp://cam/1").key).entries
    assert [[path.name for path in entry.footage] for entry in found] == [[], ["ours.jpg", "ours.mp4"]]


def test_files_that_are_finished_after_a_change_of_source_go_to_the_source_that_they_show(scene, monkeypatch):
    monkeypatch.setattr(time, "perf_counter", lambda: scene.clock)
    start, scene.clock = scene.now, 50
    scene.show(1, "mug", events=[("appear", "mug")])
    scene.source, scene.capture, scene.is_video = "demo", object(), True
    scene.show(2, "pen", events=[("disappear", "mug"), ("appear", "pen")])
    for name, first, last in (("mug.jpg", start, start), ("pen.jpg", 51, 51), ("both.mp4", 49, 53)):
        scene.output.add_footage(Path(name), first, last)
    scene.save()
    found = {entry.topic.label: [path.name for path in entry.footage] for entry in overview().entries}
    assert found == {"mug": ["mug.jpg", "both.mp4"], "pen": ["pen.jpg", "both.mp4"]} and overview().entry_count == 2


def newer(path):
    execute(path, "PRAGMA user_version = 2")


def foreign(path):
    path.unlink()
    execute(path, "CREATE TABLE events (time)")


def foreign_with_its_log(path):
    with closing(sqlite3.connect("theirs", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        for suffix in ("", "-wal"):
            put(Path(f"{path}{suffix}"), Path(f"theirs{suffix}").read_bytes())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (newer, "newer teachcam"),
        (foreign, "another program's"),
        (foreign_with_its_log, "another program's"),
        (lambda path: put(path, "time,event\n" * 50), "no history"),
        (lambda path: put(path, "\n"), "no history"),
        (lambda path: put(path, path.read_bytes()[:-5000]), "damaged"),
        (lambda path: put(path, path.read_bytes()[:-4096] + b"\xff" * 4096), "damaged"),
    ],
)
def test_a_file_that_is_not_ours_to_write_is_named_and_left_alone(scene, monkeypatch, spoil, cause):
    scene.show(0.1, "mug", events=[("appear", "mug")] * 2000)
    scene.save()
    spoil(PATH)
    before, again = contents(PATH.parent), Scene(monkeypatch)
    again.show(0.1, "mug", events=[("appear", "mug")])
    for use in (again.output.check, again.output.idle, lambda: changes.clear(PATH)):
        with pytest.raises(file.RefusedError, match=f"{PATH.name}: .*{cause}"):
            use()
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("moment", ["'noon'", "x'00'"])
def test_a_time_that_another_program_has_spoilt_is_named_as_damage(scene, moment):
    scene.tell(Event("appear", 1e9, "mug", 1))
    scene.save()
    execute(PATH, f"UPDATE occurrences SET time = {moment}")
    with pytest.raises(UserError, match=f"{PATH.name}: damaged"):
        overview()


def test_watch_refuses_a_wrong_history_before_it_replaces_any_file(passing_video):
    put(Path("notes.txt"), "my notes")
    told = put(Path("told.jsonl"), '{"event": "appear"}\n')
    with pytest.raises(UserError, match=r"notes\.txt: damaged, or no history"):
        watch.main(["--source", str(passing_video), "--history", "notes.txt", "--events", str(told)])
    assert told.stat().st_size and Path("notes.txt").read_text() == "my notes"


@contextmanager
def running(output):
    output.start()
    try:
        yield
    finally:
        output.stop()
        output.join()


@pytest.fixture
def is_disk_full(monkeypatch):
    """While it is set, SQLite may not make the file longer."""
    flag, real = threading.Event(), file._open

    def limited(*arguments):
        database = real(*arguments)
        if flag.is_set():
            database.execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(file, "_open", limited)
    monkeypatch.setattr(history_output, "RETRY_SECONDS", 0)
    return flag


def test_a_full_disk_is_named_and_waited_out(scene, is_disk_full):
    scene.show(0.1, "mug", events=[("appear", "mug")])
    scene.save()
    is_disk_full.set()
    with running(scene.output):
        scene.show(6, "mug", events=[("cross", "mug", "door", "left")] * 999)
        assert f"{PATH}: the disk is full" in wait_for(lambda: scene.output.trouble)
        assert overview().entry_count == 1
        is_disk_full.clear()
        wait_for(lambda: not scene.output.trouble)
    assert (overview().entry_count, seconds_in_view()["mug", ""], scene.output.error) == (1000, 6, "")


def test_events_that_never_found_room_are_a_failure(scene, is_disk_full, monkeypatch):
    scene.output.check()
    is_disk_full.set()
    monkeypatch.setattr(history_output, "MAX_UNSAVED_EVENTS", 600)
    scene.show(0.1, "mug", events=[("appear", "mug")] * 999)
    with pytest.raises(UserError, match=r"the disk is full\. Events that were not saved: 999"):
        scene.output.finish()


def test_frames_go_on_while_another_program_locks_the_file(scene, monkeypatch):
    monkeypatch.setattr(file, "LOCK_SECONDS", 0.05)
    scene.output.check()
    with running(scene.output), closing(sqlite3.connect(PATH, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        for _ in range(50):
            scene.show(0.1, "mug", events=[("appear", "mug")])
        assert "another program has locked it" in wait_for(lambda: scene.output.trouble)
    assert (overview().entry_count, scene.output.dropped) == (50, 0)


WRITER = """
import itertools, pathlib, sys
from teachcam.live.history import changes, file, observer
path, topic = pathlib.Path(sys.argv[1]), file.Topic("cam", "cam", "appear", sys.argv[2])
for batch in itertools.count(1):
    with file.writing(path) as database:
        database.execute("PRAGMA cache_size = 1")  # so that a batch reaches the file before its commit
        changes.add(database, observer.News([observer.Occurrence(topic, 1e9, None, 1)] * 2000), path.parent, {})
        if batch == 4:
            print(flush=True)
            input()
"""


def test_two_writers_lose_nothing_and_one_that_is_killed_leaves_whole_batches(scene):
    command, pipe = [sys.executable, "-c", WRITER, PATH, "theirs"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as child, running(scene.output):
        has_stopped = threading.Thread(target=child.stdout.readline)
        has_stopped.start()
        offered = 0
        while has_stopped.is_alive():
            scene.show(0.1, "ours", events=[("appear", "ours")])
            offered += 1
            has_stopped.join(0.02)
        assert Path(f"{PATH}-journal").exists()
        child.kill()
    file.require_sound(PATH)
    assert execute(PATH, "SELECT label, count(*) FROM events GROUP BY label") == [("ours", offered), ("theirs", 6000)]
