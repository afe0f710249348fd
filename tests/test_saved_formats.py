"""What release 0.1 saved must open in every later one. Add to these; never edit them."""

import hashlib
import json
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from app.state.address_file import Remembered, read_addresses
from app.state.live_regions import remove_leaked_passwords
from app.state.settings import Settings, settings_file
from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.notes import UNTIL_CONFIRMED, Note
from teachcam.inference.model_file import model_bytes
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.objects import Model
from teachcam.inference.opening import read_model
from teachcam.live.actions import SendLine
from teachcam.live.history import changes
from teachcam.live.history.file import Topic
from teachcam.live.history.queries import Entry, LastSeen, Selection, read_overview, read_sightings
from teachcam.live.regions import Line
from teachcam.live.rules.file import RulesFile, read_rules
from teachcam.live.rules.rule import Happens, Rule
from teachcam.live.sources import make_source
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.runs.results import WrongPicture
from teachcam.teaching.cards import Card, Version
from teachcam.teaching.collection import Collection
from tests.support import MUG, blotches, contents, put, put_labelled
from tests.teaching.plain_objects import one_more_crop


def test_model_metadata_version_1():
    ours = '{"format_version": 1, "threshold": 0.4, "scores": {"map50": 0.9}, "trained_on": ["0123456789abcdef"]}'
    metadata = {"task": "detect", "names": "{0: 'mug'}", "imgsz": "[416, 416]", "stride": "32", "teachcam": ours}
    expected = ModelInfo(("mug",), 416, 32, 0.4, {"map50": 0.9}, frozenset({"0123456789abcdef"}))
    assert ModelInfo.from_metadata(metadata) == expected


def test_settings_version_1():
    put(settings_file(), '{"format_version": 1, "camera": "C270", "conf": 0.3, "hidden_classes": ["mug"], "later": 1}')
    assert Settings.load() == Settings(camera="C270", conf=0.3, hidden_classes=["mug"])
    Settings.load().save()
    assert '"later": 1' in settings_file().read_text()


def test_workspace_version_1(tmp_path):
    put(tmp_path / "images" / "a.jpg", blotches(0))
    suggestions = '{"images/a.jpg": [{"label": "mug", "box": [1, 2, 30, 40], "score": 0.5}]}'
    notes = f'{{"format_version": 1, "classes": ["pen", "mug"], "suggestions": {suggestions}}}'
    put(tmp_path / ".teachcam" / "workspace.json", notes)
    workspace = Workspace(tmp_path)
    assert (workspace.classes, workspace.entries[0].suggestions) == (["pen", "mug"], [Box("mug", (1, 2, 30, 40), 0.5)])


def test_workspace_version_1_is_left_alone_by_reading_and_moves_with_the_first_edit(tmp_path):
    for name in "ab":
        put_labelled(tmp_path / f"{name}.jpg", [MUG])
    notes = '{"format_version": 1, "classes": ["mug"], "suggestions": {}, "incomplete": ["a.jpg"]}'
    earlier = put(tmp_path / ".teachcam" / "workspace.json", notes)
    before, workspace = contents(tmp_path), Workspace(tmp_path)
    workspace.refresh()
    assert [sample.path.name for sample in read_dataset(tmp_path).samples] == ["b.jpg"]
    assert contents(tmp_path) == before
    workspace.save_notes()
    assert not earlier.exists()
    assert [entry.note.boxes_missing for entry in Workspace(tmp_path).entries] == [UNTIL_CONFIRMED, 0]

    put(earlier, notes.replace("a.jpg", "b.jpg"))  # by the earlier release, on another machine
    Workspace(tmp_path).save_notes()
    assert [entry.note.boxes_missing for entry in Workspace(tmp_path).entries] == [UNTIL_CONFIRMED] * 2


def test_workspace_version_2(tmp_path):
    put(tmp_path / "a.jpg", blotches(0))
    boxes = '{"a.jpg": [{"label": "mug", "box": [1, 2, 30, 40], "score": 0.5}]}'
    marks = f'"rejected": {boxes}, "incomplete": ["a.jpg"], "boxes_missing": {{"a.jpg": 2}}, "sent_as_wrong": ["a.jpg"]'
    notes = f'{{"format_version": 2, "classes": ["pen", "mug"], "suggestions": {boxes}, {marks}}}'
    put(tmp_path / "teachcam-notes.json", notes)
    workspace, mugs = Workspace(tmp_path), (Box("mug", (1, 2, 30, 40), 0.5),)
    assert (workspace.classes, workspace.entries[0].note) == (["pen", "mug"], Note(mugs, mugs, 2, True))


