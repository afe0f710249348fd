"""Telling the user about a failure: in words, and as a command's exit status."""

import io
import os
import sys
from collections.abc import Callable

from teachcam.errors import UserError
from teachcam.system.addresses import redact_text, refuse_misplaced


def describe(error: BaseException) -> str:
    """Never empty, also for an exception that was raised with no message. A library's may quote a password."""
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return redact_text(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    text = str(error).strip() or f"{type(error).__name__}, with no further detail"
    return text if isinstance(error, UserError) else redact_text(text)


def run_command(command: Callable[[], int | None], *, takes_addresses: bool = False) -> int:
    """Run a command and return its exit status. One that `takes_addresses` has --source, --mqtt and --webhook."""
    _redirect_as_utf8()
    try:
        refuse_misplaced(sys.argv[1:], takes_addresses)
        return command() or 0
    except (UserError, OSError, MemoryError) as error:
        print(f"teachcam: {describe(error)}", file=sys.stderr)
        return 1
    except ImportError as error:
        if not (advice := missing_system_library(error)):
            raise
        print(f"teachcam: {advice}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("teachcam: interrupted", file=sys.stderr)
        return 130


def _redirect_as_utf8() -> None:
    """Windows would write its local code page to a pipe or a file. A terminal keeps its own encoding."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    os.environ["PYTHONIOENCODING"] = "utf-8:backslashreplace"  # for child processes, from their first line


def missing_system_library(error: ImportError) -> str:
    if "cannot open shared object file" in str(error):
        advice = "On Debian or Ubuntu, run: sudo apt install libgl1 libegl1 libglib2.0-0"
        return f"the system library {str(error).partition(':')[0]} is missing. {advice}"
    if "DLL load failed" in str(error):
        advice = "Install Microsoft's latest Visual C++ Redistributable and, on Windows N, the Media Feature Pack."
        return f"{str(error).strip()} {advice}"
    return ""
