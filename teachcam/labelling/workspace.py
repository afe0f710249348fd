"""A dataset that is open for editing: its pictures, where each one's XML is, and how far each has got."""

import enum
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from teachcam.boxes import Box, overlaps
from teachcam.dataset import Dataset, read_dataset
from teachcam.dataset.gather import Gatherer, label_files
from teachcam.dataset.likeness import series_key
from teachcam.dataset.read import BadFilesError
from teachcam.dataset.scan import scan
from teachcam.errors import UserError
from teachcam.pictures import natural_key
from teachcam.system.files import claim_free_path, write_atomically
from teachcam.system.progress import ShowProgress, progress_bar

FORMAT_VERSION = 1
OWN_FOLDER = ".teachcam"  # hidden, so that no reader takes suggestions for labels


class State(enum.Enum):
    UNLABELLED = "unlabelled"
    SUGGESTED = "suggested"
    LABELLED = "labelled"
    EMPTY = "empty"
    DAMAGED = "damaged"


@dataclass(eq=False)
class Entry:
    picture: Path
    xml: Path  # where its labels are, or will be
    boxes: list[Box] | None = None  # None until it is labelled
    suggestions: list[Box] = field(default_factory=list)
    fault: str = ""
    imported: bool = False  # its boxes come from another format, and it has no XML yet

    @property
    def state(self) -> State:
        if self.fault:
            return State.DAMAGED
        if self.suggestions:
            return State.SUGGESTED
        return State.UNLABELLED if self.boxes is None else State.LABELLED if self.boxes else State.EMPTY

    def suggest(self, boxes: Iterable[Box]) -> None:
        self.suggestions = [box for box in boxes if not self.fault and not overlaps(box, self.boxes or [])]


class Workspace:
    def __init__(self, folder: Path, progress: ShowProgress = progress_bar) -> None:
        """Opening writes nothing."""
        inventory = scan(folder)
        self.root = inventory.root
        self._notes_file = self.root / OWN_FOLDER / "workspace.json"
        self.trail_folder = self.root / OWN_FOLDER / "trail"
        self.runs_folder = self.root / "runs"

        files = label_files(inventory)
        xml_files = [path for path in files if path.suffix.lower() == ".xml"]
        gatherer = Gatherer(inventory)
        for path in progress(xml_files, len(xml_files), "Reading labels"):
            gatherer.add(path)
        found = gatherer.result().by_picture
        self._xml_folders = {picture.parent: records[0].source.parent for picture, records in found.items()}
        self._taken = {str(path).casefold() for path in xml_files}
        self.entries = []
        for picture in inventory.pictures:
            if records := found.get(picture):
                fault = records[0].fault or ("another XML also labels this picture" if len(records) > 1 else "")
                self.entries.append(Entry(picture, records[0].source, records[0].boxes, fault=fault))
            else:
                self.entries.append(Entry(picture, self._free_xml(picture)))
        self.unusable_labels: tuple[str, ...] = ()  # or those in other formats would pass for no labels
        if len(files) > len(xml_files) and len(found) < len(self.entries):
            self._import_other_formats(progress)

        self.classes: list[str] = []
        self._read_notes()
        labels = {box.label for entry in self.entries for box in entry.boxes or []}
        self.add_classes(labels)

    def _free_xml(self, picture: Path) -> Path:
        names = list(picture.parent.relative_to(self.root).parts)
        names = [{"images": "annotations", "JPEGImages": "Annotations"}.get(name, name) for name in names]
        folder = self._xml_folders.get(picture.parent, self.root.joinpath(*names))
        xml = folder / f"{picture.stem}.xml"
        if str(xml).casefold() in self._taken:  # a.jpg beside a.png
            xml = folder / f"{picture.name}.xml"
        self._taken.add(str(xml).casefold())
        return xml

    def _import_other_formats(self, progress: ShowProgress) -> None:
        try:
            boxes = {sample.path: list(sample.boxes) for sample in self._read_usable(progress).samples}
        except UserError:  # the other files held no labels
            return
        for entry in self.entries:
            if entry.boxes is None and entry.picture in boxes:
                entry.boxes, entry.imported = boxes[entry.picture], True

    def _read_usable(self, progress: ShowProgress) -> Dataset:
        try:
            return read_dataset(self.root, progress=progress)
        except BadFilesError as error:
            self.unusable_labels = error.faults
            return read_dataset(self.root, skip_bad=True, progress=progress)

    def _read_notes(self) -> None:
        if not self._notes_file.exists():
            return
        try:
            notes = json.loads(self._notes_file.read_bytes())
            if notes["format_version"] > FORMAT_VERSION:
                raise UserError(f"{self._notes_file}: saved by a newer teachcam; upgrade to open this dataset")
            self.classes = [str(name) for name in notes["classes"]]
            for entry in self.entries:
                if saved := notes["suggestions"].get(self.name(entry)):
                    entry.suggest(Box(item["label"], tuple(item["box"]), item["score"]) for item in saved)
        except (ValueError, KeyError, TypeError, AttributeError):
            advice = "It holds only suggestions and the order of classes; delete it to go on."
            raise UserError(f"{self._notes_file}: damaged. {advice}") from None

    def save_notes(self) -> None:
        """The order of classes, and the suggestions."""
        suggestions = {
            self.name(entry): [{"label": box.label, "box": box.xyxy, "score": box.score} for box in entry.suggestions]
            for entry in self.entries
            if entry.suggestions
        }
        self._notes_file.parent.mkdir(exist_ok=True)
        notes = {"format_version": FORMAT_VERSION, "classes": self.classes, "suggestions": suggestions}
        write_atomically(self._notes_file, json.dumps(notes))

    def name(self, entry: Entry) -> str:
        return entry.picture.relative_to(self.root).as_posix()

    def add(self, picture: Path) -> Entry:
        self.entries.append(Entry(picture, self._free_xml(picture)))
        return self.entries[-1]

    def add_classes(self, names: Iterable[str]) -> None:
        self.classes += sorted(set(names).difference(self.classes))

    def of_its_classes(self, boxes: Iterable[Box]) -> list[Box]:
        """What a model of other things finds is no suggestion for this dataset."""
        return [box._replace(track_id=None) for box in boxes if box.label in self.classes or not self.classes]

    def used_names(self) -> set[str]:
        """Also of labels whose pictures are gone, which a new picture of that name would inherit."""
        paths = [*(entry.picture for entry in self.entries), *map(Path, self._taken), *self.trail_folder.glob("*")]
        return {path.stem.casefold() for path in paths}

    def remove(self, entries: list[Entry]) -> Path:
        """Nothing is deleted: pictures and labels move to the folder that is returned."""
        bin_folder = self.root / OWN_FOLDER / "removed"
        for entry in entries:
            for path in filter(Path.exists, (entry.picture, entry.xml)):
                path.replace(claim_free_path(bin_folder / path.relative_to(self.root)))
            self.entries.remove(entry)
        self.save_notes()
        return bin_folder

    def takes(self) -> list[list[Entry]]:
        by_key: dict[object, list[Entry]] = {}
        for entry in self.entries:
            by_key.setdefault(series_key(entry.picture), []).append(entry)
        return list(by_key.values())

    def with_trail(self, take: list[Entry]) -> list[Path]:
        """The take's pictures, with the small frames that were filmed between them."""
        key = series_key(take[0].picture)[1]
        frames = {path.stem: path for path in self.trail_folder.glob("*.jpg") if series_key(path)[1] == key}
        frames |= {entry.picture.stem: entry.picture for entry in take}
        return sorted(frames.values(), key=lambda path: natural_key(Path(path.stem)))
