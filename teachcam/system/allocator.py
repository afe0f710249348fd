"""Two nudges to glibc's allocator. Elsewhere they do nothing."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """For training: each large tensor's pages would go back to the kernel, and cost a tenth of the time to fault in."""
    if glibc := _glibc():
        for option in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            glibc.mallopt(option, 1 << 29)
        glibc.mallopt(_ARENA_MAX, 1)  # a thread's own heap is returned whatever those say


def release_freed_memory() -> None:
    """For the window: what a replaced model used would stay in the heap of whichever thread loaded it."""
    if glibc := _glibc():
        glibc.malloc_trim(0)
