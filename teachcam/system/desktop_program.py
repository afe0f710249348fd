"""Running one of the system's own programs, for a sound or a notification."""

import os
import subprocess
from pathlib import Path

from teachcam.errors import UserError

PATIENCE_SECONDS = 10.0


def run_desktop_program(*words: str | Path, **variables: str) -> None:
    """No shell sees the words or the variables."""
    name = Path(words[0]).name
    try:
        done = subprocess.run(
            words,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
            start_new_session=True,  # Ctrl+C is for teachcam, which lets it finish
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"{name} did not finish in {PATIENCE_SECONDS:g} s.") from None
    if done.returncode:
        cause = done.stderr.strip().partition("\n")[0][:200] or f"status {done.returncode}"
        raise UserError(f"{name} failed ({cause}).")
