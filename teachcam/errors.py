"""Failures that the user can act on, and how commands report them."""

import importlib.util
import io
import sys
from collections.abc import Callable

from teachcam.system.extras import install_advice


class UserError(Exception):
    """A failure whose message names the file and the cause. It is shown with no traceback."""


def describe(error: BaseException) -> str:
    """Never empty, also for an exception that was raised with no message."""
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error).strip() or f"{type(error).__name__}, with no further detail"


def run_command(command: Callable[[], int | None]) -> int:
    """Run a command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe cannot encode every file name
    try:
        return command() or 0
    except (UserError, OSError) as error:
        print(f"teachcam: {describe(error)}", file=sys.stderr)
        return 1
    except ImportError as error:
        if "cannot open shared object file" not in str(error):
            raise
        advice = "On Debian or Ubuntu, run: sudo apt install libgl1 libegl1 libglib2.0-0"
        print(f"teachcam: the system library {str(error).partition(':')[0]} is missing. {advice}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("teachcam: interrupted", file=sys.stderr)
        return 130


def require_extra(extra: str, module: str, purpose: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise UserError(f'{purpose} needs the "{extra}" extra. {install_advice(extra)}')
