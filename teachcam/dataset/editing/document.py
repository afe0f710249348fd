"""One picture's labels while they are edited: undo, and saving that never overwrites what it has not read."""

from collections.abc import Collection, Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from teachcam.boxes import Box, Boxes, overlaps, pairwise_iou
from teachcam.dataset.editing.entry import Entry
from teachcam.dataset.formats import voc
from teachcam.dataset.formats.record import LabelError
from teachcam.dataset.notes import SAME_OBJECT_IOU, UNTIL_CONFIRMED, Note
from teachcam.dataset.reading.agreement import fingerprint
from teachcam.dataset.reading.mend import place
from teachcam.errors import UserError
from teachcam.pictures import inspect_picture
from teachcam.system.failures import describe
from teachcam.system.files import write_atomically


class Item(NamedTuple):
    box: Box
    origin: Element | None = None  # its <object> in the file, whose other fields are kept


class _Version(NamedTuple):
    items: tuple[Item, ...] | None  # None for a picture that is not labelled
    note: Note


def after_accepting(note: Note, suggestions: Iterable[Box]) -> Note:
    """One that lies where another was rejected is the box that was missing there."""
    return note.missing(-sum(overlaps(box, note.rejected, SAME_OBJECT_IOU) for box in suggestions))


class Document:
    """Labels are saved at once, and notes by `Workspace.editing`. A change that cannot be saved raises."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self._root: Element | None = None
        self._undo: list[_Version] = []
        self._redo: list[_Version] = []
        self._items: tuple[Item, ...] | None = None
        self._on_disk: bytes | None = None
        self._note = entry.note
        try:
            self._load()
        except (LabelError, UserError, OSError) as error:
            entry.fault = describe(error)
        self._as_opened, self._fault = (self._items, self._on_disk), entry.fault

    def _load(self) -> None:
        entry = self.entry
        facts = inspect_picture(entry.picture)
        self.size = facts.width, facts.height
        self._on_disk = self._read_bytes()
        if self._on_disk is not None:
            self._root = voc.parse(entry.xml)
            boxes = place(voc.record_of(self._root, entry.xml), facts)[0]
            self._items = tuple(map(Item, boxes, self._root.iter("object")))
        elif entry.imported_boxes is not None:
            self._items = tuple(map(Item, entry.imported_boxes))
        entry.saved_boxes = None if self._items is None else self.boxes

    def _read_bytes(self) -> bytes | None:
        return self.entry.xml.read_bytes() if self.entry.xml.exists() else None

    @property
    def boxes(self) -> list[Box]:
        return [item.box for item in self._items or ()]

    @property
    def changed_outside(self) -> bool:
        entry = self.entry
        if (entry.note, entry.fault) != (self._note, self._fault):
            return True
        if entry.fault:
            return False
        has_other_boxes = self._on_disk is None and self.boxes != (entry.imported_boxes or [])
        return has_other_boxes or self._read_bytes() != self._on_disk or not entry.picture.exists()

    def add(self, box: Box, instead_of: Box | None = None) -> None:
        """It takes the place of the suggestion `instead_of`, or else of the one for the same object."""
        suggestions = self._note.open_suggestions(self.boxes)
        if instead_of is None and overlaps(box, suggestions):
            instead_of = suggestions[pairwise_iou(Boxes.of([box]).xyxy, Boxes.of(suggestions).xyxy).argmax()]
        still_open = tuple(other for other in suggestions if other != instead_of)
        note = self._note._replace(suggestions=still_open) if instead_of else self._note.missing(-1)
        self._change((*(self._items or ()), Item(self._snapped(box))), note)

    def decide(self, accepted: Collection[Box], rejected: Collection[Box]) -> None:
        """A rejected suggestion may lie loosely on a real object, so a box is then missing in its place."""
        note = self._note
        taken = [box for box in note.suggestions if box in accepted]
        dropped = tuple(box for box in note.suggestions if box in rejected)
        still_open = tuple(box for box in note.suggestions if box not in accepted and box not in rejected)
        note = after_accepting(note, taken)
        if taken or self.entry.boxes != []:  # or the user has already said that it is empty
            note = note.missing(len(dropped))
        note = note._replace(suggestions=still_open, rejected=note.rejected + dropped)
        self._change(self._with(taken) or self._items, note)

    def confirm(self) -> None:
        """With its suggestions, the picture is complete. This is the only way to a picture with no object."""
        self._change(self._with(self._note.suggestions), Note(rejected=self._note.rejected))

    def doubt(self) -> None:
        """Something in it is wrong, so it is incomplete until it is confirmed."""
        self._change(self._items, self._note._replace(boxes_missing=UNTIL_CONFIRMED))

    def replace(self, changes: dict[int, Box | None]) -> None:
        """By index; None deletes. A picture that loses its last box is unlabelled again."""
        items = []
        for index, item in enumerate(self._items or ()):
            if (box := changes.get(index, item.box)) is not None:
                items.append(item._replace(box=box if box.xyxy == item.box.xyxy else self._snapped(box)))
        if items:
            self._change(tuple(items), self._note)
        elif self._items and self.entry.other_files:  # with no XML, their boxes would come back
            self._change((), self._note.missing(1))
        elif self._items:
            self._change(None, self._note)

    def undo(self) -> None:
        self._travel(self._undo, self._redo)

    def redo(self) -> None:
        self._travel(self._redo, self._undo)

    def _snapped(self, box: Box) -> Box:
        width, height = self.size
        x0, y0, x1, y1 = (
            min(max(round(edge), 0), limit) for edge, limit in zip(box.xyxy, (width, height) * 2, strict=True)
        )
        return Box(box.label, (x0, y0, x1, y1))

    def _travel(self, source: list[_Version], target: list[_Version]) -> None:
        if source:
            target.append(self._switch_to(source[-1]))
            source.pop()

    def _with(self, suggestions: Iterable[Box]) -> tuple[Item, ...]:
        new = Note(tuple(suggestions)).open_suggestions(self.boxes)
        return (*(self._items or ()), *(Item(self._snapped(box)) for box in new))

    def _change(self, items: tuple[Item, ...] | None, note: Note) -> None:
        if (left := self._switch_to(_Version(items, note))) != (items, note):
            self._undo.append(left)
            self._redo.clear()

    def _switch_to(self, version: _Version) -> _Version:
        """Returns the version that it leaves."""
        entry, left = self.entry, _Version(self._items, self._note)
        if self.changed_outside:
            raise UserError(f"{entry.xml.name} was changed by another program or window, so this change was not saved.")
        if version.items != self._items:
            self._save(version.items)
        self._items, self._note = version
        entry.saved_boxes, entry.note = None if version.items is None else self.boxes, version.note
        return left

    def _save(self, items: tuple[Item, ...] | None) -> None:
        entry = self.entry
        if entry.fault:
            raise UserError(f"{entry.xml.name} is left as it is, as it could not be read: {entry.fault}")
        if items == self._as_opened[0]:  # undoing everything restores the very bytes
            content = self._as_opened[1]
        elif items is None:
            content = None
        else:
            boxes, origins = [item.box for item in items], [item.origin for item in items]
            supersedes = bool(entry.other_files) if entry.imported_boxes is None else fingerprint(entry.imported_boxes)
            content = voc.to_xml(entry.picture, self.size, boxes, self._root, origins, supersedes)
        if content is None:
            entry.xml.unlink(missing_ok=True)
        else:
            entry.xml.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(entry.xml, content)
        self._on_disk = content
