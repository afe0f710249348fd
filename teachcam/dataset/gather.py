"""Reading every label file in a folder, and filing what each says under its picture."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from teachcam.dataset.class_lists import ClassLists
from teachcam.dataset.pairing import AmbiguousError, PictureIndex
from teachcam.dataset.parts import is_picture_list
from teachcam.dataset.scan import Inventory
from teachcam.errors import UserError
from teachcam.labels import class_list, formats, open_images
from teachcam.labels.file import ClassList, Folder, LabelFile
from teachcam.labels.record import LabelError, NotLabelsError, Record
from teachcam.system.progress import ShowProgress, progress_bar

_NOTES = ("readme", "licen", "requirements", "labelmap")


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
            picture: [record for record in records if record.format == formats.VOC]
            for picture, records in self.by_picture.items()
        }
        return {picture: records for picture, records in found.items() if records}


def gather(inventory: Inventory, progress: ShowProgress = progress_bar) -> Gathered:
    gatherer, files = Gatherer(inventory), label_files(inventory)
    for path in progress(files, len(files), "Reading labels"):
        gatherer.add(path)
    return gatherer.result()


def label_files(inventory: Inventory) -> list[Path]:
    return [path for path in inventory.others if formats.formats_for(path) and not class_list.is_class_list(path)]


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
            records = formats.read(file)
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
            self._found.faulty.append(Record(file.path, format=formats.YOLO, fault=_cause(error, file.path)))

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
                is_fault = record.fault and record.format != formats.YOLO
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
    return Record(path, sidecar=sidecar, format=formats.formats_for(path)[0].title, fault=_cause(error, path))


def _cause(error: Exception, path: Path) -> str:
    return getattr(error, "strerror", None) or str(error).removeprefix(f"{path}: ")
