"""Starting the window so that no failure goes untold. Menu entries run this module, as they have no terminal."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from teachcam.errors import UserError
from teachcam.system.alert import alert
from teachcam.system.crash_log import CrashLog, advice_on, prune_logs, take_crashes, traceback_of
from teachcam.system.failures import describe, missing_system_library, run_command


def main(argv: Sequence[str], show: Callable[[str], object] | None = None) -> int:
    """`show` tells of a failure when there is no terminal."""
    log, tell = CrashLog(), show or partial(print, file=sys.stderr)
    if crashes := take_crashes(at_start=True):  # told now, as this start may end in the same place
        tell(f"teachcam stopped while it was starting last time. {advice_on(crashes[-1])}")
    prune_logs()
    log.on_failure = tell
    try:
        with log.watching():
            from app import launch  # only here, as a library may fail to load

            launch.main(argv, log)
    except Exception as error:
        advice = missing_system_library(error) if isinstance(error, ImportError) else ""
        if advice or isinstance(error, UserError | OSError | MemoryError):
            if not show:
                raise  # the command says it in one line
            cause = advice or describe(error)
        else:
            print(traceback_of(error), file=sys.stderr)
            cause = (
                describe(error) if isinstance(error, ImportError) else f"an error of its own ({type(error).__name__})."
            )
        tell(f"teachcam had to stop: {cause}\n\n{log.advice}")
        return 1
    return 0


def _open_missing_streams() -> None:
    """Under pythonw.exe they are None, and libraries write to them unasked."""
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115 (for the whole run)


if __name__ == "__main__":
    _open_missing_streams()
    sys.exit(run_command(lambda: main(sys.argv[1:], alert), takes_addresses=True))
