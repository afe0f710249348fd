"""The train, validation and test parts that a dataset already has."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from teachcam.dataset.scan import Inventory
from teachcam.labels.yolo import ClassList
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


def part_of_folder(inventory: Inventory, path: Path) -> str | None:
    return next(filter(None, map(part_named, path.relative_to(inventory.root).parent.parts)), None)


def listed_parts(inventory: Inventory, class_lists: dict[Path, ClassList]) -> dict[Path, str]:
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
