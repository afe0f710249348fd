"""The rules file, as people write it and as the window does."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teachcam import UserError
from teachcam.live.actions import CallWebhook, Notify, PlaySound, Publish, SaveClip, SaveSnapshot, SendLine
from teachcam.live.regions import Line, Zone
from teachcam.live.rules.file import RulesFile, Setting, read_rules, rules_text
from teachcam.live.rules.rule import CameraLost, Happens, Numbers, Rule
from tests.support import put

SETTING = Setting(("drill", "no", "mug"), frozenset({"mug"}), (Zone("desk", [(0, 0), (1, 1)]),), has_broker=True)
FILE = """\
version: 1
mirror: true
zones: {shelf: [0, 0.5, 1, 1]}
lines: {door: [0.5, 0, 0.5, 1]}
rules:
  - name: drill is out
    when: {label: drill, where: shelf, count: 0, for: 600}
    rest: 3600
    do: [{sound: chime}, {notify: Die Bohrmaschine gehört zurück}, {snapshot: pictures}]
  - name: one more
    when: {event: cross, where: door}
    do: [{serial: {port: COM3, line: "ON"}}, {clip: clips}, {mqtt: {topic: door, message: passed}}]
  - name: camera lost
    when: {camera: lost, for: 30}
    do: [{webhook: "http://localhost:8123/lost"}]
