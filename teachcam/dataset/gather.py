"""Reading every label file in a folder, and filing what each says under its picture."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from teachcam.dataset.pairing import AmbiguousError, PictureIndex
from teachcam.dataset.parts import is_picture_list
from teachcam.dataset.scan import Inventory
from teachcam.errors import UserError
from teachcam.labels import coco, createml, table, voc, yolo
from teachcam.labels.record import LabelError, NotLabelsError, Record
from teachcam.system.text import read_text

# Where a picture is labelled in several, the first is used.
FORMATS = VOC, JSON, YOLO, CSV = "Pascal VOC", "JSON", "YOLO", "CSV"
_STOCK_LISTS = ("predefined_classes.txt", "coco.names", "voc.names")
_FORMAT_OF_SUFFIX = {".xml": VOC, ".json": JSON, ".txt": YOLO, ".csv": CSV, ".tsv": CSV}


def format_of(record: Record) -> str:
    return _FORMAT_OF_SUFFIX.get(record.source.suffix.lower(), YOLO)


@dataclass
class Gathered:
    by_picture: dict[Path, list[Record]] = field(default_factory=lambda: defaultdict(list))
    faulty: list[Record] = field(default_factory=list)  # faults that belong to no one picture
    orphans: list[Record] = field(default_factory=list)
    paired_by_content: list[tuple[Record, Path]] = field(default_factory=list)
    not_labels: dict[Path, str] = field(default_factory=dict)
    class_lists: dict[Path, yolo.ClassList] = field(default_factory=dict)
    json_dialects: set[str] = field(default_factory=set)


def label_files(inventory: Inventory) -> list[Path]:
    return [
        path for path in inventory.others if path.suffix.lower() in _FORMAT_OF_SUFFIX and not yolo.is_class_list(path)
    ]


class Gatherer:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._index = PictureIndex(inventory)
        self._classes_for = cache(self._nearest_classes)
        self._unpaired: list[Record] = []
        self._found = Gathered()
        self._lists_in: dict[Path, list[Path]] = {}
        for path in filter(yolo.is_class_list, inventory.others):
            try:
                self._found.class_lists[path] = yolo.read_class_list(path)
                self._lists_in.setdefault(path.parent, []).append(path)
            except NotLabelsError:
                pass
            except (LabelError, UserError, OSError) as error:
                self._found.faulty.append(Record(path, fault=_cause(error, path)))

    def add(self, path: Path) -> None:
        has_picture = self._index.is_named_after_picture(path)
        is_notes = path.suffix.lower() == ".txt" and path.stem.lower().startswith(
            ("readme", "licen", "requirements", "labelmap")
        )
        if (is_picture_list(path) or is_notes) and not has_picture:
            return
        try:
            records = self._read(path)
        except NotLabelsError as error:
            if not (has_picture and path.suffix.lower() == ".txt"):
                self._found.not_labels[path] = str(error)
                return
            records = [Record(path, sidecar=True, fault=str(error))]
        except (LabelError, UserError, OSError) as error:
            is_sidecar = path.suffix.lower() in (".xml", ".txt") or (has_picture and path.suffix.lower() == ".json")
            records = [Record(path, sidecar=is_sidecar, fault=_cause(error, path))]
        for record in records:
            self._file(record)

    def result(self) -> Gathered:
        """A sidecar that is named after no picture may still name one inside, if no other file has claimed that."""
        claimed = {
            (picture, format_of(record)) for picture, records in self._found.by_picture.items() for record in records
        }
        for record in self._unpaired:
            try:
                picture = self._index.referred_to(record) if record.reference else None
            except LabelError as error:
                self._refuse(record, error)
                continue
            if picture and (picture, format_of(record)) not in claimed:
                self._found.by_picture[picture].append(record)
                self._found.paired_by_content.append((record, picture))
            else:
                is_fault = record.fault and format_of(record) != YOLO
                (self._found.faulty if is_fault else self._found.orphans).append(record)
        return self._found

    def _file(self, record: Record) -> None:
        if record.fault and not (record.sidecar or record.reference):
            self._found.faulty.append(record)
            return
        try:
            picture = self._index.named_like(record) if record.sidecar else self._index.referred_to(record)
        except LabelError as error:
            self._refuse(record, error)
            return
        if picture:
            self._found.by_picture[picture].append(record)
        else:
            (self._unpaired if record.sidecar else self._found.orphans).append(record)

    def _refuse(self, record: Record, error: LabelError) -> None:
        record.fault = str(error)
        if isinstance(error, AmbiguousError):
            for picture in error.pictures:
                self._found.by_picture[picture].append(record)
        else:
            self._found.faulty.append(record)

    def _read(self, path: Path) -> list[Record]:
        match _FORMAT_OF_SUFFIX[path.suffix.lower()]:
            case "Pascal VOC":
                return voc.read(path)
            case "YOLO":
                return yolo.read(path, self._classes_for(path.parent))
            case "CSV":
                return table.read(path)
        try:
            content = json.loads(read_text(path))
        except (ValueError, RecursionError) as error:
            raise LabelError(f"the JSON is damaged, cut off or nested too deep ({error})") from None
        for dialect, reader in (("COCO", coco), ("CreateML", createml)):
            if reader.recognises(content):
                self._found.json_dialects.add(dialect)
                try:
                    return reader.read(path, content)
                except (KeyError, TypeError, AttributeError, RecursionError) as error:
                    raise LabelError(f"a {dialect} field is missing or of the wrong kind ({error})") from None
        raise NotLabelsError("JSON, but neither COCO nor CreateML")

    def _nearest_classes(self, folder: Path) -> yolo.ClassList | None:
        """LabelImg keeps a list in each folder, and ids differ between them."""
        lists = self._found.class_lists
        nearest = next(filter(None, map(self._lists_in.get, (folder, *folder.parents))), None) or list(lists)
        # LabelImg and Darknet come with these lists, which often lie beside the one that was used.
        nearest = [path for path in nearest if path.name not in _STOCK_LISTS] or nearest
        if any(lists[path].names != lists[nearest[0]].names for path in nearest):
            raise LabelError(f"the class lists {' and '.join(map(self._inventory.name, nearest[:4]))} disagree")
        return max((lists[path] for path in nearest), key=lambda classes: classes.has_keypoints, default=None)


def _cause(error: Exception, path: Path) -> str:
    return getattr(error, "strerror", None) or str(error).removeprefix(f"{path}: ")