def test_run_version_1():
    options = '{"datasets": ["/mugs"], "val": null, "base": "bundled", "minutes": 5, "epochs": null, "skip_bad": false}'
    put(Path("run", "run.json"), f'{{"format_version": 1, "options": {options}}}')
    assert Run(Path("run")).options() == RunOptions(["/mugs"], minutes=5)


def test_run_version_1_with_a_family():
    two_head = '{"box_loss": "diou", "box_weight": 2, "class_weight": 1.0, "unfreeze": true}'
    options = f'{{"datasets": ["/mugs"], "base": "imagenet", "arch": "two-head", "two_head": {two_head}}}'
    put(Path("run", "run.json"), f'{{"format_version": 1, "options": {options}}}')
    its_own = {"box_loss": "diou", "box_weight": 2, "class_weight": 1, "unfreeze": True}
    expected = RunOptions(["/mugs"], base="imagenet", arch="two-head", family_options=its_own)
    assert Run(Path("run")).options() == expected


def test_workspace_version_1_with_marks(tmp_path):
    for name in "ab":
        put(tmp_path / f"{name}.jpg", blotches(0))
    rejected = '{"a.jpg": [{"label": "mug", "box": [1, 2, 30, 40], "score": 0.5}]}'
    marks = '"incomplete": ["a.jpg", "b.jpg"], "boxes_missing": {"a.jpg": 2}, "sent_as_wrong": ["b.jpg"]'
    notes = f'{{"format_version": 1, "classes": [], "suggestions": {{}}, "rejected": {rejected}, {marks}}}'
    put(tmp_path / ".teachcam" / "workspace.json", notes)
    expected = [Note((), (Box("mug", (1, 2, 30, 40), 0.5),), 2), Note((), (), UNTIL_CONFIRMED, sent_as_wrong=True)]
    assert [entry.note for entry in Workspace(tmp_path).entries] == expected


def test_the_results_of_run_version_1_in_a_dataset_that_was_renamed():
    old, run = Path("mugs").resolve(), Run(Path("cups", "runs", "first"))
    put(run.folder / "run.json", json.dumps({"format_version": 1, "options": {"datasets": [str(old)]}}))
    mistake = {
        "picture": str(old / "a.jpg"),
        "missed": [{"label": "mug", "score": 1, "box": [1, 2, 3, 4]}],
        "false": [],
    }
    scores = {"map50": 0.9, "precision": 0.8, "recall": 0.7, "false_alarms": 0, "pictures": 5, "optimistic": False}
    put(run.metrics_file, json.dumps(scores | {"mistakes": [mistake], "history": [{"seconds": 50}], "seconds": 60}))
    results = run.results()
    assert (results.map50, results.minutes, results.verdict, results.generalisation.photos_with_a_box) == (
        0.9,
        1,
        None,
        None,
    )
    assert results.mistakes == [WrongPicture(Path("cups/a.jpg").resolve(), [Box("mug", (1, 2, 3, 4))], [])]
    assert run.options().datasets == [str(Path("cups").resolve())]


def test_run_version_2():
    options = '{"datasets": ["/mugs"], "backdrops": "/photos", "unannotated": "skip", "family_options": {}}'
    put(Path("run", "run.json"), f'{{"format_version": 2, "folder": "/runs/mugs", "options": {options}}}')
    assert Run(Path("run")).options() == RunOptions(["/mugs"], backdrops="/photos", unannotated="skip")


def test_run_version_3():
    options = '{"datasets": ["/mugs"], "size": 640, "keep_validation": true}'
    put(Path("run", "run.json"), f'{{"format_version": 3, "folder": "/runs/mugs", "options": {options}}}')
    assert Run(Path("run")).options() == RunOptions(["/mugs"], size=640, keep_validation=True)


