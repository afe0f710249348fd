"""What a dataset still lacks, in a few words each."""

from collections import Counter

import numpy as np

from teachcam.boxes import Boxes
from teachcam.labelling.entry import Entry, State
from teachcam.labelling.workspace import Workspace

ENOUGH_PICTURES = 80
ENOUGH_TAKES = 3
ENOUGH_NEGATIVES = 0.08
ENOUGH_SIZE_RANGE = 2.0


def count_states(workspace: Workspace) -> Counter[State]:
    return Counter(entry.state for entry in workspace.entries)


def states_in_words(entries: list[Entry]) -> str:
    states, wrong = Counter(entry.state for entry in entries), sum(entry.note.sent_as_wrong for entry in entries)
    words = ", ".join(f"{states[state]} {state.value}" for state in State if states[state])
    return f"{words}; {wrong} sent as wrong" if wrong else words


def what_is_left(entry: Entry) -> str:
    """Before this picture is trained on, where that is not plain to see."""
    if entry.note.sent_as_wrong:
        return "Sent as wrong. Box every object, delete the false boxes, and press Space."
    if entry.state is State.PARTLY_LABELLED:
        return "Partly labelled, so not trained on. Once every object has a box, press Space."
    return ""


def hints(workspace: Workspace) -> list[str]:
    states = count_states(workspace)
    with_object = len(workspace.entries) - states[State.EMPTY]
    if not with_object:
        return ["Hold up your object and record a take of about 20 seconds. Turn it slowly, and move it about."]
    takes = [take for take in workspace.takes() if any(entry.state is not State.EMPTY for entry in take)]
    sides = Boxes.of(box for entry in workspace.entries for box in entry.boxes or []).sizes.max(axis=1)
    lacking = []
    if len(takes) < ENOUGH_TAKES and with_object < 3 * ENOUGH_PICTURES:
        lacking.append(f"Places: {len(takes)} of {ENOUGH_TAKES} takes. Change the background or the light for each.")
    if with_object < ENOUGH_PICTURES:
        lacking.append(f"Pictures: {with_object} of about {ENOUGH_PICTURES}. Show every side of the object.")
    if len(sides) >= 10 and np.percentile(sides, 95) < ENOUGH_SIZE_RANGE * np.percentile(sides, 5):
        lacking.append("Distances: the boxes are all of a size. Film it from nearer and from farther.")
    if states[State.EMPTY] < ENOUGH_NEGATIVES * with_object:
        lacking.append("Negatives: put the object away and record the background, with your hands and face in it.")
    return lacking


def suggestion_notes(workspace: Workspace) -> list[str]:
    """The dataset's own findings count these as unlabelled, and would not say that they are a key press away."""
    count = count_states(workspace)[State.SUGGESTED]
    return (
        [f"{count} pictures have only suggestions, and are not trained on until those are accepted."] if count else []
    )
