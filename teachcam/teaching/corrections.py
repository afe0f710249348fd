"""Correcting the user's objects on one picture."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from teachcam import Boxes, Detector
from teachcam.boxes import Box, overlaps
from teachcam.dataset.editing.document import Document
from teachcam.inference.objects import Model
from teachcam.labelling.collect import add_frame
from teachcam.runs.results import Standing
from teachcam.teaching.collection import Change, Collection, Taught, card_named, object_name
from teachcam.teaching.examples import spread
from teachcam.teaching.learning import learn_missed, learn_mistake
from teachcam.teaching.lesson import dataset_for
from teachcam.teaching.refining import KEPT_BACK, Trial, listed, spelled

SAME_THING_IOU = 0.4
MOST_TRIED = 9  # crops: enough to tell a failure from noise, and quick


def correct(model: Model, picture: np.ndarray, box: Box, name: str) -> Taught:
    """`box` has the label that the model gave it, and `name` is the right one. Either may be empty.

    What it says of the outcome, it has tried on that picture.
    """
    before, xyxy, name = model, np.array(box.xyxy), name and object_name(name)
    wrong = "" if (known := model.named(name)) and known.name == box.label else box.label
    if wrong:
        model = learn_mistake(model, picture, xyxy, wrong)
    if name:
        model = learn_missed(model, picture, xyxy, name)
    names = spelled(model, filter(None, (name, wrong)))
    taught = Taught(model, "A correction", "", names, is_miss=bool(name))
    if harmed := [each for each in names if _has_got_worse(each, before, model)]:
        news = f"That made it worse at {listed(harmed)} as you showed it before. {KEPT_BACK}"
        return replace(taught, news=news, is_held_back=True)
    there = {each.label for each in Detector(model.only(names))(picture) if overlaps(each, [box], SAME_THING_IOU)}
    is_missed = bool(name) and names[0] not in there
    if is_missed:
        news = f'It has learned that, but still misses "{names[0]}" there. A take in this place would help.'
    elif wrong in there:
        news = f'It has learned that, but still takes it for "{wrong}". A take with both in view would help.'
    else:
        news = f'It now finds "{names[0]}" there.' if name else f'It no longer takes that for "{wrong}".'
    return replace(taught, news=news, needs_take=is_missed or wrong in there)


def _has_got_worse(name: str, before: Model, now: Model) -> bool:
    """On the crops that it kept of itself."""
    crops = spread(known.own_crops, MOST_TRIED) if (known := before.named(name)) else []
    frames = [(crop.picture(), Boxes.of(Box(name, tuple(xyxy)) for xyxy in crop.xyxy)) for crop in crops]
    return Trial(now, [name], frames).against(Trial(before, [name], frames)) is Standing.WORSE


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