"""


def read(text, setting=SETTING):
    return read_rules(put(Path("shed", "rules.yaml"), text), setting)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_file_is_read_as_notepad_saves_it_and_written_back(encoding, home):
    content, shed = read(FILE.replace("\n", "\r\n").encode(encoding)), home / "shed"
    alarms = PlaySound("chime"), Notify("Die Bohrmaschine gehört zurück"), SaveSnapshot(shed / "pictures")
    signals = SendLine("COM3", "ON"), SaveClip(shed / "clips"), Publish("door", "passed")
    rules = (
        Rule("drill is out", Numbers(0, 0, "drill", "shelf", 600), alarms, 3600),
        Rule("one more", Happens("cross", where="door"), signals),
        Rule("camera lost", CameraLost(30), (CallWebhook("http://localhost:8123/lost"),)),
    )
    regions = *SETTING.regions, Zone("shelf", [(0, 0.5), (1, 1)]), Line("door", [(0.5, 0), (0.5, 1)])
    assert content == RulesFile(rules, regions, mirror=True) == read(rules_text(content, shed))


def test_values_are_taken_as_written_and_aliases_are_followed():
    content = read(
        "rules:\n- {name: 010, when: &w {label: no, at_least: 010, for: 1e1}, do: {serial: {port: 3, line: ON}}}\n"
        "- {name: null, when: *w, do: [{mqtt: {topic: 1.10, message: 12:30}}], enabled: No}"
    )
    when = Numbers(10, None, "no", "", 10)
    second = Rule("null", when, (Publish("1.10", "12:30"),), is_enabled=False)
    assert content.rules == (Rule("010", when, (SendLine("3", "ON"),)), second)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("version: 1", "version: 2\nscenes: []", 1, "newer"),
        ("mirror: true", "mirror: maybe", 2, "true"),
        ("0, 0.5, 1, 1]", "0, 360, 640, 720]", 3, "fraction"),
        ("0, 0.5, 1, 1]", "0, 0.5, 1]", 3, "an x and a y"),
        ("{shelf:", "{desk: [0, 0, 0.5, 0.5], shelf:", 3, "Two zones"),
        ("rules:", "rule:", 5, 'Did you mean "rules"'),
        ("label: drill", "label: dril", 7, "It knows drill"),
        ("label: drill", "label: mug", 7, "switched off"),
        ("label: drill", "label:drill", 7, "space"),
        ("where: shelf", "where: door", 7, 'no zone "door"'),
        ("count: 0", "count: 0.5", 7, "whole"),
        ("count: 0", "count: 0, at_most: 1", 7, "does not go"),
        ("count: 0", "at_least: 2, at_most: 1", 7, "No count"),
        ("count: 0, ", "", 7, "needs one of"),
        ("for: 600}", "for: 600", 7, "not complete"),
        *(("600}", f"{seconds}}}", 7, "seconds") for seconds in ("10m", "-1", ".nan", "1:30", "1e999")),
        ("600}", "1,5}", 7, "decimal point"),
        ("    rest: 3600", "\trest: 3600", 8, "tab"),
        ("rest: 3600", "when: {camera: lost}", 8, "twice. The first is on line 7"),
        ("{sound: chime}", "{run: calc}", 9, 'no key "run"'),
        ("{sound: chime}", "{sound: gong}", 9, "beep"),
        ("{sound: chime}", "{notify: Hello, you}", 9, "comma"),
        ("{sound: chime}", "{notify: !!python/name:os.system a}", 9, "starts with a !"),
        ("pictures", '"C:\\new"', 9, "single quotes"),
        ("pictures", '"C:\\Pictures"', 9, "single quotes"),
        ("version: 1", "version:\xa01", 1, "no-break"),
        ("pictures", '"C:\\Users"', 9, "single quotes"),
        ("name: one more", "name: drill is out", 10, "Two rules"),
        ("name: one more", "rest: 1", 10, 'needs "name"'),
        ("cross, where: door", "appear, where: shelf", 11, "enter"),
        ("cross, where: door", "cross, direction: up", 11, "left or right"),
        ("cross, where: door", "cross, for: 2", 11, "does not go"),
        ('"ON"', "“ON”", 12, "curly"),
        ('"ON"', '"ON\\nOFF"', 12, "line break"),
        ("topic: door", "topic: door/+", 12, "cannot hold +"),
        ("camera: lost", "camera: back", 14, "lost"),
        ("http://localhost", "ftp://me:hunter2@localhost", 15, "looks like"),
        ('"http://localhost:8123/lost"', '"http://me:hunter2@localhost', 15, "not complete"),
        ("http://localhost:8123/lost", "$HOME", 15, "TEACHCAM_WEBHOOK"),
        ("http://localhost:8123/lost", "$TEACHCAM_WEBHOOK_A", 15, "environment variable TEACHCAM_WEBHOOK_A"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, line, words):
    assert old in FILE
    with pytest.raises(UserError) as caught:
        read(FILE.replace(old, new, 1))
    message = str(caught.value)
    assert f"rules.yaml, line {line}: " in message and words in message and "hunter2" not in message


def test_mqtt_needs_a_broker():
    with pytest.raises(UserError, match=r"line 12: .*--mqtt"):
        read(FILE, Setting(["drill"]))


BOMB = "zones:\n  a: &a0 [0, 0]\n" + "".join(f"  z{n}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("#" * 500_001, "larger than"),
        ("[" * 100_000, "levels deep"),
        ("rules: &r [*r]", "keys and values"),
        ("rules: []\n" + BOMB, "line 3"),
        ("rules: [&r {name: a, when: {count: 0}}" + ", *r" * 200 + "]", "at most 200"),
        ("rules: []\n---\nrules: []", "line 2"),
        ("rules: []\n\x07", "line 2"),
    ],
    ids=lambda value: value[:12],
)
def test_limits_and_files_that_hold_no_rules(text, words):
    with pytest.raises(UserError, match=words):
        read(text)


WORDS = st.sampled_from(
    ["ON", "no", "010", "“a”", "a: b", "#", "!x", "{a}", " a ", "~", "a,b", "猫😀", "a\u2028b", "*a"]
)


@given(WORDS, WORDS, st.integers(0, 3), st.none() | st.integers(3, 4), st.floats(0, 1e6))
def test_what_is_written_is_read_back(name, text, least, most, seconds):
    actions = Notify(f"{text}\n"), SendLine(text, text, 115200), Publish("a", text), SaveClip(Path("~").absolute())
    content = RulesFile((Rule(name, Numbers(least, most, text, name, seconds), actions, seconds),))
    assert read_rules(put(Path("rules.yaml"), rules_text(content, Path()))) == content


@pytest.mark.parametrize("tail", ["me:pw@host/a", "host/a?key=pw", "host/api/webhook/8f3kq9zr27dhw6tb"])
def test_a_secret_address_is_never_written_and_comes_from_the_environment(tail, monkeypatch):
    def text(variable):
        return rules_text(RulesFile((Rule("a", CameraLost(), (CallWebhook(f"http://{tail}", variable),)),)), Path())

    with pytest.raises(UserError, match="secret"):
        text("")
    monkeypatch.setenv("TEACHCAM_WEBHOOK_A", f"http://{tail}")
    assert "host" not in text("TEACHCAM_WEBHOOK_A")
    assert read(text("TEACHCAM_WEBHOOK_A")).rules[0].do[0].url == f"http://{tail}"


def test_the_example_is_right(detector):
    root = Path(__file__).parents[3]
    assert len(read_rules(root / "examples" / "rules.yaml", Setting(detector.info.names)).rules) == 5
