"""Running a command of the trainer in a child process, so that this one needs no torch and survives its crash.

The child prints events as lines of JSON, failures too. It stops when its standard input closes, so it does not outlive
even a parent that was killed.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator

from teachcam.errors import UserError
from teachcam.runs.events import Event, Failed, Finished, from_line
from teachcam.system.processes import module_command

LAST_LINES = 12  # of its standard error, shown after a crash


class CrashError(UserError):
    """The child reported neither end. Windows tells a killed process from a failed one by nothing else."""


class Child:
    """It starts at once. Any thread may stop or kill it."""

    def __init__(self, module: str, *arguments: object) -> None:
        self.errors = ""  # its standard error, once it has ended
        self._log = tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")  # noqa: SIM115 (`events` closes it)
        self.process = subprocess.Popen(
            module_command(module, *arguments),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"TQDM_DISABLE": "1"},  # progress bars would litter the log
        )

    def events(self) -> Iterator[Event]:
        """Until it ends. Then this raises a UserError if it failed."""
        assert self.process.stdout
        last_word: Finished | Failed | None = None
        with self._log:
            with self.process:
                for event in (from_line(line.rstrip("\n")) for line in self.process.stdout):
                    if isinstance(event, Finished | Failed):
                        last_word = event
                    yield event
            self._log.seek(0)
            self.errors = self._log.read()
        if isinstance(last_word, Failed):
            raise UserError(last_word.text)
        if last_word is None and (status := self.process.returncode):
            cause = f"The trainer was killed or crashed (status {status}). It may have run out of memory."
            raise CrashError("\n".join([cause, *self.errors.strip().splitlines()[-LAST_LINES:]]))

    def stop(self) -> None:
        """Asks it to finish with what it has."""
        assert self.process.stdin
        self.process.stdin.close()

    def kill(self) -> None:
        self.process.kill()
