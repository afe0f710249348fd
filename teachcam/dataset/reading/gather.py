"""Reading every label file in a folder, and filing what each says under its picture."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from teachcam.dataset.formats import class_list, open_images, registry
from teachcam.dataset.formats.file import ClassList, Folder, LabelFile
from teachcam.dataset.formats.record import LabelError, NotLabelsError, Record
from teachcam.dataset.reading.pairing import AmbiguousError, PictureIndex
from teachcam.dataset.reading.parts import is_picture_list
from teachcam.dataset.reading.scan import Inventory
from teachcam.errors import UserError
from teachcam.system.progress import ShowProgress, progress_bar

_NOTES = ("readme", "licen", "requirements", "labelmap")

# LabelImg, Darknet, YOLOv5 and Ultralytics come with these, which often lie beside the list that was used.
_STOCK_NAME = re.compile(
    r"predefined_classes|coco[\d-]*(k|seg|pose)?|voc|9k|open-?images(-v\d)?|imagenet.*|objects365|argoverse|visdrone"
    r"|xview|sku-110k|globalwheat2020",
    re.IGNORECASE,
)


class ClassLists:
    """Which class list gives the names for a folder of YOLO labels."""

    def __init__(self, inventory: Inventory, lists: dict[Path, ClassList]) -> None:
        self._inventory, self._lists = inventory, lists
        self._own = [path for path in lists if not _STOCK_NAME.fullmatch(path.stem)]
        # A list with pictures of its own speaks of those, where one in a folder such as cfg/ may speak of any.
        folders = {picture.parent for picture in inventory.pictures}
        over_pictures = {above for folder in folders for above in (folder, *folder.parents)}
        self._unattached = [path for path in self._own if path.parent not in over_pictures]
        self.passed_over: dict[Path, Path] = {}  # a stock list, and the user's own that was used in its place

    def for_folder(self, folder: Path) -> ClassList | None:
        """The nearest, as LabelImg keeps a list in each folder, and ids differ between them."""
        nearest = _nearest(list(self._lists), folder)
        chosen = _nearest(self._own, folder)
        if not chosen:
            chosen = (self._unattached or nearest) if nearest else (self._own or list(self._lists))
        if any(self._lists[path].names != self._lists[chosen[0]].names for path in chosen):
            names = " and ".join(map(self._inventory.name, chosen[:4]))
            raise LabelError(f"the class lists {names} disagree; keep the one that was used")
        self.passed_over |= {path: chosen[0] for path in nearest if path not in chosen}
        return max((self._lists[path] for path in chosen), key=lambda classes: classes.task, default=None)


def _nearest(lists: list[Path], folder: Path) -> list[Path]:
    above = [path for path in lists if folder.parts[: len(path.parts) - 1] == path.parts[:-1]]
    depth = max((len(path.parts) for path in above), default=0)
    return [path for path in above if len(path.parts) == depth]


@dataclass
class Gathered:
    inventory: Inventory
    by_picture: dict[Path, list[Record]] = field(default_factory=lambda: defaultdict(list))
    faulty: list[Record] = field(default_factory=list)  # faults that belong to no one picture
    orphans: list[Record] = field(default_factory=list)
    paired_by_content: list[tuple[Record, Path]] = field(default_factory=list)
    not_labels: dict[Path, str] = field(default_factory=dict)
    class_lists: dict[Path, ClassList] = field(default_factory=dict)
    code_pages: dict[Path, str] = field(default_factory=dict)  # of the files that are not Unicode

    def voc_records(self) -> dict[Path, list[Record]]:
        """For the pictures that have an XML of their own, which is what the editor opens."""
        found = {
            picture: [record for record in records if record.format == registry.VOC]
            for picture, records in self.by_picture.items()
        }
        return {picture: records for picture, records in found.items() if records}


def gather(inventory: Inventory, progress: ShowProgress = progress_bar) -> Gathered:
    gatherer, files = Gatherer(inventory), label_files(inventory)
    for path in progress(files, len(files), "Reading labels"):
        gatherer.add(path)
    return gatherer.result()


def label_files(inventory: Inventory) -> list[Path]:
    return [path for path in inventory.others if registry.formats_for(path) and not class_list.is_class_list(path)]


class Gatherer:
    def __init__(self, inventory: Inventory) -> None:
        self._index = PictureIndex(inventory)
        self._unpaired: list[Record] = []
        self._names_by_id: dict[str, str] = {}
        self._found = Gathered(inventory)
        for path in filter(class_list.is_class_list, inventory.others):
            self._add_class_list(LabelFile(path))
        self._class_lists = ClassLists(inventory, self._found.class_lists)
        files_in = defaultdict(list)
        for path in inventory.others:
            files_in[path.parent].append(path)
        self._folders = {
            folder: Folder(files, cache(partial(self._class_lists.for_folder, folder)))
            for folder, files in files_in.items()
        }

    def add(self, path: Path) -> None:
        has_picture, suffix = self._index.is_named_after_picture(path), path.suffix.lower()
        if not has_picture and (is_picture_list(path) or (suffix == ".txt" and path.stem.lower().startswith(_NOTES))):
            return
        file = LabelFile(path, self._folders[path.parent])
        is_sidecar = suffix == ".txt" or (has_picture and suffix in (".xml", ".json"))
        try:
            if is_sidecar:
                file.check_sidecar_size()
            records = registry.read(file)
            if not is_sidecar and any(record.sidecar for record in records):
                file.check_sidecar_size()
        except NotLabelsError as error:
            if not (has_picture and suffix == ".txt"):
                self._add_other(file, str(error))
                return
            records = [_faulty(path, error, sidecar=True)]
        except (LabelError, UserError, OSError) as error:
            records = [_faulty(path, error, sidecar=is_sidecar or suffix == ".xml")]
        self._note_code_page(file)
        for record in records:
            self._file(record)

    def result(self) -> Gathered:
        self._pair_by_content()
        for records in self._found.by_picture.values():
            for record in records:
                open_images.rename(record, self._names_by_id)
        for stock, own in self._class_lists.passed_over.items():
            self._found.not_labels[stock] = f"a list that comes with a tool; {self._found.inventory.name(own)} is used"
        return self._found

    def _add_class_list(self, file: LabelFile) -> None:
        try:
            self._found.class_lists[file.path] = class_list.read(file)
            self._note_code_page(file)
        except NotLabelsError:
            pass
        except (LabelError, UserError, OSError) as error:
            self._found.faulty.append(Record(file.path, format=registry.YOLO, fault=_cause(error, file.path)))

    def _add_other(self, file: LabelFile, what: str) -> None:
        if names := open_images.names_in(file.text):
            self._names_by_id |= names
            self._note_code_page(file)
        else:
            self._found.not_labels[file.path] = what

    def _note_code_page(self, file: LabelFile) -> None:
        if file.code_page:
            self._found.code_pages[file.path] = file.code_page

    def _pair_by_content(self) -> None:
        """A sidecar that is named after no picture may still name one inside, if no other file has claimed that."""
        claimed = {
            (picture, record.format) for picture, records in self._found.by_picture.items() for record in records
        }
        for record in self._unpaired:
            try:
                picture = self._index.referred_to(record) if record.reference else None
            except LabelError as error:
                self._refuse(record, error)
                continue
            if picture and (picture, record.format) not in claimed:
                self._found.by_picture[picture].append(record)
                self._found.paired_by_content.append((record, picture))
            else:
                is_fault = record.fault and record.format != registry.YOLO
                (self._found.faulty if is_fault else self._found.orphans).append(record)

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


def _faulty(path: Path, error: Exception, sidecar: bool) -> Record:
    """A file that cannot be read counts as the first format that it could be."""
    return Record(path, sidecar=sidecar, format=registry.formats_for(path)[0].title, fault=_cause(error, path))


def _cause(error: Exception, path: Path) -> str:
    return getattr(error, "strerror", None) or str(error).removeprefix(f"{path}: ")
