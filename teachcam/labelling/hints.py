"""What a dataset still lacks, in a few words each."""

from collections import Counter

import numpy as np

from teachcam.boxes import Boxes
from teachcam.labelling.workspace import State, Workspace

ENOUGH_PICTURES = 80
ENOUGH_TAKES = 3
ENOUGH_NEGATIVES = 0.08
ENOUGH_SIZE_RANGE = 2.0


def count_states(workspace: Workspace) -> Counter[State]:
    return Counter(entry.state for entry in workspace.entries)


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
    """What becomes of the suggestions that are still open, if training starts now."""
    waiting = [entry for entry in workspace.entries if entry.state is State.SUGGESTED]
    partly = sum(entry.boxes is not None for entry in waiting)
    notes = {
        "pictures have only suggestions, and are not trained on until those are accepted.": len(waiting) - partly,
        "labelled pictures also have suggestions, which train as background. Accept or delete them first.": partly,
    }
    return [f"{count} {note}" for note, count in notes.items() if count]
