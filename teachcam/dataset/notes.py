"""What a dataset's label files cannot say: the order of its classes, and which pictures are not yet whole."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from teachcam import migrations
from teachcam.boxes import Box, overlaps
from teachcam.errors import UserError
from teachcam.system.files import write_atomically

FORMAT_VERSION = 2
LOCK_SECONDS = 10
UNTIL_CONFIRMED = 1_000_000  # stands for an unknown number of missing boxes
SAME_OBJECT_IOU = 0.5

NOTES_FILE = "teachcam-notes.json"  # not hidden, so that it goes along when a folder's contents are copied
OWN_FOLDER = ".teachcam"  # hidden, so that no reader takes what is in it for pictures or labels


class Note(NamedTuple):
    """About one picture."""

    suggestions: tuple[Box, ...] = ()
    rejected: tuple[Box, ...] = ()
    boxes_missing: int = 0  # it is incomplete until these are drawn, or the user says that it is complete
    sent_as_wrong: bool = False

    def open_suggestions(self, labels: list[Box]) -> list[Box]:
        """Another program may have boxed the same objects since they were suggested."""
        if not labels:
            return list(self.suggestions)
        return [
            box
            for box in self.suggestions
            if not overlaps(box, (known for known in labels if known.label == box.label), SAME_OBJECT_IOU)
        ]

    def is_unfinished(self, labels: list[Box]) -> bool:
        return bool(self.boxes_missing or self.open_suggestions(labels))

    def missing(self, more: int) -> "Note":
        if self.boxes_missing >= UNTIL_CONFIRMED:
            return self
        return self._replace(boxes_missing=max(0, self.boxes_missing + more))


@dataclass
class Notes:
    classes: list[str] = field(default_factory=list)
    pictures: dict[str, Note] = field(default_factory=dict)  # by name within the dataset; none is blank

    def of(self, name: str) -> Note:
        return self.pictures.get(name, BLANK)


BLANK = Note()


def merge(before: Notes, ours: Notes, theirs: Notes) -> Notes:
    """Both sides' changes since `before`. Where both changed the same thing, ours stands."""
    dropped = set(before.classes).difference(theirs.classes)
    added = [name for name in theirs.classes if name not in before.classes]
    classes = [name for name in dict.fromkeys(ours.classes + added) if name not in dropped]
    merged = Notes(list(theirs.classes) if ours.classes == before.classes else classes, dict(theirs.pictures))
    for name in before.pictures | ours.pictures:
        if ours.of(name) != before.of(name):
            fields = zip(before.of(name), ours.of(name), theirs.of(name), strict=True)
            merged.pictures[name] = Note._make(other if own == old else own for old, own, other in fields)
            if merged.pictures[name] == BLANK:
                del merged.pictures[name]
    return merged


class NotesFile:
    def __init__(self, dataset: Path) -> None:
        self._path, self._earlier_path = dataset / NOTES_FILE, migrations.notes_file(dataset)
        self._own_folder = dataset / OWN_FOLDER
        self._lock = FileLock(self._own_folder / "workspace.lock", LOCK_SECONDS)
        self._known: tuple[bytes | None, Notes] = None, Notes()  # the file as last seen, as parsing it may take long

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Against other threads and other processes. One thread may enter it twice."""
        self._own_folder.mkdir(exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise UserError(f"{self._path}: another teachcam is busy with this dataset. Try again.") from None
        try:
            yield
        finally:
            self._lock.release()

    def read(self) -> Notes:
        """There are two files if an earlier release has edited the dataset since this one did."""
        earlier = self._read(self._earlier_path)  # first, as a writer removes it only once the other is there
        notes = self._read(self._path)
        return notes if earlier == Notes() else merge(Notes(), notes, earlier)

    def save(self, notes: Notes, as_read: Notes) -> None:
        if notes != as_read or self._earlier_path.exists():
            self._write(notes)
            self._earlier_path.unlink(missing_ok=True)

    def _read(self, path: Path) -> Notes:
        try:
            content = path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return Notes()
        if (known := self._known)[0] != content:
            known = self._known = content, _parsed(path, content)
        return known[1]

    def _write(self, notes: Notes) -> None:
        pictures = notes.pictures.items()
        saved = {
            "format_version": FORMAT_VERSION,
            "classes": notes.classes,
            "suggestions": {name: _records(note.suggestions) for name, note in pictures if note.suggestions},
            "rejected": {name: _records(note.rejected) for name, note in pictures if note.rejected},
            "incomplete": [name for name, note in pictures if note.boxes_missing],
            "boxes_missing": {
                name: note.boxes_missing for name, note in pictures if 0 < note.boxes_missing < UNTIL_CONFIRMED
            },
            "sent_as_wrong": [name for name, note in pictures if note.sent_as_wrong],
        }
        write_atomically(self._path, content := json.dumps(saved).encode())
        self._known = content, notes


def _parsed(path: Path, content: bytes) -> Notes:
    try:
        saved = json.loads(content)
        if saved["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path}: saved by a newer teachcam; upgrade to open this dataset")
        return _from_json(saved)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        advice = "It holds no labels. Delete it to go on, and then check any partly labelled pictures."
        raise UserError(f"{path}: damaged. {advice}") from None


def _from_json(saved: dict[str, Any]) -> Notes:
    suggestions, rejected, wrong = saved["suggestions"], saved.get("rejected", {}), set(saved.get("sent_as_wrong", []))
    missing = {name: saved.get("boxes_missing", {}).get(name, UNTIL_CONFIRMED) for name in saved.get("incomplete", [])}
    pictures = {
        name: Note(
            _boxes(suggestions.get(name, [])), _boxes(rejected.get(name, [])), int(missing.get(name, 0)), name in wrong
        )
        for name in (*suggestions, *rejected, *missing, *wrong)
    }
    return Notes([str(name) for name in saved["classes"]], pictures)


def plain(box: Box) -> Box:
    """As it will be after saving and reading."""
    x0, y0, x1, y1 = map(float, box.xyxy)
    return Box(str(box.label), (x0, y0, x1, y1), float(box.score))


def _records(boxes: tuple[Box, ...]) -> list[dict[str, Any]]:
    return [{"label": box.label, "box": box.xyxy, "score": box.score} for box in boxes]


def _boxes(records: list[dict[str, Any]]) -> tuple[Box, ...]:
    return tuple(plain(Box(record["label"], record["box"], record["score"])) for record in records)


def unfinished_among(labels: Mapping[Path, list[Box]]) -> set[Path]:
    """The editor may have opened a folder above or below the one that is read, so every folder over them is asked."""
    folders = {above for folder in {picture.parent for picture in labels} for above in (folder, *folder.parents)}
    notes = ((folder / name, note) for folder in folders for name, note in NotesFile(folder).read().pictures.items())
    return {picture for picture, note in notes if picture in labels and note.is_unfinished(labels[picture])}
