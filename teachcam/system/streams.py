"""Standard streams whose other end may go away."""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TextIO


def disconnect(stream: TextIO) -> None:
    """From now on it swallows what is written, and has nothing to read."""
    with Path(os.devnull).open("r+b") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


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
