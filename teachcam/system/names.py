"""File names that every system accepts."""

import itertools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAX_STEM_BYTES = 240  # of 255, which leaves room for a number and a suffix
WINDOWS_PATH_LETTERS = 200  # of 259, which also leaves room for what a folder will hold
MIN_STEM_LETTERS = 30
_DEVICE = re.compile(r"^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])(?= *(\.|$))", re.IGNORECASE)


def safe_path(wanted: Path, *, folder: bool = False) -> Path:
    """Windows' devices, such as con, are avoided everywhere, as folders travel between machines."""
    name = re.sub(r'[<>:"|?*\x00-\x1f]', "_", wanted.name) if sys.platform == "win32" else wanted.name
    stem, suffix = _split(_DEVICE.sub(r"\1_", name), folder)
    if number := re.search(r"-[0-9]{1,4}$", stem):  # kept whole, so that a-2.jpg's label can be a-2.xml
        stem, suffix = stem[: number.start()], number[0] + suffix
    if sys.platform == "win32":
        stem = stem[: max(MIN_STEM_LETTERS, WINDOWS_PATH_LETTERS - len(str(wanted.parent.absolute())))]
    while len(os.fsencode(stem)) > MAX_STEM_BYTES:
        stem = stem[:-1]
    return wanted.parent / ((stem + suffix).rstrip(". ") or "unnamed")  # Windows would drop these


def unused_paths(wanted: Path, *, folder: bool = False) -> Iterator[Path]:
    """Those of `wanted`, `wanted-2` and so on that do not exist, each made safe."""
    first = safe_path(wanted, folder=folder)
    stem, suffix = _split(first.name, folder)
    numbered = (first.with_name(f"{stem}-{number}{suffix}") for number in itertools.count(2))
    return (path for path in itertools.chain([first], numbered) if not os.path.lexists(path))


def _split(name: str, folder: bool) -> tuple[str, str]:
    suffix = None if folder else re.search(r"\.\w{1,10}$", name)
    return (name[: suffix.start()], suffix[0]) if suffix else (name, "")
