"""The History view, by clicks and keys."""

import csv
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox

from app.state.history import history_file
from app.widgets.last_seen import LastSeenView
from teachcam.live.frames import Frame
from teachcam.live.history import changes
from teachcam.live.history.file import Topic, writing
from teachcam.live.history.observer import Footage, News, Occurrence
from teachcam.live.history.periods import Days
from teachcam.live.outputs.base import Tap
from teachcam.live.regions import Line, Zone
from teachcam.live.sources import make_source
from teachcam.live.sources.base import Source
from tests.passing_cube import passing_cube
from tests.support import click, go_to, idle, put, until

REGIONS = Line("door", ((0.4, 0), (0.4, 1))), Zone("shelf", ((0.6, 0), (1, 1)))
CUBE = "Rubix Cube"
EMPTY = len(passing_cube()) - 1


class Camera(Source):
    """It moves on only once the model has seen a frame, so a busy machine changes nothing."""

    name = "Desk camera"

    def __init__(self):
        super().__init__()
        self.script, self._is_seen = [EMPTY], True
        self.tap = SimpleNamespace(tap=Tap.RESULTS, is_passive=True, start=lambda: None, offer=self._note)

    def _note(self, result):
        self._is_seen = True

    def read(self):
        self.stopping.wait(0.03)
        if not self._is_seen:
            return None
        self._is_seen = False
        return Frame(passing_cube()[self.script.pop(0) if self.script[1:] else self.script[0]], perf_counter())


@pytest.fixture
def asked(monkeypatch):
    """The questions, all answered with yes until `asked.answer` is changed."""

    class Questions(list):
        answer = QMessageBox.StandardButton.Yes

    questions = Questions()
    monkeypatch.setattr(QMessageBox, "question", lambda _, __, text, *___: questions.append(text) or questions.answer)
    return questions


@pytest.fixture
def opened(monkeypatch):
    monkeypatch.setattr("app.pages.history.page.open_in_desktop", (paths := []).append)
    return paths


def show_camera(window):
    window.live.pipeline.start_output((camera := Camera()).tap)
    window.live.show_source(camera, REGIONS)
    return camera


def show_history(qtbot, window):
    go_to(qtbot, window, "history")
    until(qtbot, lambda: window.history_page.overview)
    return window.history_page


def settle(qtbot, page):
    until(qtbot, lambda: page.overview and page.overview.selection == page.filters.selection)


def choose(qtbot, page, box, text):
    qtbot.keyClick(box, Qt.Key.Key_Home)
    for _ in range(box.findText(text)):
        qtbot.keyClick(box, Qt.Key.Key_Down)
    assert box.currentText() == text
    settle(qtbot, page)


def click_row(qtbot, table, number):
    middle = table.visualRect(table.model().index(number, 0)).center()
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=middle)


def add_crossings(path, times, label=CUBE, way="left", footage=()):
    topic = Topic("Hall", "Hall", "cross", label, "door", way)
    with writing(path) as database:
        news = News([Occurrence(topic, moment, None, 1) for moment in times], footage=list(footage))
        changes.add(database, news, path.parent, {})


def test_where_did_i_last_see_my_keys(open_window, qtbot, asked):
    page = show_history(qtbot, window := open_window())
    asked.answer = QMessageBox.StandardButton.No
    click(qtbot, page.panel.pictures)
    assert not page.panel.pictures.isChecked() and "at most 20 MB" in asked[0]
    camera = show_camera(window)
    camera.script = [19]
    until(qtbot, lambda: CUBE in page.panel.last_seen)
    assert page.panel.last_seen[CUBE].line.text() == "In view now, in shelf (Desk camera)"
    assert b"JFIF" not in history_file().read_bytes()

    qtbot.addWidget(card := LastSeenView(window.state.history.file, CUBE.upper()))
    card.show()
    asked.answer = QMessageBox.StandardButton.Yes
    click(qtbot, card.allow)
    until(qtbot, page.panel.pictures.isChecked)
    camera.script = [EMPTY]
    until(qtbot, lambda: card.line.text().startswith("Last seen"))
    assert card.picture.isVisible() and not card.allow.isVisible()
    window.close()

    page = show_history(qtbot, open_window())
    until(qtbot, lambda: CUBE in page.panel.last_seen and page.panel.last_seen[CUBE].picture.isVisible())
    assert page.panel.last_seen[CUBE].line.text() == card.line.text()
    assert card.line.text().endswith(", in shelf (Desk camera)") and "of at most 20 MB" in page.panel.usage.text()
    click(qtbot, page.panel.clear)
    until(qtbot, lambda: not (page.panel.last_seen or page.timeline.rows))
    assert not [word for word in (CUBE.encode(), b"JFIF") if word in history_file().read_bytes()]


def test_how_many_passed_today(window, qtbot, monkeypatch):
    today = Days.up_to_today(1)
    add_crossings(history_file(), [today.start - 60, today.start + 60])
    page = show_history(qtbot, window)
    show_camera(window).script = [*range(20), *range(19, -1, -1), EMPTY]
    until(qtbot, lambda: page.overview.events["disappear"])
    choose(qtbot, page, page.filters.place, "door")
    assert page.headline.text() == "Today: 3 crossings" and sum(bar.value for bar in page.chart.bars) == 3
    assert [row[2::2] for row in page.totals.rows] == [("2 (1 left, 1 right)", "Desk camera"), ("1 (1 left)", "Hall")]
    choose(qtbot, page, page.filters.source, "Desk camera")
    assert [row[2] for row in page.timeline.rows] == ["Crossed door, going left", "Crossed door, going right"]
    monkeypatch.setattr("app.pages.history.page.ask_save_path", lambda *_: Path("passed.csv"))
    click(qtbot, page.export)
    until(qtbot, Path("passed.csv").exists)
    rows = csv.DictReader(Path("passed.csv").read_text("utf-8-sig").splitlines())
    assert [row["direction"] for row in rows] == ["right", "left"]


