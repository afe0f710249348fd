"""Checking a take: which of its frames may be accepted as whole."""

import enum
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from teachcam.boxes import Boxes, pairwise_iou
from teachcam.dataset.editing.bulk import for_each
from teachcam.dataset.editing.document import Document, after_accepting
from teachcam.dataset.editing.entry import Entry, State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.likeness import series_key
from teachcam.dataset.notes import UNTIL_CONFIRMED, Note
from teachcam.errors import UserError
from teachcam.labelling.collect import is_unchecked_background
from teachcam.pictures import upright_size
from teachcam.system.progress import ShowProgress

NEAR_EDGE = 0.05  # of the picture; from there an object can leave before the take's next frame


class Standing(enum.Enum):
    WHOLE = enum.auto()
    BACKGROUND = enum.auto()
    DOUBTFUL = enum.auto()
    WRONG = enum.auto()


class TakeCheck:
    """A check that is under way. Edits and marks are saved at once, and `accept_take` makes the other frames whole."""

    def __init__(self, frames: list[Entry], fewest: int = 0) -> None:
        """It can be accepted once `fewest` frames with an object are whole."""
        self.frames, self.fewest = frames, fewest
        self._background = [take for take in takes_among(frames) if _is_background(take)]
        self.note_carried()

    def refresh(self) -> None:
        """After any change to the frames or their labels."""
        self.wrong = set(filter(_is_marked_wrong, self.frames))
        self.doubts = doubts(self.frames)

    def note_edit(self, workspace: Workspace) -> None:
        """An object that shows in one frame of a background take may show in all."""
        for take in [take for take in self._background if any(entry.boxes for entry in take)]:
            with workspace.editing():
                self._mark(entry for entry in workspace.present(take) if not entry.boxes)
            self._background.remove(take)
        self.refresh()

    def note_carried(self) -> None:
        self._carried = {
            entry: boxes_by_class(entry).total() + (0 if _is_marked_wrong(entry) else entry.note.boxes_missing)
            for entry in self.frames
        }
        self._before_marks: dict[Entry, Note] = {}
        self.refresh()

    def toggle_wrong(self, workspace: Workspace, entries: Iterable[Entry]) -> None:
        """Frames that were sent as wrong are left out already, and stay so until they are confirmed."""
        chosen = [entry for entry in entries if not entry.note.sent_as_wrong]
        with workspace.editing():
            if self.wrong.issuperset(chosen):
                self._unmark(filter(_is_marked_wrong, chosen))
            else:
                self._mark(chosen)
        self.refresh()

    def _mark(self, entries: Iterable[Entry]) -> None:
        for entry in itertools.filterfalse(_is_marked_wrong, entries):
            self._before_marks[entry] = entry.note
            Document(entry).doubt()

    def _unmark(self, entries: Iterable[Entry]) -> None:
        """The mark hides whether a box was missing. Where that is no longer known, the frame stays flagged."""
        for entry in entries:
            before = self._before_marks.pop(entry, None)
            is_unchanged = before and before._replace(boxes_missing=UNTIL_CONFIRMED) == entry.note
            entry.note = entry.note._replace(boxes_missing=before.boxes_missing if before and is_unchanged else 1)

    def standing(self, entry: Entry) -> Standing:
        if entry in self.wrong:
            return Standing.WRONG
        if entry in self.doubts:
            return Standing.DOUBTFUL
        return Standing.WHOLE if boxes_by_class(entry) else Standing.BACKGROUND

    @property
    def counts(self) -> Counter[Standing]:
        return Counter(map(self.standing, self.frames))

    @property
    def takes_to_carry(self) -> list[list[Entry]]:
        return [take for take in takes_among(self.frames) if any(entry.boxes for entry in take)]

    @property
    def must_carry(self) -> bool:
        """The frames around a newly boxed object lack it, and do not know that yet."""
        return any(boxes_by_class(entry).total() > self._carried[entry] for entry in self.frames)

    @property
    def can_accept(self) -> bool:
        return not self.must_carry and self.counts[Standing.WHOLE] >= self.fewest


def _is_marked_wrong(entry: Entry) -> bool:
    return entry.note.boxes_missing >= UNTIL_CONFIRMED and not entry.note.sent_as_wrong


