"""The user's cache folder, and keeping what piles up in it within bounds."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return platformdirs.user_cache_path("teachcam", appauthor=False, ensure_exists=True)


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def keep_newest(files: Iterable[Path], count: int, *, in_use: Path) -> None:
    """Deletes the rest. `in_use` stays whatever its date, as a clock can be set back."""
    with suppress(OSError):  # another process is pruning too
        others = sorted((path for path in files if path != in_use), key=lambda path: -path.stat().st_mtime)
        for path in others[count - 1 :]:
            with suppress(OSError):  # on Windows, another process has it open
                path.unlink()
