"""The log that a user sends after a failure of the window. It says where the code was, and never what it held."""

import faulthandler
import os
import platform
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import platformdirs
import psutil

from teachcam.errors import UserError
from teachcam.system.addresses import redact_text
from teachcam.system.cache import keep_newest

KEPT_LOGS = 10
MAX_LETTERS = 100_000
MAX_WORDS_LETTERS = 1000
# Any other error's words may quote a password in a form that cannot be recognised, as KeyError('hunter2') would.
_NAME_ONLY_CODE = UserError | ImportError | NameError | AttributeError
_STARTING, _OPEN = ".starting", ".open"


def log_folder() -> Path:
    return platformdirs.user_log_path("teachcam", appauthor=False)


class CrashLog:
    """One run's. An empty file beside it marks that the run has not ended, and whether its window had opened."""

    current: "CrashLog | None" = None

    def __init__(self) -> None:
        self.path: Path | None = None  # None if no log can be written, which must not stop the app
        self.on_failure: Callable[[str], object] = lambda _: None  # from any thread, for each new uncaught error
        self._written: set[str] = set()
        self._room = MAX_LETTERS

    @property
    def advice(self) -> str:
        return advice_on(self.path) if self.path else f"No log could be written in {log_folder()}."

    def write(self, text: str) -> bool:
        """Returns False for a repeat, as an error in a timer's slot comes many times a second."""
        if text in self._written or self._room <= 0:
            return False
        self._written.add(text)
        entry = f"\n{time.strftime('%H:%M:%S')} {text}\n"[: self._room]
        self._room -= len(entry)
        if self.path:
            with suppress(OSError), self.path.open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(entry)
        return True

    def window_opened(self) -> None:
        if self.path:
            with suppress(OSError):
                self.path.with_suffix(_STARTING).rename(self.path.with_suffix(_OPEN))

    def expect_end(self) -> None:
        for suffix in (_STARTING, _OPEN):
            if self.path:
                with suppress(OSError):
                    self.path.with_suffix(suffix).unlink()

    @contextmanager
    def watching(self) -> Iterator[None]:
        hooks = sys.excepthook, threading.excepthook
        sys.excepthook = lambda _, error, __: self._uncaught(error)  # Qt hands it the errors of slots
        threading.excepthook = lambda thread: self._uncaught(thread.exc_value)
        CrashLog.current = self
        with ExitStack() as files:
            with suppress(OSError):
                self._open(files)
            try:
                yield
            except Exception as error:
                record(error)
                raise
            finally:
                CrashLog.current = None
                sys.excepthook, threading.excepthook = hooks

    def _open(self, files: ExitStack) -> None:
        log_folder().mkdir(parents=True, exist_ok=True)
        path = log_folder() / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{os.getpid()}.log"
        files.callback(self._close, path)
        file = files.enter_context(path.open("ab", buffering=0))
        system = f"{sys.platform} {platform.release()} {platform.machine()}"
        file.write(f"teachcam {version('teachcam')}, Python {platform.python_version()}, {system}\n".encode())
        path.with_suffix(_STARTING).touch()
        self.path = path
        faulthandler.enable(file)
        files.callback(faulthandler.disable)

    def _close(self, path: Path) -> None:
        self.expect_end()
        if not self._written:
            with suppress(OSError):
                path.unlink()

    def _uncaught(self, error: BaseException | None) -> None:
        if isinstance(error, Exception) and self.write(text := traceback_of(error)):
            self.on_failure(f"teachcam met an error of its own ({type(error).__name__}). {self.advice}")
            print(text, file=sys.stderr)


def record(error: Exception) -> str:
    """Returns what to tell the user of the log: nothing for a command with no window, which has none."""
    if not (log := CrashLog.current):
        return ""
    log.write(traceback_of(error))
    return log.advice


def advice_on(log: Path) -> str:
    return f"To report it, send the log {log}. It holds no passwords."


def take_crashes(*, at_start: bool) -> list[Path]:
    """The logs of runs that died before their window opened, or else after. Each is given once, and the newest last."""
    logs = []
    for mark in sorted(log_folder().glob(f"*-*[0-9]{_STARTING if at_start else _OPEN}")):
        with suppress(OSError, ValueError):  # another window has taken it, or the file is not ours
            if not psutil.pid_exists(int(mark.stem.rpartition("-")[2])):
                mark.unlink()
                logs.append(mark.with_suffix(".log"))
    return logs


def prune_logs() -> None:
    marked = {mark.stem for suffix in (_STARTING, _OPEN) for mark in log_folder().glob(f"*{suffix}")}
    keep_newest([log for log in log_folder().glob("*.log") if log.stem not in marked], KEPT_LOGS, in_use=Path())


def traceback_of(error: BaseException) -> str:
    """With its causes first, as Python prints them."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link and link not in chain:
        chain.insert(0, link)
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return "\nwhich led to\n".join(
        f"{''.join(traceback.format_tb(each.__traceback__, limit=-40))}{type(each).__name__}: {_words_of(each)}"
        for each in chain
    )


def _words_of(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno:
        return f"[{error.errno}] {os.strerror(error.errno)}"
    return redact_text(str(error))[:MAX_WORDS_LETTERS] if isinstance(error, _NAME_ONLY_CODE) else "(words left out)"
