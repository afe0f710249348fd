"""Which frames of a take may be accepted as whole."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set

from teachcam.boxes import Boxes, pairwise_iou
from teachcam.dataset.editing.bulk import for_each
from teachcam.dataset.editing.document import Document, after_accepting
from teachcam.dataset.editing.entry import Entry, State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.likeness import series_key
from teachcam.errors import UserError
from teachcam.pictures import upright_size
from teachcam.system.progress import ShowProgress

NEAR_EDGE = 0.05  # of the picture; from there an object can leave before the take's next frame


def doubts(frames: Sequence[Entry]) -> dict[Entry, str]:
    """The frames that would not be whole with their suggestions, and why."""
    found: dict[Entry, str] = {}
    for take in takes_among(frames):
        for order in (take, take[::-1]):
            found |= dict.fromkeys(_short_of_an_object(order), "A nearby frame has an object that has no box here.")
    for entry in frames:
        if entry.fault:
            found[entry] = "It cannot be read."
        elif after_accepting(entry.note, entry.suggestions).boxes_missing:
            found[entry] = "An object may be visible here with no box."
        elif entry.state is State.UNLABELLED:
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
    wrong: Set[Entry],
    on_changed: Callable[[Document], object],
    progress: ShowProgress,
) -> list[str]:
    """Frames in doubt stay as they are. Wrong ones are marked first, so that stopping half way trains on none."""

    def settle(entry: Entry) -> None:
        document = Document(entry)
        if entry in wrong:
            document.doubt()
        else:
            document.decide(entry.suggestions, [])
        workspace.add_classes(box.label for box in document.boxes)
        on_changed(document)

    with workspace.editing():
        left_out = wrong | doubts(frames).keys()
        whole = [entry for entry in frames if entry.suggestions and entry not in left_out]
        return for_each([entry for entry in frames if entry in wrong] + whole, settle, progress)
