"""Correcting the user's objects on one picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from teachcam import Boxes, Detector
from teachcam.boxes import Box, overlaps
from teachcam.dataset.editing.document import Document
from teachcam.inference.objects import Model
from teachcam.labelling.collect import add_frame
from teachcam.teaching.collection import Change, Collection, Taught, card_named, object_name
from teachcam.teaching.learning import learn_missed, learn_mistake
from teachcam.teaching.lesson import dataset_for
from teachcam.teaching.refining import listed, spelled

SAME_THING_IOU = 0.4


def correct(model: Model, picture: np.ndarray, box: Box, name: str) -> Taught:
    """`box` has the label that the model gave it, and `name` is the right one. Either may be empty.

    What it says of the outcome, it has tried on that picture.
    """
    xyxy, name = np.array(box.xyxy), name and object_name(name)
    wrong = "" if (known := model.named(name)) and known.name == box.label else box.label
    if wrong:
        model = learn_mistake(model, picture, xyxy, wrong)
    if name:
        model = learn_missed(model, picture, xyxy, name)
    names = spelled(model, filter(None, (name, wrong)))
    there = {each.label for each in Detector(model.only(names))(picture) if overlaps(each, [box], SAME_THING_IOU)}
    is_missed = bool(name) and names[0] not in there
    if is_missed:
        news = f'It has learned that, but still misses "{names[0]}" there. A take in this place would help.'
    elif wrong in there:
        news = f'It has learned that, but still takes it for "{wrong}". A take with both in view would help.'
    else:
        news = f'It now finds "{names[0]}" there.' if name else f'It no longer takes that for "{wrong}".'
    return Taught(model, "A correction", news, names, is_miss=bool(name), needs_take=is_missed or wrong in there)


def keep_picture(
    collection: Collection, names: Sequence[str], picture: np.ndarray, found: Boxes, parent: Path
) -> Change:
    """The user says that every box is right, so it is a whole label. An object with no dataset gets one in `parent`."""
    cards, kept = collection.cards(), set[Path]()
    for card in filter(None, (card_named(cards, name) for name in names)):
        if (workspace := dataset_for([card.name], cards, parent)).root not in kept:
            with workspace.editing():
                Document(add_frame(workspace, picture, "corrected", found)).confirm()
            kept.add(workspace.root)
        collection.note([card.name], dataset=str(workspace.root))
    return Change(f"The picture is kept with the takes of {listed(names)}, for longer training.")
