"""A dataset that is open for editing. Threads may share one, and other windows may have the same folder open."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from teachcam.boxes import Box
from teachcam.dataset.class_match import class_key
from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.editing.label_index import LabelIndex
from teachcam.dataset.formats.record import LabelError, class_name
from teachcam.dataset.likeness import series_key
from teachcam.dataset.notes import BLANK, OWN_FOLDER, UNTIL_CONFIRMED, Note, Notes, NotesFile, merge
from teachcam.dataset.reading.pairing import fold
from teachcam.dataset.reading.scan import Inventory, scan
from teachcam.errors import UserError
from teachcam.pictures import natural_key
from teachcam.system.files import claim_free_path, move_to_free_path, write_new
from teachcam.system.progress import ShowProgress, progress_bar


def _unseen(items: Iterable[Any], total: int, title: str) -> Iterable[Any]:
    return items


def _take_name(picture: Path) -> str:
    return series_key(picture)[1]


class Workspace:
    """`entries` and `classes` are replaced and never changed in place, so any thread may loop over them."""

    def __init__(self, folder: Path, progress: ShowProgress = progress_bar) -> None:
        """Opening writes nothing."""
        self._index = LabelIndex(scan(folder), progress)
        self.root, self.entries, self.warnings = self._index.root, self._index.entries, self._index.warnings
        self.trail_folder = self.root / OWN_FOLDER / "trail"
        self.removed_folder = self.root / OWN_FOLDER / "removed"
        self.take_numbers_folder = self.root / OWN_FOLDER / "takes"
        self.runs_folder = self.root / "runs"
        self._lock = threading.RLock()
        self._refreshing = threading.Lock()
        self._notes_file = NotesFile(self.root)
        self._saved_notes = self._notes_file.read()
        self._removed: dict[str, Note] = {}  # the notes of pictures removed since the last save
        self.classes = self._saved_notes.classes
        for entry in self.entries:
            entry.note = self._saved_notes.of(entry.name)
        self.add_classes(self._boxed_classes())

    @classmethod
    def create(cls, parent: Path, names: Iterable[str]) -> "Workspace":
        """In a new folder that is called after its classes."""
        try:
            classes = [class_name(name) for name in names]
        except LabelError:
            raise UserError("Give the object a short name, such as mug.") from None
        folder_name = "".join(letter if letter.isalnum() else "-" for letter in " ".join(classes)[:60])
        workspace = cls(claim_free_path(parent / folder_name, folder=True))
        for name in classes:
            workspace.add_classes([workspace.class_spelled_like(name) or name])
        workspace.save_notes()
        return workspace

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Keeps other windows out, takes in their notes first, and saves ours afterwards."""
        with self._notes_file.locked():
            self.save_notes()
            try:
                yield
            finally:
                self.save_notes()

    @contextmanager
    def editing_many(self) -> Iterator[None]:
        """For a change that depends on the labels of many pictures, which are therefore brought up to date first."""
        with self._notes_file.locked():
            self.refresh()
            with self.editing():
                yield

    def refresh(self, progress: ShowProgress = _unseen) -> bool:
        """Takes in what other windows and programs have saved, and writes nothing. Returns whether anything is new.

        A picture keeps its Entry, so that whoever holds one sees its labels as they now are.
        """
        with self._refreshing:
            before, boxed = self._contents(), self._boxed_classes()
            labels, inventory = {entry: entry.saved_boxes for entry in self.entries}, scan(self.root)
            if not self._index.update(list(labels), inventory):
                self._index_again(labels, inventory, progress)
            with self._lock:
                theirs = self._notes_file.read()
                # Such a class was known only from its boxes, and has been renamed or deleted elsewhere.
                gone = boxed.difference(self._boxed_classes(), theirs.classes)
                self.classes = [name for name in self.classes if name not in gone]
                self._merge_notes(theirs)
                self.add_classes(self._boxed_classes())
            return self._contents() != before

    def save_notes(self) -> None:
        """Saves what has changed here, and takes in what others have saved."""
        with self._notes_file.locked(), self._lock:
            theirs = self._notes_file.read()
            merged = self._merge_notes(theirs)
            self._notes_file.save(merged, theirs)
            self._saved_notes, self._removed = merged, {}

    def _merge_notes(self, theirs: Notes) -> Notes:
        pictures = self._saved_notes.pictures | self._removed
        noted = pictures | theirs.pictures  # most pictures of a large dataset have no note on any side
        own = {entry: entry.note for entry in self.entries if entry.note != BLANK or entry.name in noted}
        pictures |= {entry.name: note for entry, note in own.items()}
        merged = merge(self._saved_notes, Notes(self.classes, pictures), theirs)
        self._saved_notes, self.classes = theirs, merged.classes
        for entry, note in own.items():
            if merged.of(entry.name) != note:
                entry.note = merged.of(entry.name)
        return merged

    def _index_again(self, before: dict[Entry, list[Box] | None], inventory: Inventory, progress: ShowProgress) -> None:
        """What another thread has added or edited since `before` stands."""
        index = LabelIndex(inventory, progress)
        found = {entry.picture: entry for entry in index.entries}
        with self._lock:
            entries = []
            for entry in self.entries:
                now = found.pop(entry.picture, None)
                if entry not in before or entry.saved_boxes != before[entry]:
                    entries.append(entry)
                elif now:
                    vars(entry).update(vars(now), note=entry.note)
                    entries.append(entry)
            added = [entry for entry in found.values() if entry.picture.exists()]
            for entry in added:
                entry.note = self._saved_notes.of(entry.name)
            if added:  # among the others of their takes
                entries = sorted(entries + added, key=lambda entry: natural_key(entry.picture))
            index.names |= self._index.names
            self._index, self.entries, self.warnings = index, entries, index.warnings

    def _contents(self) -> object:
        return self.classes, [(entry, entry.saved_boxes, entry.fault, entry.note) for entry in self.entries]

    def _boxed_classes(self) -> set[str]:
        return {box.label for entry in self.entries for box in entry.boxes or []}

    def add_picture(self, file_name: str, content: bytes) -> Entry:
        """The name must not be one of `used_names`."""
        with self._lock:
            picture = write_new(self.root / "images" / file_name, content)
            entry = self._index.unlabelled_entry(picture)
            self.entries = [*self.entries, entry]
        return entry

    def present(self, entries: Iterable[Entry]) -> list[Entry]:
        """Those that have not been removed."""
        own = set(self.entries)
        return [entry for entry in entries if entry in own]

    def used_names(self, prefix: str = "") -> set[str]:
        """Folded stems, also of pictures that are gone, whose labels a new picture of that name would inherit.

        Asking only for those with a `prefix`, in lower-case ASCII, is quicker.
        """
        files = [name for _, _, names in os.walk(self.removed_folder) for name in names]
        for folder in (self.root / "images", self.root / "annotations", self.trail_folder):
            with suppress(OSError):  # another window may have added to it, or it may not be there yet
                files += os.listdir(folder)  # noqa: PTH208 (making a Path of each takes ten times as long)
        stems = {fold(name.rpartition(".")[0] or name) for name in files if prefix in name.lower()}
        return {stem for stem in (*stems, *self._index.names) if stem.startswith(prefix)}

    def remove(self, entries: list[Entry]) -> None:
        """Nothing is deleted: pictures, their own label files and a whole take's trail move to `removed_folder`."""
        with self.editing_many(), self._lock:
            for entry in self.present(entries):
                own_files = [path for path in entry.other_files if path in self._index.sidecars]
                for path in filter(Path.exists, (entry.picture, entry.xml, *own_files)):
                    move_to_free_path(path, self.removed_folder / path.relative_to(self.root))
                # Its rows in a shared file stay, and must not pass for the labels of a later picture of its name.
                has_rows = len(own_files) < len(entry.other_files)
                self._removed[entry.name] = Note(boxes_missing=UNTIL_CONFIRMED if has_rows else 0)
                self.entries = [other for other in self.entries if other is not entry]
            self._remove_trail_of(entries)

    def _remove_trail_of(self, removed: list[Entry]) -> None:
        """Between the pictures that are left of a take, its trail is still needed."""
        ended = {_take_name(entry.picture) for entry in removed} - {_take_name(entry.picture) for entry in self.entries}
        stems = {entry.picture.stem for entry in removed} - {entry.picture.stem for entry in self.entries}
        for path in sorted(self.trail_folder.glob("*.jpg")):
            if _take_name(path) in ended or path.stem in stems:
                move_to_free_path(path, self.removed_folder / self.trail_folder.name / path.name)

    def is_about(self, names: Iterable[str]) -> bool:
        """Whether it has one of these classes, or none at all yet."""
        return not self.classes or any(map(self.class_spelled_like, names))

    def class_spelled_like(self, name: str) -> str | None:
        alike = (known for known in self.classes if class_key(known) == class_key(name))
        return name if name in self.classes else next(alike, None)

    def add_classes(self, names: Iterable[str]) -> None:
        with self._lock:
            self.classes = self.classes + sorted(set(names).difference(self.classes))

    def replace_class(self, old: str, new: str | None) -> None:
        """In the list and in the notes, but not in the labels. None drops it."""

        def replaced(boxes: tuple[Box, ...]) -> tuple[Box, ...]:
            labels = (new if box.label == old else box.label for box in boxes)
            return tuple(box._replace(label=label) for box, label in zip(boxes, labels, strict=True) if label)

        with self._lock:
            self.classes = list(dict.fromkeys(filter(None, (new if name == old else name for name in self.classes))))
            for entry in self.entries:
                note = entry.note
                entry.note = note._replace(suggestions=replaced(note.suggestions), rejected=replaced(note.rejected))

    def of_its_classes(self, boxes: Iterable[Box]) -> list[Box]:
        """In this dataset's spelling. What a model of other things finds is no suggestion for it."""
        named = ((box, self.class_spelled_like(box.label) if self.classes else box.label) for box in boxes)
        return [box._replace(label=label) for box, label in named if label]

    def takes(self) -> list[list[Entry]]:
        by_key: dict[object, list[Entry]] = {}
        for entry in self.entries:
            by_key.setdefault(series_key(entry.picture), []).append(entry)
        return list(by_key.values())

    def with_trail(self, take: list[Entry]) -> list[Path]:
        """The take's pictures, with the small frames that were filmed between them."""
        key = _take_name(take[0].picture)
        frames = {path.stem: path for path in self.trail_folder.glob("*.jpg") if _take_name(path) == key}
        frames |= {entry.picture.stem: entry.picture for entry in take}
        return sorted(frames.values(), key=lambda path: natural_key(Path(path.stem)))
