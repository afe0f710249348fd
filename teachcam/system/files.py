"""Writing files without losing any."""

import functools
import hashlib
import itertools
import os
import platform
import re
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from teachcam.errors import UserError
from teachcam.system.names import unused_paths

RETRY_PAUSES = (0.01, 0.03, 0.1, 0.2, *[0.5] * 16)  # seconds; about eight in all


def move(source: Path, target: Path) -> None:
    """Rename a file or folder, in place of any file at `target`. It waits while another program has either open."""
    _once_closed(lambda: source.replace(target), source)


def move_to_free_path(source: Path, wanted: Path) -> Path:
    """Move a file to `wanted`, or else `wanted-2` and so on."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    return _create(wanted, lambda path: _move_without_replacing(source, path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` in one step if the block succeeds."""
    with _scratch_for(path) as scratch:
        yield scratch
        _flush(scratch)
        move(scratch, path)


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)


def write_new(wanted: Path, content: bytes) -> Path:
    """Write under the first free, safe name. The name appears only once the file is whole."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_for(wanted) as scratch:
        scratch.write_bytes(content)
        _flush(scratch)
        return move_to_free_path(scratch, wanted)


def claim_free_path(wanted: Path, *, folder: bool = False) -> Path:
    """Create the first free, safe name, empty, which keeps other processes off it.

    A kill leaves it empty, so a file whose content is at hand takes `write_new` or `move_to_free_path`.
    """
    wanted.parent.mkdir(parents=True, exist_ok=True)
    return _create(wanted, Path.mkdir if folder else lambda path: path.touch(exist_ok=False), folder)


def claim_number(folder: Path, lowest: int) -> int:
    """The first number from `lowest` that no process has claimed in `folder`, for files that are yet to be written."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count(lowest)
    while True:
        with suppress(FileExistsError):
            (folder / str(number := next(numbers))).touch(exist_ok=False)
            return number


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A hidden folder, by default among the system's temporary files. After a kill, the next one there removes it."""
    parent = (parent or Path(tempfile.gettempdir())).absolute()
    _remove_abandoned(parent)
    with tempfile.TemporaryDirectory(".tmp", _scratch_prefix(), parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def require_unused(folder: Path) -> None:
    _remove_abandoned(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder}: already exists, and is never overwritten; choose a new or empty folder")


def require_writable(folder: Path) -> None:
    """For work that writes only much later."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _scratch_for(folder / "trial") as scratch:
            scratch.touch()  # os.access knows nothing of Windows' permissions
    except OSError as error:
        raise UserError(f"{folder}: not permitted to write here ({error.strerror})") from None


def prepare_output(path: Path, mark: bytes | None = None) -> None:
    """An output may replace an earlier one of its kind, known by `mark`, but never a mistyped label file or video."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if mark is None or mark not in file.read(200):
                raise UserError(f"{path}: already exists, and is never overwritten; choose another name")
    elif path.is_dir():
        raise UserError(f"{path}: a folder, where a file name is needed")
    path.parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def _scratch_for(path: Path) -> Iterator[Path]:
    """Errors name `path`, as the user knows nothing of the scratch file."""
    _remove_abandoned_once(path.parent.absolute())
    scratch = path.with_name(f"{_scratch_prefix()}{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield scratch
    except OSError as error:
        if error.filename in (None, scratch, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):  # on a read-only disk this fails too, and would hide the first error
            scratch.unlink()


def _scratch_prefix() -> str:
    return f".teachcam-{_machine()}-{os.getpid()}-"


@functools.cache
def _machine() -> str:
    """A process id means nothing to another computer, or another container, that shares the folder."""
    marks = [platform.node()]
    with suppress(OSError):
        marks.append(str(Path("/proc/self/ns/pid").readlink()))
        marks.append(Path("/etc/machine-id").read_bytes().hex())  # every Raspberry Pi starts with one name
    return hashlib.sha256(ascii(marks).encode()).hexdigest()[:8]


def _remove_abandoned(folder: Path) -> None:
    """Scratch whose name says that it is from a process of this machine, which has ended."""
    with suppress(OSError):
        for path in list(folder.glob(f".teachcam-{_machine()}-*.tmp")):
            owner = re.fullmatch(r"\.teachcam-\w+-([0-9]{1,9})-\w{8}\.tmp", path.name)
            if owner and not psutil.pid_exists(int(owner[1])):
                shutil.rmtree(path, ignore_errors=True)
                with suppress(OSError):
                    path.unlink()


_remove_abandoned_once = functools.lru_cache(256)(_remove_abandoned)  # listing a large folder would slow every save


def _flush(path: Path) -> None:
    def flush() -> None:
        with path.open("rb+") as file:
            os.fsync(file.fileno())

    _once_closed(flush, path)


def _once_closed(change: Callable[[], object], path: Path) -> None:
    """Windows refuses while a virus scanner or OneDrive has a file open, also to other systems that share the disk."""
    for pause in (*RETRY_PAUSES, None):
        try:
            change()
            return
        except PermissionError as error:
            if not os.access(path.parent, os.W_OK):
                raise
            if pause is None:
                error.strerror = "open in another program, or not permitted to be changed"
                raise
            time.sleep(pause)


def _create(wanted: Path, create: Callable[[Path], object], folder: bool = False) -> Path:
    paths = unused_paths(wanted, folder=folder)
    while True:
        with suppress(FileExistsError):  # another process was quicker
            create(path := next(paths))
            return path


def _move_without_replacing(source: Path, target: Path) -> None:
    if sys.platform == "win32":
        _once_closed(lambda: source.rename(target), source)
        return
    try:
        target.hardlink_to(source)
    except OSError:  # FAT has no links. If the name is taken, this fails as the link did.
        target.touch(exist_ok=False)
        try:
            move(source, target)
        except OSError:
            target.unlink()
            raise
    else:
        source.unlink()
