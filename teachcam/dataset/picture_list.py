"""Text files with a picture's path on each line, as a run saves its split."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from teachcam.dataset.samples import Sample
from teachcam.system.files import write_atomically
from teachcam.system.text import read_text

_ESCAPED = "file:"  # marks a path that a line cannot hold as it is, and that is written as in an address


def write_list(path: Path, samples: Sequence[Sample]) -> None:
    """A list inside its dataset has relative paths, so that the dataset can be renamed or moved."""
    folder = path.parent.resolve()
    lines = []
    for sample in samples:
        is_inside = sample.root and folder.is_relative_to(sample.root)
        line = Path(os.path.relpath(sample.path, folder)).as_posix() if is_inside else str(sample.path)
        lines.append(line if line.isprintable() else _ESCAPED + quote(line, errors="surrogateescape"))
    write_atomically(path, "".join(f"{line}\n" for line in lines))


def read_list(path: Path) -> list[Path]:
    """A relative path is tried beside the list, and then in the working folder."""
    paths = []
    for line in read_text(path).splitlines():
        name = line.strip().strip('"')  # Windows copies paths quoted
        if name.startswith(_ESCAPED):
            name = unquote(name.removeprefix(_ESCAPED), errors="surrogateescape")
        if name:
            spellings = (name, name.replace("\\", "/"))
            places = [folder / spelling for spelling in spellings for folder in (path.parent, Path())]
            paths.append(next(filter(os.path.exists, places), Path(name)))
    return paths
