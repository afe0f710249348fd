"""Slow work off the window's thread."""

import threading
from types import SimpleNamespace

from app.state.messages import Messages
from app.state.tasks import Tasks
from tests.support import until


def test_what_the_cancel_button_is_connected_to_is_never_freed_on_the_tasks_thread(qtbot, monkeypatch):
    """Freeing it undoes the connection, which deadlocks Qt if the window's thread is busy with the dialog."""
    freed_on = []

    class WatchedEvent(threading.Event):
        def __del__(self):
            freed_on.append(threading.current_thread())

    monkeypatch.setattr("app.state.tasks.threading", SimpleNamespace(Thread=threading.Thread, Event=WatchedEvent))
    tasks, may_end = Tasks(Messages()), threading.Event()
    tasks.start(lambda _: may_end.wait(30), lambda _: None, blocking=True)
    may_end.set()
    until(qtbot, lambda: freed_on and not tasks.is_busy)
    assert freed_on == [threading.main_thread()]