def test_a_file_of_watch_is_opened_and_explored(window, qtbot, monkeypatch, opened):
    days, path = Days.up_to_today(5).shifted(-1), Path("pi", "door.sqlite").absolute()
    clip = put(path.with_name("clip.mp4"), b"")
    add_crossings(path, [days.start + 7200 + number for number in range(300)], "<b>mug")
    add_crossings(path, [days.start + 60, days.end - 60], footage=[Footage("Hall", days.end - 63, days.end - 57, clip)])
    page = show_history(qtbot, window)
    for chosen in (put(Path("notes.txt"), "my notes"), path):
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, chosen=chosen: (str(chosen), ""))
        click(qtbot, page.panel.open)
    until(qtbot, lambda: page.timeline.rows and window.problems.isVisible())
    assert [bar.value for bar in page.chart.bars] == [301, 0, 0, 0, 1]
    assert page.extent.text() == "The latest 200 of 302 events."

    click_row(qtbot, page.timeline, 0)
    add_crossings(path, [days.end - 1])  # as a watch that still runs would
    until(qtbot, lambda: page.overview.entry_count == 303)
    assert not page.openers[".jpg"].isEnabled()
    click(qtbot, page.openers[".mp4"])
    assert opened == [clip]
    qtbot.keyClick(page.timeline, Qt.Key.Key_End)
    until(qtbot, lambda: len(page.timeline.rows) == 303)

    qtbot.mouseClick(page.chart, Qt.MouseButton.LeftButton, pos=page.chart.column_of(0).center().toPoint())
    settle(qtbot, page)
    assert [bar.value for bar in page.chart.bars[:3]] == [1, 0, 300]
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Return):
        qtbot.keyClick(page.chart, key)
    settle(qtbot, page)
    assert page.chart.accessibleDescription().endswith(": 1 event") and len(page.timeline.rows) == 1
    click(qtbot, page.filters.earlier)
    settle(qtbot, page)
    assert page.overview.days.first == date.today() - timedelta(10) and not page.export.isEnabled()
    click(qtbot, page.panel.back)
    settle(qtbot, page)
    assert page.headline.text() == "Today: no events" and not page.panel.back.isVisible()


def test_the_windows_own_clip_and_snapshot_open_from_the_event(window, qtbot, opened):
    window.live.recording.watch_for(frozenset())
    show_camera(window).script = [EMPTY] * 5 + [19]
    until(
        qtbot, lambda: window.live.result and len(window.live.result.boxes) and window.live.recording.clips.is_recording
    )
    click(qtbot, window.live_page.snapshot)
    idle(qtbot, window)
    window.live.show_source(make_source(str(put(Path("empty.jpg"), passing_cube()[EMPTY]))), REGIONS)
    page = show_history(qtbot, window)
    until(qtbot, lambda: window.live.result and not len(window.live.result.boxes))
    window.live.recording.watch_for(None)
    until(qtbot, lambda: [row[2:4] for row in page.timeline.rows][-1:] == [("Appeared", "Clip, snapshot")])
    assert len(page.timeline.rows) == 2  # it entered the shelf too, and did not leave with the change of source
    click_row(qtbot, page.timeline, 1)
    for opener in page.openers.values():
        click(qtbot, opener)
    assert [path.name.partition("-")[0] for path in opened] == ["clip", "snapshot"]
    opened[0].unlink()
    click(qtbot, page.openers[".mp4"])
    assert len(opened) == 2 and window.problems.isVisible()


def test_a_newer_history_is_named_and_kept_and_a_new_one_can_start(open_window, qtbot):
    with closing(sqlite3.connect(history_file())) as database:
        add_crossings(history_file(), [1e9])
        database.execute("PRAGMA user_version = 99")
    newer = history_file().read_bytes()
    show_camera(window := open_window()).script = [19]
    go_to(qtbot, window, "history")
    page = window.history_page
    until(qtbot, lambda: window.state.history.failure and page.start_anew.isVisible())
    assert f"{history_file()}: written by a newer" in page.fault.text()
    click(qtbot, page.start_anew)
    until(qtbot, lambda: page.panel.last_seen and not page.fault.isVisible())
    assert history_file().with_suffix(".unreadable").read_bytes() == newer


def test_the_history_leaves_the_model_to_rest_elsewhere_and_can_be_switched_off(open_window, qtbot):
    show_history(qtbot, window := open_window())
    assert window.live.pipeline._needs_model
    go_to(qtbot, window, "train")
    assert not window.live.pipeline._needs_model
    click(qtbot, show_history(qtbot, window).panel.keep)
    window.close()
    show_camera(window := open_window()).script = [19]
    until(qtbot, lambda: window.live.result and window.live.result.counts[0].now)
    assert not show_history(qtbot, window).panel.keep.isChecked()
    window.close()
    assert not history_file().exists()
