"""Writing files without losing any."""

import itertools
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from teachcam.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` in one step if the block succeeds."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)


def claim_free_path(wanted: Path, *, folder: bool = False) -> Path:
    """Create `wanted`, or else `wanted-2` and so on, empty. Creating it keeps two processes off one name."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    stem, suffix = (wanted.name, "") if folder else (wanted.stem, wanted.suffix)
    numbers = itertools.count(2)
    path = wanted
    while True:
        try:
            path.mkdir() if folder else path.touch(exist_ok=False)
            return path
        except FileExistsError:
            path = wanted.with_name(f"{stem}-{next(numbers)}{suffix}")


def write_new(wanted: Path, content: bytes) -> Path:
    """Write under the first free name, and leave no empty file behind if that fails."""
    path = claim_free_path(wanted)
    try:
        write_atomically(path, content)
    except OSError:
        path.unlink()
        raise
    return path


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder}: already exists, and is never overwritten; choose a new or empty folder")


def require_writable(folder: Path) -> None:
    """For work that writes only much later."""
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise UserError(f"{folder}: not permitted to write here")


def prepare_output(path: Path, mark: bytes | None = None) -> None:
    """An output may replace an earlier one of its kind, known by `mark`, but never a mistyped label file or video."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if mark is None or mark not in file.read(200):
                raise UserError(f"{path}: already exists, and is never overwritten; choose another name")
    elif path.is_dir():
        raise UserError(f"{path}: a folder, where a file name is needed")
    path.parent.mkdir(parents=True, exist_ok=True)