@pytest.mark.parametrize(
    ("saved", "shown"),
    [
        (
            "Ready to try anywhere: it found the object in new places, and was quiet about other things.",
            "It found 70% of the objects in your held-out pictures.",
        ),
        ("It works on your pictures, but drew a box on 5% of unrelated photos.",) * 2,
    ],
)
def test_the_results_of_run_version_2(saved, shown):
    run = Run(Path("run"))
    put(run.folder / "run.json", '{"format_version": 2, "folder": "/runs/mugs", "options": {"datasets": ["/mugs"]}}')
    scores = {"map50": 0.9, "precision": 0.8, "recall": 0.7, "pictures": 5, "optimistic": False, "mistakes": []}
    travel = {"photos": 200, "photos_with_a_box": 0.015, "composites": 0}
    travel |= {"composites_found_turned": None, "composites_found_small": None}
    verdict = {"headline": saved, "advice": "Train it for longer.", "is_good": True}
    put(run.metrics_file, json.dumps(scores | {"history": [], "seconds": 60, "travel": travel, "verdict": verdict}))
    results = run.results()
    assert (results.verdict.headline, results.verdict.advice) == (shown, "Train it for longer.")
    assert results.generalisation.lines()[0].endswith("1.5% of 200") and results.comparison is None


@pytest.mark.parametrize(
    ("user", "kept"), [("good%40SECRET", "good"), ("good%40SEC%40RET", "good"), ("me%40example.com",) * 2, ("me",) * 2]
)
def test_settings_version_1_lose_a_password_that_leaked_into_them(user, kept):
    put(settings_file(), json.dumps({"format_version": 1, "fps": 15, "broker": f"mqtt://{user}@host:1883/cam"}))
    assert Settings.load() == Settings(fps=15, broker=f"mqtt://{kept}@host:1883/cam")
    assert "SEC" not in settings_file().read_text()


def test_settings_version_2():
    put(settings_file(), '{"format_version": 2, "clip_limit_gb": 20, "broker": "mqtt://pump%40plant@host:1883/cam"}')
    assert Settings.load() == Settings(clip_limit_gb=20, broker="mqtt://pump%40plant@host:1883/cam")


@pytest.mark.parametrize(
    ("url", "key"), [("rtsp://me:pw@cam/ch1", "rtsp://cam {}"), ("http://cam/snap/P@SECRET/ch1", "http://SECRET {}")]
)
def test_zones_version_1_open_and_lose_a_password_that_leaked_into_them(url, key, new_regions):
    key = key.format(f"{zlib.crc32(b'ch1') & 0xFFFF:04x}")
    regions = [{"kind": "line", "name": "door", "points": [[0.5, 0], [0.5, 1]]}]
    path = settings_file().with_name("zones") / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
    put(path, json.dumps({"format_version": 1, "source": key, "regions": regions}))
    remove_leaked_passwords()
    (recalled := new_regions()).recall(make_source(url))
    assert [*map(str, recalled.all)] == ["door=0.5,0,0.5,1"]
    assert b"SECRET" not in b"".join(contents(settings_file().parent).values())


def test_rules_version_1():
    rule = "{name: a, when: {event: cross, direction: up}, rest: 2, do: [serial: {port: COM3, line: A}], enabled: no}"
    content = read_rules(put(Path("r.yaml"), f"version: 1\nlines: {{door: [0, 0, 1, 0]}}\nrules: [{rule}]"))
    expected = Rule("a", Happens("cross", direction="up"), (SendLine("COM3", "A", 9600),), 2, is_enabled=False)
    assert content == RulesFile((expected,), (Line("door", [(0, 0), (1, 0)]),))


def test_addresses_version_1():
    entry = {"role": "broker", "name": "mqtt://h:1/t", "plain": "", "is_on": False, "trust_certificate": False}
    content = {"format_version": 1, "addresses": [entry | {"kinds": ["cross"]}]}
    put(settings_file().with_name("addresses.json"), json.dumps(content))
    assert read_addresses() == [Remembered("broker", "mqtt://h:1/t", is_on=False, kinds=("cross",))]


