"""The pictures that the editor knows to be only partly labelled."""

import json
from collections.abc import Iterable
from pathlib import Path

from teachcam.errors import UserError

NOTES_FILE = Path(".teachcam", "workspace.json")


def unfinished_among(pictures: Iterable[Path]) -> set[Path]:
    """The editor may have opened a folder above or below the one that is read, so every folder over them is asked."""
    wanted = set(pictures)
    folders = {above for folder in {picture.parent for picture in wanted} for above in (folder, *folder.parents)}
    return wanted & {folder / name for folder in folders for name in _named_in(folder / NOTES_FILE)}


def _named_in(path: Path) -> list[str]:
    if not path.is_file():
        return []
    try:
        notes = json.loads(path.read_bytes())
        suggested = (name for name, boxes in notes.get("suggestions", {}).items() if boxes)
        return [*suggested, *map(str, notes.get("incomplete", []))]
    except (ValueError, TypeError, AttributeError, RecursionError):
        advice = "It tells which pictures are only partly labelled; delete it to use them all."
        raise UserError(f"{path}: damaged. {advice}") from None
