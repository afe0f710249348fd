"""This process and its children: its cores, starting our commands, and standard streams whose other end may go."""

import errno
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import psutil

MAX_TRAINING_CORES = 8


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def training_cores() -> int:
    """Physical cores, as two threads on one only slow each other, and no more than small batches can keep busy."""
    wanted = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # OpenMP allows one for each level
    if wanted.isdecimal() and int(wanted):
        return int(wanted)
    return min(usable_cores(), psutil.cpu_count(logical=False) or usable_cores(), MAX_TRAINING_CORES)


def module_command(module: str, *arguments: object) -> list[str]:
    """-P keeps a user's own app.py or train.py in the working folder from shadowing ours."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def disconnect(stream: TextIO) -> None:
    """From now on it swallows what is written, and has nothing to read."""
    with Path(os.devnull).open("r+b") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def write_if_read(stream: TextIO, text: str) -> bool:
    """Returns False if its reader has ended, as `head` does. That is found only once."""
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows' word for it
            raise
        disconnect(stream)  # or Python would flush it again on exit, and complain
        return False
    return True


def tell(stream: TextIO, message: str) -> None:
    """The work goes on also if nobody reads its messages, or if their disk is full."""
    with suppress(OSError):
        write_if_read(stream, f"{message}\n")


def on_end_of_input(request_quit: Callable[[], object]) -> None:
    """Returns at once, and waits on a thread for standard input to close."""
    # On Windows, loading a library or starting a child can hang for as long as standard input itself is being read.
    pipe = os.dup(sys.stdin.fileno())
    disconnect(sys.stdin)

    def wait() -> None:
        while os.read(pipe, 1024):
            pass
        request_quit()

    threading.Thread(target=wait, name="end of input", daemon=True).start()
