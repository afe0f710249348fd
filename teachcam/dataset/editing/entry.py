"""One picture of a dataset that is open for editing, and how far its labelling has got."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from teachcam.boxes import Box, overlaps
from teachcam.dataset.formats.record import printable
from teachcam.dataset.notes import Note, plain

SAME_BOX_IOU = 0.8  # a rejected box may only have been loose, so a tighter one is still offered


class State(enum.Enum):
    UNLABELLED = "unlabelled"
    SUGGESTED = "suggested"
    PARTLY_LABELLED = "partly labelled"
    LABELLED = "labelled"
    EMPTY = "empty"
    DAMAGED = "damaged"


@dataclass(eq=False)
class Entry:
    picture: Path
    name: str  # within the dataset
    xml: Path  # where its labels are, or will be
    saved_boxes: list[Box] | None = None  # None if no file labels it
    other_files: tuple[Path, ...] = ()  # that label it in other formats
    imported_boxes: list[Box] | None = None  # what those say, unless its XML was not made from them
    fault: str = ""
    note: Note = field(default_factory=Note)

    @property
    def boxes(self) -> list[Box] | None:
        """None until it is labelled. An empty list means that the user has said that it shows no object."""
        return None if self.note.boxes_missing and not self.saved_boxes else self.saved_boxes

    @property
    def suggestions(self) -> list[Box]:
        return self.note.open_suggestions(self.saved_boxes or [])

    @property
    def state(self) -> State:
        if self.fault:
            return State.DAMAGED
        if self.boxes:
            return State.PARTLY_LABELLED if self.note.is_unfinished(self.boxes) else State.LABELLED
        if self.note.suggestions:
            return State.SUGGESTED
        return State.UNLABELLED if self.boxes is None else State.EMPTY

    @property
    def is_unfinished(self) -> bool:
        return self.state in (State.UNLABELLED, State.SUGGESTED, State.PARTLY_LABELLED)

    @property
    def progress_mark(self) -> object:
        """Slow work takes this first. If it differs afterwards, someone has worked on the picture meanwhile."""
        return None if self.saved_boxes is None else [box.label for box in self.saved_boxes], self.note

    @property
    def title(self) -> str:
        return printable(self.picture.name)

    def suggest(self, boxes: Iterable[Box]) -> None:
        """In place of its earlier suggestions. Boxes that it has, or that were rejected, are left out."""
        new = (box for box in boxes if not (self.fault or overlaps(box, self.boxes or []) or self._was_rejected(box)))
        self.note = self.note._replace(suggestions=tuple(map(plain, new)))

    def _was_rejected(self, box: Box) -> bool:
        return overlaps(box, (other for other in self.note.rejected if other.label == box.label), SAME_BOX_IOU)
