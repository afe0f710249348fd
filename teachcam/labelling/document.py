"""One picture's labels while they are edited: undo, and saving that never overwrites what it has not read."""

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from teachcam.boxes import Box, overlaps
from teachcam.dataset.mend import place
from teachcam.errors import UserError, describe
from teachcam.labelling.workspace import Entry
from teachcam.labels import voc
from teachcam.labels.record import LabelError
from teachcam.pictures import inspect_picture
from teachcam.system.files import write_atomically


class Item(NamedTuple):
    box: Box
    origin: Element | None = None  # its <object> in the file, whose other fields are kept


class _Version(NamedTuple):
    items: tuple[Item, ...] | None  # None for a picture that is not labelled
    suggestions: tuple[Box, ...]


class Document:
    """Every change is saved at once. One that cannot be saved raises, and is not made."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self._root: Element | None = None
        self._undo: list[_Version] = []
        self._redo: list[_Version] = []
        self._items: tuple[Item, ...] | None = None
        self._on_disk: bytes | None = None
        try:
            self._load()
        except (LabelError, UserError, OSError) as error:
            entry.fault = describe(error)
        self._as_opened = self._items, self._on_disk

    def _load(self) -> None:
        entry = self.entry
        facts = inspect_picture(entry.picture)
        self.size = facts.width, facts.height
        self._on_disk = self._read_bytes()
        if self._on_disk is not None:
            self._root = voc.parse(entry.xml)
            boxes = place(voc.record_of(self._root, entry.xml), facts)[0]
            self._items = tuple(map(Item, boxes, self._root.iter("object")))
        elif entry.imported:
            self._items = tuple(map(Item, entry.boxes or []))
        entry.boxes = None if self._items is None else self.boxes

    def _read_bytes(self) -> bytes | None:
        return self.entry.xml.read_bytes() if self.entry.xml.exists() else None

    @property
    def boxes(self) -> list[Box]:
        return [item.box for item in self._items or ()]

    @property
    def changed_outside(self) -> bool:
        return not self.entry.fault and self._read_bytes() != self._on_disk

    def add(self, box: Box) -> None:
        """It takes the place of any suggestion for the same object."""
        self.accept([box], [other for other in self.entry.suggestions if not overlaps(other, [box])])

    def accept(self, boxes: Iterable[Box], still_suggested: Iterable[Box] = ()) -> None:
        """With no boxes at all, this marks the picture as empty."""
        items = (Item(self._snapped(box)) for box in boxes)
        self._change(_Version((*(self._items or ()), *items), tuple(still_suggested)))

    def replace(self, changes: dict[int, Box | None]) -> None:
        """By index; None deletes."""
        items = []
        for index, item in enumerate(self._items or ()):
            if (box := changes.get(index, item.box)) is not None:
                items.append(item._replace(box=box if box.xyxy == item.box.xyxy else self._snapped(box)))
        self._change(_Version(tuple(items), tuple(self.entry.suggestions)))

    def resuggest(self, suggestions: Iterable[Box]) -> None:
        self._change(_Version(self._items, tuple(suggestions)))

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

    def _change(self, version: _Version) -> None:
        self._undo.append(self._switch_to(version))
        self._redo.clear()

    def _switch_to(self, version: _Version) -> _Version:
        """Returns the version that it leaves."""
        left = _Version(self._items, tuple(self.entry.suggestions))
        if version.items != self._items:
            self._save(version.items)
        self._items = version.items
        self.entry.boxes = None if version.items is None else self.boxes
        self.entry.suggestions = list(version.suggestions)
        return left

    def _save(self, items: tuple[Item, ...] | None) -> None:
        entry = self.entry
        if entry.fault:
            raise UserError(f"{entry.xml.name} is left as it is, as it could not be read: {entry.fault}")
        if self.changed_outside:
            raise UserError(f"{entry.xml.name} was changed by another program, so this change was not saved.")
        if items is None or items == self._as_opened[0]:  # undoing everything restores the very bytes
            content = self._as_opened[1]
        else:
            boxes, origins = [item.box for item in items], [item.origin for item in items]
            content = voc.to_xml(entry.picture, self.size, boxes, self._root, origins, supersedes=entry.imported)
        if content is None:
            entry.xml.unlink(missing_ok=True)
        else:
            entry.xml.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(entry.xml, content)
        self._on_disk = content
