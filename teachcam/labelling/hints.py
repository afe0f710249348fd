"""What a dataset still lacks, in a few words each."""

from collections import Counter

import numpy as np

from teachcam.boxes import Boxes
from teachcam.dataset.editing.entry import Entry, State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling.checking import boxes_by_class
from teachcam.labelling.collect import is_unchecked_background

ENOUGH_PICTURES = 80
ENOUGH_TAKES = 3
ENOUGH_NEGATIVES = 0.08
ENOUGH_SIZE_RANGE = 2.0
MOST_NAMED = 6  # classes in one hint


def count_states(workspace: Workspace) -> Counter[State]:
    return Counter(entry.state for entry in workspace.entries)


def is_background(entry: Entry) -> bool:
    """Checked or not."""
    return entry.state is State.EMPTY or is_unchecked_background(entry)


def states_in_words(entries: list[Entry]) -> str:
    states, wrong = Counter(entry.state for entry in entries), sum(entry.note.sent_as_wrong for entry in entries)
    words = ", ".join(f"{states[state]} {state.value}" for state in State if states[state])
    return f"{words}; {wrong} sent as wrong" if wrong else words


def what_is_left(entry: Entry) -> str:
    """Before this picture is trained on, where that is not plain to see."""
    if entry.note.sent_as_wrong:
        return "Sent as wrong. Box every object, delete the false boxes, and press Space."
    if is_unchecked_background(entry):
        return "Filmed as background, and not yet checked. G plays it, and Space says that this frame shows no object."
    if entry.state is State.PARTLY_LABELLED:
        return "Partly labelled, so not trained on. Once every object has a box, press Space."
    return ""


def hints(workspace: Workspace) -> list[str]:
    background = sum(map(is_background, workspace.entries))
    with_object = len(workspace.entries) - background
    if not with_object:
        return ["Hold up your object and record a take of about 20 seconds. Turn it slowly, and move it about."]
    sides = Boxes.of(box for entry in workspace.entries for box in entry.boxes or []).sizes.max(axis=1)
    lacking = _unchecked_background_note(workspace)
    if few := _classes_with_few_places(workspace):
        lacking.append(f"Places: {', '.join(few[:MOST_NAMED])}. Change the background or the light for each take.")
    if with_object < ENOUGH_PICTURES:
        lacking.append(f"Pictures: {with_object} of about {ENOUGH_PICTURES}. Show every side of the object.")
    if len(sides) >= 10 and np.percentile(sides, 95) < ENOUGH_SIZE_RANGE * np.percentile(sides, 5):
        lacking.append("Distances: the boxes are all of a size. Film it from nearer and from farther.")
    if background < ENOUGH_NEGATIVES * with_object:
        lacking.append("Negatives: put the object away and record the background, with your hands and face in it.")
    return lacking


def _classes_with_few_places(workspace: Workspace) -> list[str]:
    """A take that has no box yet counts only where it can show but one class."""
    names = workspace.classes or ["the object"]
    takes, pictures = Counter[str](), Counter[str]()
    for take in workspace.takes():
        shown = Counter(name for entry in take for name in boxes_by_class(entry))
        if len(names) == 1:
            shown = Counter(names[0] for entry in take if not is_background(entry))
        takes.update(shown.keys())
        pictures.update(shown)
    few = [name for name in names if takes[name] < ENOUGH_TAKES and pictures[name] < 3 * ENOUGH_PICTURES]
    return [f"{name} is in {takes[name]} of {ENOUGH_TAKES} takes" for name in sorted(few, key=takes.__getitem__)]


def suggestion_notes(workspace: Workspace) -> list[str]:
    """The dataset's own findings count these as unlabelled, and would not say that they are a key press away."""
    count = count_states(workspace)[State.SUGGESTED]
    note = f"{count} pictures have only suggestions, and are not trained on until those are accepted."
    return ([note] if count else []) + _unchecked_background_note(workspace)


def _unchecked_background_note(workspace: Workspace) -> list[str]:
    count = sum(map(is_unchecked_background, workspace.entries))
    note = f"{count} background frames are not trained on until you have checked them: press G on the Label page."
    return [note] if count else []
