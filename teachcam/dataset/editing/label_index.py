"""Where each picture's labels are, or will be, from one scan of a dataset, and which files have changed since."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.formats import class_list, voc
from teachcam.dataset.formats.record import LabelError, Record
from teachcam.dataset.formats.registry import VOC, formats_for
from teachcam.dataset.reading.gather import Gathered, gather
from teachcam.dataset.reading.pairing import fold
from teachcam.dataset.reading.reconcile import reconcile
from teachcam.dataset.reading.scan import Inventory
from teachcam.errors import UserError
from teachcam.system.progress import ShowProgress

_XML_FOLDER_FOR = {"images": "annotations", "JPEGImages": "Annotations"}


class LabelIndex:
    def __init__(self, inventory: Inventory, progress: ShowProgress) -> None:
        self._stamps = _stamps(inventory)  # before the files are read, so that no later change is overlooked
        gathered = gather(inventory, progress)
        in_xml = gathered.voc_records()
        records = [*(record for found in gathered.by_picture.values() for record in found), *gathered.orphans]
        self.root = inventory.root
        self.sidecars = {record.source for record in records if record.sidecar and not record.fault}
        self.names = _stems([path.name for path in inventory.pictures + inventory.others])
        self.names |= _stems([record.reference for record in records])
        self.warnings: list[str] = []
        self._xml_folders = {picture.parent: found[0].source.parent for picture, found in in_xml.items()}
        self._xml_paths = {fold(str(path)) for path in inventory.others if path.suffix.lower() == ".xml"}
        self.entries = [
            self._xml_entry(picture, in_xml[picture]) if picture in in_xml else self.unlabelled_entry(picture)
            for picture in inventory.pictures
        ]
        self._add_other_formats(gathered, in_xml, progress)

    def update(self, entries: list[Entry], inventory: Inventory) -> bool:
        """Reads the entries' own XMLs again where they have changed. Returns False if that is not enough."""
        stamps, by_xml = _stamps(inventory), {entry.xml: entry for entry in entries}
        if {entry.picture for entry in entries} != set(inventory.pictures):
            return False
        for path in {path for path, _ in stamps.items() ^ self._stamps.items()}:
            entry = by_xml.get(path)
            if entry is None or entry.fault or (entry.other_files and path not in stamps):
                return False
            try:
                entry.saved_boxes = voc.record_of(voc.parse(path), path).boxes if path in stamps else None
            except (LabelError, UserError, OSError):
                return False
        self._stamps = stamps
        return True

    def unlabelled_entry(self, picture: Path) -> Entry:
        parts = (_XML_FOLDER_FOR.get(part, part) for part in picture.parent.relative_to(self.root).parts)
        folder = self._xml_folders.get(picture.parent, self.root.joinpath(*parts))
        xml = folder / f"{picture.stem}.xml"
        if fold(str(xml)) in self._xml_paths:  # a.jpg beside a.png
            xml = folder / f"{picture.name}.xml"
        self._xml_paths.add(fold(str(xml)))
        return Entry(picture, picture.relative_to(self.root).as_posix(), xml)

    def _xml_entry(self, picture: Path, records: list[Record]) -> Entry:
        fault = records[0].fault or ("another XML also labels this picture" if len(records) > 1 else "")
        return Entry(
            picture, picture.relative_to(self.root).as_posix(), records[0].source, records[0].boxes, fault=fault
        )

    def _add_other_formats(self, gathered: Gathered, in_xml: dict[Path, list[Record]], progress: ShowProgress) -> None:
        others: dict[Path, list[Record]] = defaultdict(list)
        for picture, records in gathered.by_picture.items():
            if found := [record for record in records if record.format != VOC]:
                others[picture] = found
        without_xml = [entry.picture for entry in self.entries if entry.picture not in in_xml]
        edited = [picture for picture, records in in_xml.items() if records[0].supersedes and picture in others]
        imported = reconcile(replace(gathered, by_picture=others), without_xml + edited, progress=progress)
        for entry in self.entries:
            entry.other_files = tuple(dict.fromkeys(record.source for record in others.get(entry.picture, [])))
            entry.imported_boxes = imported.boxes.get(entry.picture)
            if entry.picture not in in_xml:
                entry.saved_boxes = entry.imported_boxes
        if without_xml and (faults := imported.faults):  # or they would pass for no labels
            self.warnings.append(f"Some labels cannot be used ({len(faults)}), and are not shown. {faults[0]}")
        compared = reconcile(replace(gathered, faulty=[]), edited, progress=progress)
        if changed := [line for line in compared.faults + compared.disagreements if line not in imported.faults]:
            self.warnings.append(f"Some labels have changed since you edited them here ({len(changed)}). {changed[0]}")


def _stamps(inventory: Inventory) -> dict[Path, tuple[int, int, int]]:
    """For each file that may hold labels, what changes when it is saved."""
    stamps = {}
    for path in inventory.others:
        if formats_for(path) or class_list.is_class_list(path):
            with suppress(OSError):  # it has just been removed
                status = path.stat()
                stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps


def _stems(file_names: list[str]) -> set[str]:
    """Both a.txt and a.jpg.txt would label a picture called a."""
    stems = {PureWindowsPath(name).stem for name in file_names}
    return {fold(stem) for stem in stems | {PureWindowsPath(stem).stem for stem in stems}}