HISTORY_VERSION_1 = """
PRAGMA application_id = 1413701997; PRAGMA user_version = 1;
CREATE TABLE topics (id INTEGER PRIMARY KEY, source TEXT NOT NULL, source_key TEXT NOT NULL, event TEXT NOT NULL,
    label TEXT NOT NULL, place TEXT NOT NULL, direction TEXT NOT NULL, rule TEXT NOT NULL);
CREATE INDEX topics_by_name ON topics (label, place, source_key);
CREATE TABLE occurrences (
    id INTEGER PRIMARY KEY, topic INTEGER NOT NULL, time REAL NOT NULL, position REAL, track INTEGER);
CREATE INDEX occurrences_by_topic ON occurrences (topic, time);
CREATE TABLE time_in_view (topic INTEGER, time INTEGER, seconds REAL NOT NULL, PRIMARY KEY (topic, time)) WITHOUT ROWID;
CREATE TABLE sightings (id INTEGER PRIMARY KEY, topic INTEGER NOT NULL UNIQUE, time REAL NOT NULL, position REAL,
    zones TEXT NOT NULL, is_in_view INTEGER NOT NULL, picture BLOB);
CREATE TABLE footage (source_key TEXT NOT NULL, first REAL NOT NULL, last REAL NOT NULL, path BLOB NOT NULL);
CREATE INDEX footage_by_time ON footage (source_key, first, last);
CREATE TABLE settings (picture_limit INTEGER NOT NULL, cleared REAL NOT NULL);
CREATE VIEW events AS SELECT time, source, event, label, place, direction, track, rule, position
    FROM occurrences JOIN topics ON topics.id = topic;
INSERT INTO settings VALUES (20000000, 0);
INSERT INTO topics VALUES (1, 'C270', 'C270', 'cross', 'mug', 'door', 'left', ''),
    (2, 'C270', 'C270', '', 'mug', '', '', '');
INSERT INTO occurrences VALUES (1, 1, 1798761605.5, NULL, 3);
INSERT INTO time_in_view VALUES (2, 1798761600, 4.5);
INSERT INTO sightings VALUES (1, 2, 1798761608, NULL, '["desk"]', 0, x'ffd8');
INSERT INTO footage VALUES ('C270', 1798761602, 1798761609, CAST('clips/a.mp4' AS BLOB));
"""


def test_history_version_1():
    with closing(sqlite3.connect(path := Path("history.sqlite"))) as database:
        database.executescript(HISTORY_VERSION_1)
    changes.rename(path, "mug", "cup")
    overview, topic = read_overview(path, Selection(), 10), Topic("C270", "C270", "cross", "cup", "door", "left")
    assert overview.entries == [Entry(1, topic, 1798761605.5, None, 3, (Path("clips/a.mp4"),))]
    assert overview.totals[0].seconds_in_view == 4.5
    seen = LastSeen("cup", "C270", 1798761608, None, ("desk",), False, b"\xff\xd8")
    assert read_sightings(path) == ({"cup": seen}, 20_000_000, 2)


OBJECTS_VERSION_1 = """{"format_version": 1, "objects": [
  {"name": "cup", "current": "0a1b", "is_on": false, "dataset": "/home/ada/mug", "improving": "", "versions": [
    {"file": "0a1b", "name": "mug", "note": "A take", "time": 1798761605.5, "previous": "", "takes": 1,
     "follows_bundled": false, "has_learned_misses": true}]},
  {"name": "Rubix Cube", "current": "bundled", "is_on": true, "dataset": "", "improving": "", "versions": [
    {"file": "bundled", "name": "Rubix Cube", "note": "As it came with teachcam", "time": 0.0, "previous": "",
     "takes": 0, "follows_bundled": true, "has_learned_misses": false}]}]}"""


def test_objects_version_1():
    collection = Collection()
    put(collection.index, OBJECTS_VERSION_1)
    put(collection.folder / "versions" / "0a1b.onnx", model_bytes(one_more_crop("mug")(Model()).model))
    version = Version("0a1b", "mug", "A take", 1798761605.5, takes=1, has_learned_misses=True)
    assert collection.cards()[0] == Card("cup", (version,), "0a1b", is_on=False, dataset="/home/ada/mug")
    assert read_model(collection.model_file()).names == ("cup", "Rubix Cube")