def _is_background(take: list[Entry]) -> bool:
    """Some of its frames may have been marked as wrong."""
    return not any(map(boxes_by_class, take)) and any(
        entry.state is State.EMPTY or is_unchecked_background(entry) for entry in take
    )


def frames_to_check(takes: list[list[Entry]], current: list[Entry]) -> list[Entry]:
    """The current take, unless only another has suggestions. Single photos are played as one take.

    Background that has not been checked comes after it.
    """
    with_suggestions = (take for take in (current, *takes) if any(entry.suggestions for entry in take))
    chosen = next(with_suggestions, current)
    frames = chosen if len(chosen) != 1 else [take[0] for take in takes if len(take) == 1]
    background = (entry for take in takes if any(map(is_unchecked_background, take)) for entry in take)
    return list(dict.fromkeys([*frames, *background]))


def doubts(frames: Sequence[Entry]) -> dict[Entry, str]:
    """The frames that would not be whole with their suggestions, and why."""
    found: dict[Entry, str] = {}
    background: set[Entry] = set()
    for take in takes_among(frames):
        if _is_background(take):
            background.update(filter(is_unchecked_background, take))
        for order in (take, take[::-1]):
            found |= dict.fromkeys(_short_of_an_object(order), "A nearby frame has an object that has no box here.")
    for entry in frames:
        if entry.fault:
            found[entry] = "It cannot be read."
        elif after_accepting(entry.note, entry.suggestions).boxes_missing:
            found[entry] = "An object may be visible here with no box."
        elif entry.state is State.UNLABELLED and entry not in background:
            found[entry] = "It has no box."
    return found


def takes_among(frames: Iterable[Entry]) -> list[list[Entry]]:
    return [list(take) for _, take in itertools.groupby(frames, lambda entry: series_key(entry.picture))]


def boxes_by_class(entry: Entry) -> Counter[str]:
    """With the suggested ones."""
    return Counter(box.label for box in (*(entry.boxes or []), *entry.suggestions))


def _short_of_an_object(frames: Sequence[Entry]) -> Iterator[Entry]:
    """An object does not just vanish. It was never carried, or is hidden, or its box has merged with a twin's."""
    expected: Counter[str] = Counter()
    for before, entry in itertools.pairwise(frames):
        had, has = boxes_by_class(before), boxes_by_class(entry)
        if entry.boxes is not None and not entry.suggestions:
            expected = Counter()
            continue
        expected |= Counter({name: had[name] for name in had - has if not _may_have_left(name, before, entry)})
        expected = Counter({name: expected[name] for name in expected - has})
        if expected:
            yield entry


def _may_have_left(name: str, before: Entry, after: Entry) -> bool:
    """By an edge. A label's object is not given that credit, as it may never have been carried."""
    if any(box.label == name for box in before.boxes or []):
        return False
    earlier, later = (Boxes.of(box for box in entry.suggestions if box.label == name).xyxy for entry in (before, after))
    gone = pairwise_iou(earlier, later).max(axis=1, initial=0).argsort()[: len(earlier) - len(later)]
    try:
        fractions = earlier[gone] / (upright_size(before.picture) * 2)
    except UserError:
        return False
    return bool((abs(fractions - 0.5) > 0.5 - NEAR_EDGE).any(axis=1).all())


def accept_take(
    workspace: Workspace,
    frames: list[Entry],
    on_changed: Callable[[Document], object],
    progress: ShowProgress,
) -> list[str]:
    """Accepts the suggestions, and the background. Frames that are wrong or in doubt stay as they are."""

    def accept(entry: Entry) -> None:
        document = Document(entry)
        if is_unchecked_background(entry):
            document.confirm()
        else:
            document.decide(entry.suggestions, [])
        workspace.add_classes(box.label for box in document.boxes)
        on_changed(document)

    with workspace.editing_many():
        frames = workspace.present(frames)
        left_out = doubts(frames)
        unchecked = (entry for entry in frames if entry.suggestions or is_unchecked_background(entry))
        return for_each([entry for entry in unchecked if entry not in left_out], accept, progress)
