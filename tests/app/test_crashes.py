"""What the user is told, and what the log holds, when the window fails."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from app import start
from teachcam.system import alert, crash_log
from teachcam.system.crash_log import CrashLog, log_folder, prune_logs, take_crashes
from tests.support import idle, put

SECRET = "Hunter2"
# The menu entry's start, with no console. What the system's box or the window would show goes to a file.
FROM_THE_MENU = """
import faulthandler, os, runpy, sys, threading
from teachcam.system import alert

def show(text):
    with open("shown", "a", encoding="utf-8") as file:
        print(text, file=file)

def once_open(act):
    from app.shell.window import Window
    opening = Window.show
    def opened(window):
        opening(window)
        act(window)
        window.live.first_painted.connect(lambda: (show(window.problems.text.text()), window.request_quit()))
    Window.show = opened

alert.alert = show
sys.stdin = sys.stdout = sys.stderr = None
{}
runpy.run_module("app.start", run_name="__main__")
"""


def from_the_menu(home, change, **variables):
    """Its exit status, and what the user saw."""
    shown = put(home / "shown", "")
    command = [sys.executable, "-c", FROM_THE_MENU.format(change), "--source", "demo"]
    status = subprocess.run(command, env=os.environ | variables, timeout=120).returncode
    return status, shown.read_text(encoding="utf-8")


def the_log(shown):
    (log,) = log_folder().iterdir()
    assert str(log) in shown
    return log.read_text(encoding="utf-8")


def test_a_failed_import_of_qt_is_told_with_no_console(home):
    status, shown = from_the_menu(home, "sys.modules['PySide6'] = None")
    assert status == 1 and "had to stop" in shown and "PySide6" in shown
    assert "ModuleNotFoundError" in the_log(shown)


@pytest.mark.needs("linux")  # on Windows, Qt shows a box of its own too
def test_qts_own_abort_is_told_at_once_and_only_once(home):
    status, shown = from_the_menu(home, "", QT_QPA_PLATFORM="absent")
    assert status and "Qt could not open a window" in shown
    assert 'platform plugin "absent"' in the_log(shown) and not take_crashes(at_start=True)


def test_a_slots_error_is_shown_and_the_window_goes_on(home):
    failing_slot = "once_open(lambda window: window.live.first_painted.connect(lambda: {}[os.environ['SECRET']]))"
    status, shown = from_the_menu(home, failing_slot, SECRET=SECRET)
    assert status == 0 and "KeyError" in shown
    assert "KeyError" in the_log(shown) and SECRET not in the_log(shown) + shown


@pytest.mark.needs("posix")
def test_a_hard_crash_is_told_at_the_next_start(home):
    assert from_the_menu(home, "once_open(lambda _: faulthandler._sigsegv())") == (-signal.SIGSEGV, "")
    status, shown = from_the_menu(home, "once_open(bool)")
    assert status == 0 and "did not close properly" in shown
    assert "Segmentation fault" in the_log(shown) and "launch.py" in the_log(shown)


def test_a_crash_before_the_window_is_told_before_it_can_recur(monkeypatch):
    dying = "import os; from teachcam.system.crash_log import CrashLog\nwith CrashLog().watching(): os._exit(9)"
    subprocess.run([sys.executable, "-c", dying])
    steps = []
    monkeypatch.setattr("app.launch.main", lambda *_: steps.append("launched"))
    assert start.main([], steps.append) == start.main([], steps.append) == 0
    assert steps[1:] == ["launched", "launched"] and "while it was starting" in steps[0]
    assert the_log(steps[0]).startswith("teachcam ")


def test_a_window_that_still_runs_has_not_crashed_and_a_good_run_leaves_nothing():
    with (log := CrashLog()).watching():
        assert not take_crashes(at_start=True)
        log.window_opened()
        assert not take_crashes(at_start=False)
    assert not list(log_folder().iterdir())


@pytest.mark.parametrize(
    "error",
    [
        ValueError(f"nonnumeric port: '{SECRET}@camera'"),
        KeyError(SECRET),
        OSError(2, f"No such file: /video?pwd={SECRET}", f"rtsp://me:{SECRET}@camera"),
        ImportError(f"from rtsp://me:a {SECRET}@camera/live?key={SECRET}"),
        ExceptionGroup(SECRET, [RuntimeError(SECRET)]),
    ],
)
def test_a_threads_error_is_logged_with_its_cause_and_no_password(error, capsys):
    def fail():
        raise RuntimeError(SECRET) from error

    log, told = CrashLog(), []
    log.on_failure = told.append
    with log.watching():
        (thread := threading.Thread(target=fail)).start()
        thread.join()
    text = the_log(*told)
    assert type(error).__name__ in text and "in fail" in text
    assert SECRET not in text + told[0] + capsys.readouterr().err


def test_an_error_that_a_task_catches_is_logged_too(qtbot, window):
    with CrashLog().watching():
        window.state.tasks.start(lambda _: 1 / 0, print)
        idle(qtbot, window)
    assert "ZeroDivisionError" in the_log(window.problems.text.text())


def test_repeats_are_told_once_and_the_logs_stay_small_and_few():
    log, told = CrashLog(), []
    log.on_failure = told.append
    with log.watching():
        for _ in range(3):
            sys.excepthook(NameError, NameError("again"), None)
        assert len(told) == 1
        for number in range(300):
            crash_log.record(NameError(f"{number} {'x' * 5000}"))
    assert crash_log.MAX_LETTERS <= len(the_log(*told)) < crash_log.MAX_LETTERS + 200
    for number in range(30):
        os.utime(put(log_folder() / f"old-{number}.log", ""), (number, number))
    prune_logs()
    assert len(list(log_folder().iterdir())) < crash_log.KEPT_LOGS and log.path.exists()


def test_the_window_starts_and_a_failure_is_told_where_no_log_can_be_written(monkeypatch):
    put(log_folder(), "a file is in the folder's place")
    told = []
    monkeypatch.setattr("app.launch.main", lambda *_: 1 / 0)
    assert start.main([], told.append) == 1
    assert "ZeroDivisionError" in told[0] and "No log could be written" in told[0]


@pytest.mark.needs("posix")
def test_the_systems_box_gets_the_text_as_one_word(home, monkeypatch):
    put(home / "zenity", '#!/bin/sh\nfor word; do :; done; printf %s "$word" >shown').chmod(0o755)
    monkeypatch.setenv("PATH", str(home))
    alert.alert(text := "teachcam <b>$(stopped)\n'here'")
    assert (home / "shown").read_text() == text
