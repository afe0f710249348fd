"""Keeping a second teachcam off a file that is being written."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from teachcam.errors import UserError


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """The system holds the lock, so it ends with the process, however that ends."""
    real = path.resolve()
    lock = real.with_name(f".{real.name}.lock")
    with ExitStack() as held:
        try:
            held.enter_context(filelock.FileLock(lock, blocking=False))
        except filelock.Timeout:
            raise UserError(f"{path}: another teachcam is writing to it; give each its own file") from None
        except (OSError, NotImplementedError):  # the file may be writable where its folder is not, or has no locks
            pass
        else:
            held.callback(_remove, lock)
        yield


def _remove(lock: Path) -> None:
    with suppress(OSError):  # Windows refuses while it is open, and filelock then removes it
        lock.unlink()
