"""Running pip, which knows the user's indexes, proxies and logins, as a child that can be stopped."""

import ast
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from packaging.version import Version

from teachcam.errors import UserError
from teachcam.system.addresses import redact_text

PLANS_WITHOUT_DOWNLOADING = "25.3"  # before it, even a dry run fetches every wheel
LAST_LINES = 3
_OURS = {"PIP_NO_INPUT": "1", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


class Pip:
    def __init__(self, scratch: Path) -> None:
        self._program = ["-m", "pip"]
        self._environment = os.environ | _OURS | {"PYTHONIOENCODING": "utf-8"}
        if sys.platform != "win32":  # /tmp may be a small disk in memory. On Windows, paths would get too long.
            self._environment["TMPDIR"] = str(scratch)
        self._scratch = scratch

    def __call__(self, *arguments: object, tick: Callable[[], object]) -> str:
        return self.python(*self._program, *arguments, tick=tick)

    def python(self, *arguments: object, tick: Callable[[], object]) -> str:
        """Returns what it printed. `tick` is called while it runs, and may raise to stop it."""
        command, pipe = [sys.executable, "-P", *map(str, arguments)], subprocess.PIPE
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=self._environment
        ) as process:
            try:
                while True:
                    tick()
                    with suppress(subprocess.TimeoutExpired):
                        output, errors = (text.decode(errors="replace") for text in process.communicate(timeout=0.2))
                        break
            finally:
                process.kill()
        if process.returncode:
            raise UserError(_cause(errors) or f"pip ended with status {process.returncode}")
        return output

    def settings(self, tick: Callable[[], object]) -> dict[str, str]:
        """From its files and variables alike."""
        lines = (line.partition("=") for line in self("config", "list", tick=tick).splitlines())
        return {key.rpartition(".")[2]: ast.literal_eval(value) for key, _, value in lines if value}

    def borrow_newer(self, tick: Callable[[], object]) -> None:
        """It runs from its wheel, so the installed one stays as it is. An index that has none leaves the old one."""
        if Version(version("pip")) < Version(PLANS_WITHOUT_DOWNLOADING):
            with suppress(UserError):
                wanted = f"pip>={PLANS_WITHOUT_DOWNLOADING}"
                self("download", "--no-deps", "--only-binary=:all:", "--dest", self._scratch, wanted, tick=tick)
                self._program = [str(next(self._scratch.glob("pip-*.whl")) / "pip")]


def _cause(errors: str) -> str:
    if "Retrying (" in errors:  # pip goes on to say that the package does not exist
        return "The package index could not be reached. Check the connection."
    lines = errors.strip().splitlines()
    said = [line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: ")] or lines[-1:]
    return redact_text(" ".join(line[:300] for line in said[-LAST_LINES:]))
