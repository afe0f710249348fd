"""The train, validation and test parts that a dataset already has."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from teachcam.dataset.formats.file import ClassList
from teachcam.dataset.formats.record import Record
from teachcam.dataset.reading.scan import Inventory
from teachcam.dataset.samples import PARTS
from teachcam.system.text import read_text

_PART_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def part_named(name: str, loosely: bool = False) -> str | None:
    """`val2017` and `test_images` name a part. `loosely`, so does `raccoon_test_labels`."""
    words = re.findall(r"[^\W\d_]+", name.lower())
    if not loosely:  # a folder of "test tubes" is no test part
        words = [" ".join(w for w in words if w not in ("images", "imgs", "labels", "annotations", "set", "data"))]
    parts = {_PART_WORDS[word] for word in words if word in _PART_WORDS}
    return parts.pop() if len(parts) == 1 else None


def is_picture_list(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and (
        path.stem.lower() in (*_PART_WORDS, "trainval") or "imagesets" in (name.lower() for name in path.parts[-3:])
    )


def parts_of(
    inventory: Inventory,
    class_lists: dict[Path, ClassList],
    records: Mapping[Path, list[Record]],
    classes: Mapping[Path, set[str]],
) -> dict[Path, str | None]:
    """The part of each picture in `classes`, which holds the names of its boxes."""
    listed = _listed_parts(inventory, class_lists)
    hints = {picture: _hints(inventory, picture, records[picture]) for picture in classes}
    hinted = {part for parts in hints.values() for part in parts}
    real = {part for part in hinted if not _is_a_class(part, hints, classes, is_alone=len(hinted) == 1)}
    parts = {
        picture: listed.get(picture) or next((part for part in hints[picture] if part in real), None)
        for picture in classes
    }
    return parts if len(set(parts.values())) > 1 else dict.fromkeys(parts)  # one part alone is no split


def _hints(inventory: Inventory, picture: Path, records: list[Record]) -> list[str]:
    """The parts that names suggest, the strongest first: the picture's folders, and then its labels."""

    def of_folders(path: Path) -> list[str]:
        return [part for name in path.parts[len(inventory.root.parts) : -1] if (part := part_named(name))]

    of_labels = {
        part_named(record.part)
        or next(iter(of_folders(record.source)), None)
        or (None if record.sidecar else part_named(record.source.stem, loosely=True))
        for record in records
    }
    return [*of_folders(picture), *(part for part in PARTS if part in of_labels)]


def _is_a_class(part: str, hints: dict[Path, list[str]], classes: Mapping[Path, set[str]], is_alone: bool) -> bool:
    """A folder or table called `test` may be one of those for each class, which would then never be trained on."""
    inside = [names for picture, names in classes.items() if names and part in hints[picture]]
    outside = [names for picture, names in classes.items() if names and part not in hints[picture]]
    if not (inside and outside):
        return False
    for name in set.intersection(*inside):
        share_outside = sum(name in names for names in outside) / len(outside)
        if (part_named(name) == part and share_outside < 0.5) or (is_alone and share_outside == 0):
            return True
    return False


def _listed_parts(inventory: Inventory, class_lists: dict[Path, ClassList]) -> dict[Path, str]:
    """Parts from VOC's ImageSets, Darknet's train.txt and data.yaml. A picture in two stays in the training part."""
    by_ending: dict[str, list[Path]] = {}
    for picture in inventory.pictures:
        names = picture.relative_to(inventory.root).parts
        for ending in {picture.stem, *("/".join(names[start:]) for start in range(len(names)))}:
            by_ending.setdefault(ending, []).append(picture)

    def listed_in(path: Path) -> Iterable[Path]:
        # VOC2007/ImageSets speaks only of the pictures under VOC2007.
        scope = next((up.parent for up in path.parents[:2] if up.name.lower() == "imagesets"), inventory.root)
        for line in read_text(path).splitlines():
            endings = (ending for ending in _endings(line) if ending in by_ending)
            yield from (picture for picture in by_ending.get(next(endings, ""), []) if picture.is_relative_to(scope))

    claims: list[tuple[str | None, Iterable[Path]]] = [
        (part_named(path.stem), listed_in(path))
        for path in inventory.others
        if is_picture_list(path) and path.parent.name.lower() not in ("segmentation", "layout", "action")
    ]
    folders = {folder for picture in inventory.pictures for folder in picture.parents}
    for path, classes in class_lists.items():
        for part, location in ((part, place) for part, places in classes.parts.items() for place in places):
            # Paths are often another machine's, or Roboflow's "../train/images", so they match by their ending.
            for target in (path.parent / ending for ending in _endings(location)):
                if target in folders:
                    claims.append((part_named(part), [p for p in inventory.pictures if p.is_relative_to(target)]))
                    break
                if target.suffix == ".txt" and target in inventory.others:
                    claims.append((part_named(part), listed_in(target)))
                    break
    return {picture: part for part in ("test", "val", "train") for name, of in claims if name == part for picture in of}


def _endings(location: str) -> list[str]:
    names = [
        name for name in posixpath.normpath(location.strip().replace("\\", "/")).split("/") if name not in ("", "..")
    ]
    return ["/".join(names[start:]) for start in range(len(names))]
