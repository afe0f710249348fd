"""Listing a dataset's files, without leaving its folder."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from teachcam.dataset.formats.class_list import YAML_SUFFIXES
from teachcam.dataset.notes import NOTES_FILE
from teachcam.errors import UserError
from teachcam.pictures import PICTURE_SUFFIXES, is_litter, natural_key
from teachcam.pictures.finding import OPTIONS_FILE

MAX_FILES = 2_000_000
MAX_DEPTH = 32
_MASK_FOLDERS = {"segmentationclass", "segmentationobject"}
ARCHIVE_SUFFIXES = frozenset({".zip", ".7z", ".rar", ".tar", ".gz", ".tgz", ".bz2", ".xz"})
# Ultralytics and YOLOv5 save in runs/TASK/NAME, with copies of the pictures and labels of their own making.
_TASKS = {"detect", "segment", "pose", "obb", "classify", "predict-seg", "train-seg", "val-seg"}
_RUN_NAME = re.compile(r"(predict|track|exp)[-_]?\d*")


@dataclass
class Inventory:
    root: Path
    pictures: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    links_out: list[Path] = field(default_factory=list)
    detector_runs: list[Path] = field(default_factory=list)  # folders that are not entered

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def dataset_folder(path: Path) -> Path:
    """A data.yaml stands for the folder that it is in."""
    if path.is_dir():
        return path
    if not path.exists():
        raise UserError(f"{path}: no such folder")
    if path.suffix.lower() in YAML_SUFFIXES:
        return path.parent
    if path.suffix.lower() in ARCHIVE_SUFFIXES:
        raise UserError(f"{path}: an archive; unpack it, and give the folder")
    raise UserError(f"{path}: not a folder; give the folder that holds the pictures and their labels")


def scan(folder: Path) -> Inventory:
    inventory = Inventory(dataset_folder(folder).resolve())
    _walk(inventory.root, inventory, 0)
    inventory.pictures.sort(key=natural_key)
    inventory.others.sort(key=natural_key)
    return inventory


def _walk(folder: Path, inventory: Inventory, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise UserError(f"{folder}: folders are nested more than {MAX_DEPTH} deep")
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not (is_litter(entry.name) or entry.name == NOTES_FILE)]
    entries.sort(key=lambda entry: entry.name)
    if len(entries) + len(inventory.pictures) + len(inventory.others) > MAX_FILES:
        raise UserError(f"{inventory.root}: more than {MAX_FILES:,} files")
    for entry in entries:
        path = folder / entry.name
        if entry.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(inventory.root):
            inventory.links_out.append(path)
        elif entry.is_dir(follow_symlinks=False):
            if _is_detector_run(path):
                inventory.detector_runs.append(path)
            # A training run holds copies of the pictures.
            elif entry.name.lower() not in _MASK_FOLDERS and not (path / OPTIONS_FILE).exists():
                _walk(path, inventory, depth + 1)
        elif os.path.isfile(path):  # noqa: PTH113 (unlike pathlib's, it survives a loop of links)
            (inventory.pictures if path.suffix.lower() in PICTURE_SUFFIXES else inventory.others).append(path)


def _is_detector_run(folder: Path) -> bool:
    name, parent = folder.name.lower(), folder.parent.name.lower()
    if parent == "runs" and name in _TASKS:
        return True
    if _RUN_NAME.fullmatch(name):  # exp1 may well be a user's first experiment
        is_placed = parent in _TASKS or "runs" in (parent, folder.parent.parent.name.lower())
        return is_placed or (name.startswith("predict") and (folder / "labels").is_dir())
    return (folder / "weights").is_dir() and any((folder / options).exists() for options in ("args.yaml", "opt.yaml"))
