from pathlib import Path

import pytest

from teachcam import UserError
from teachcam.runs.child import Child, CrashError
from teachcam.runs.events import Finished, Message, to_line
from tests.support import put


@pytest.fixture
def child(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path("modules").resolve()))
    return lambda code: Child(put(Path("modules", "job.py"), f"import sys\n{code}").stem)


def test_it_is_heard_while_it_works_and_finishes_when_stopped(child):
    job = child(f"print('hello', flush=True); sys.stdin.read(); print({to_line(Finished('run'))!r})")
    events = job.events()
    assert next(events) == Message("hello")
    job.stop()
    assert list(events) == [Finished("run")]


def test_a_failure_is_told_in_its_own_words(child):
    with pytest.raises(UserError, match=r"^no pictures$"):
        list(child("""print('{"event": "failed", "text": "no pictures"}'); sys.exit('noise')""").events())


def test_a_crash_comes_with_its_status_and_last_lines(child):
    with pytest.raises(CrashError, match=r"status 3.*\nlast words$"):
        list(child("print('last words', file=sys.stderr); sys.exit(3)").events())
