"""Listing a dataset's files, without leaving its folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from teachcam.errors import UserError
from teachcam.pictures import PICTURE_SUFFIXES, is_litter, natural_key
from teachcam.runs.folder import OPTIONS_FILE

MAX_FILES = 2_000_000
MAX_DEPTH = 32
_MASK_FOLDERS = {"segmentationclass", "segmentationobject"}


@dataclass
class Inventory:
    root: Path
    pictures: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    links_out: list[Path] = field(default_factory=list)

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def scan(folder: Path) -> Inventory:
    if not folder.is_dir():
        raise UserError(f"{folder}: {'not a folder' if folder.exists() else 'no such folder'}")
    inventory = Inventory(folder.resolve())
    _walk(inventory.root, inventory, 0)
    inventory.pictures.sort(key=natural_key)
    inventory.others.sort(key=natural_key)
    return inventory


def _walk(folder: Path, inventory: Inventory, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise UserError(f"{folder}: folders are nested more than {MAX_DEPTH} deep")
    with os.scandir(folder) as listing:
        entries = sorted((entry for entry in listing if not is_litter(entry.name)), key=lambda entry: entry.name)
    if len(entries) + len(inventory.pictures) + len(inventory.others) > MAX_FILES:
        raise UserError(f"{inventory.root}: more than {MAX_FILES:,} files")
    for entry in entries:
        path = folder / entry.name
        if entry.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(inventory.root):
            inventory.links_out.append(path)
        elif entry.is_dir(follow_symlinks=False):
            # A training run holds copies of the pictures.
            if entry.name.lower() not in _MASK_FOLDERS and not (path / OPTIONS_FILE).exists():
                _walk(path, inventory, depth + 1)
        elif os.path.isfile(path):  # noqa: PTH113 (unlike pathlib's, it survives a loop of links)
            (inventory.pictures if path.suffix.lower() in PICTURE_SUFFIXES else inventory.others).append(path)
