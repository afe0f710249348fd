"""Which files in a folder are pictures or videos."""

import os
import re
from pathlib import Path

OPTIONS_FILE = "run.json"  # it marks a run's folder, which readers of pictures pass over


def _suffixes(words: str) -> frozenset[str]:
    return frozenset(f".{word}" for word in words.split())


SUFFIXES_BY_FORMAT = {  # under Pillow's names
    "JPEG": _suffixes("jpg jpeg jpe jfif mpo"),
    "PNG": _suffixes("png"),
    "BMP": _suffixes("bmp"),
    "GIF": _suffixes("gif"),
    "PPM": _suffixes("ppm pgm"),
    "WEBP": _suffixes("webp"),
    "TIFF": _suffixes("tif tiff"),
    "AVIF": _suffixes("avif"),
    "HEIF": _suffixes("heic heif hif"),
    "JPEG2000": _suffixes("jp2"),
}
PICTURE_SUFFIXES = frozenset[str]().union(*SUFFIXES_BY_FORMAT.values())
VIDEO_SUFFIXES = _suffixes(
    "mp4 m4v mov 3gp 3g2 mkv webm avi mpg mpeg vob ts mts m2ts wmv asf flv ogv mxf dv dav y4m "
    "h264 264 h265 265 hevc mjpeg mjpg"
)
RAW_SUFFIXES = _suffixes("dng cr2 cr3 crw nef nrw arw sr2 raf orf rw2 pef srw")
# Labels, notes and the like, which nobody expects to be looked at.
_COMPANION_SUFFIXES = _suffixes(
    "xml txt csv tsv json jsonl yaml yml names labels cache md html pdf log py ipynb ini db aae xmp srt onnx pt"
)
_MOST_NAMED = 10


def is_litter(name: str) -> bool:
    """Whether a file or folder was left by an operating system or a tool."""
    return name.startswith((".", "~$")) or name.casefold() in {"__macosx", "@eadir", "$recycle.bin"}


def natural_key(path: Path) -> list[str | int]:
    """Sorts frame2 before frame10."""
    parts = re.split(r"(\d+)", path.as_posix().casefold(), flags=re.ASCII)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _entries_under(folder: Path) -> list[Path]:
    """Files, and the folders that are not entered: links, and those that may not be read."""
    found: list[Path] = []
    refusals: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=refusals.append):
        is_run = OPTIONS_FILE in names and Path(parent) != folder
        folders[:] = [name for name in folders if not (is_run or is_litter(name))]
        found += (Path(parent, name) for name in names if not is_litter(name))
        found += (Path(parent, name) for name in folders if Path(parent, name).is_symlink())
    return found + [Path(refusal.filename) for refusal in refusals]


def files_under(folder: Path, suffixes: frozenset[str] = PICTURE_SUFFIXES) -> list[Path]:
    """Without litter, or the copies of pictures that a training run holds."""
    files = (path for path in _entries_under(folder) if path.suffix.lower() in suffixes and path.is_file())
    return sorted(files, key=natural_key)


def passed_over(folder: Path, taken: list[Path]) -> str:
    """Names whatever else in the folder might be a picture or a video. It is empty if there is nothing."""
    others = set(_entries_under(folder)).difference(taken)
    left = sorted((path for path in others if path.suffix.lower() not in _COMPANION_SUFFIXES), key=natural_key)
    names = ", ".join(str(path.relative_to(folder)) for path in left[:_MOST_NAMED])
    if rest := left[_MOST_NAMED:]:
        names += f" and {len(rest)} more ({', '.join(sorted({path.suffix.lower() or 'no suffix' for path in rest}))})"
    return f"{folder}: passed over {names}" if left else ""
