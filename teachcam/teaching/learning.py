"""Teaching a model in seconds, with no training: from labelled pictures, or from one correction.

Each function gives a new model, in which the other objects are found as before.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from teachcam import Boxes, Detector
from teachcam.boxes import Box, intersections, pairwise_iou
from teachcam.errors import UserError
from teachcam.inference import heads
from teachcam.inference.crops import View, crop_of, varied_views
from teachcam.inference.fitting import fitted, workers
from teachcam.inference.judging import VETO_LIKENESS, cosines
from teachcam.inference.objects import Crop, Examples, KnownObject, Model
from teachcam.inference.shipped import second_look
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.scoring.metrics import mistakes
from teachcam.synthesis import drawn
from teachcam.synthesis.direction import directed_classes
from teachcam.synthesis.outlines import crop_edges, rough_outline
from teachcam.synthesis.pasted_views import CutOuts
from teachcam.synthesis.sprites import masked, paste, posed, trimmed
from teachcam.synthesis.views import Labelled, any_of, log_uniform
from teachcam.teaching.examples import spread

SMALLEST_SIDE = 10  # pixels along a box's longer side, as the finder sees it
CROPS_A_LESSON, MOST_CROPS, MOST_VETOES = 10, 40, 100
# Made-up views only make up for a lack of real ones. Beside a dozen of those, they cost a few points of what is found.
MOST_VARIED, ENOUGH_BOXES = 24, 12
PASTED_VIEWS, PASTED_SIDE, PASTED_SIZES = 4, 256, (50, 170)  # views for each object
CONFUSED_SHARE = 0.05
SAME_SIGHT = 0.96  # the cosine between descriptions of one thing, seen from one side


def learn(model: Model, pictures: Sequence[Labelled]) -> Model:
    """Each picture has a box on every one of its `names` that it shows, so one with no box says what they are not."""
    pictures = [
        (picture, _spelled_as_in(model, boxes[is_large_enough(boxes, max(picture.shape))]))
        for picture, boxes in pictures
    ]
    names = dict.fromkeys(name for _, boxes in pictures for name in boxes.names)
    rng, objects, crops = np.random.default_rng(0), [], {}
    for name in names:
        known, new = model.named(name) if name in model.names else KnownObject(name), crops_of(name, pictures)
        assert known
        if not (new or known.heads):
            raise UserError(f'"{name}" has no box of {SMALLEST_SIDE} pixels or more at an input of {INPUT_SIZE}.')
        crops[name], misses = new, True
        if known.trained_head:
            known, misses = _tried_on(model.only([name]), pictures)
        if misses and not known.general_head:
            crops[name] = [*new, *known.own_crops]
        model = model.with_object(known := with_crops(known, new))
        if misses or known.general_head:
            objects.append(known)
    views = [View(picture, boxes, INPUT_SIZE) for picture, boxes in pictures]
    return _refit(model, objects, views, {known.name: crops[known.name] for known in objects}, rng)


def learn_missed(model: Model, picture: np.ndarray, xyxy: np.ndarray, name: str) -> Model:
    """This box shows the object, which may be a new one. Nothing is said of the rest of the picture."""
    boxes = Boxes.of([Box(name, tuple(xyxy))]).clipped(*picture.shape[1::-1])
    if not is_large_enough(boxes, max(picture.shape)).all():
        raise UserError("That is too small to learn. Hold it closer to the camera.")
    known, crop = model.named(name) or KnownObject(name), crop_of(picture, boxes.xyxy)
    description = second_look()(picture, boxes.xyxy)
    is_revoked = cosines(known.vetoes, description[0]) > VETO_LIKENESS  # the later word counts
    wrong = [crop for crop in known.crops if not crop.is_object]
    revoked = [crop for crop, is_gone in zip(wrong, is_revoked, strict=True) if is_gone]
    crops = [crop] if known.general_head else [crop, *known.own_crops]
    known = replace(known, crops=tuple(c for c in known.crops if c not in revoked), vetoes=known.vetoes[~is_revoked])
    known = replace(known, descriptions=known.descriptions.joined(Examples(description, description[:0])))
    model = model.with_object(known := with_crops(known, [crop]))
    return _refit(model, [known], [], {known.name: crops}, np.random.default_rng(0))


def learn_mistake(model: Model, picture: np.ndarray, xyxy: np.ndarray, name: str) -> Model:
    """This box, which the model gave that name, does not show the object."""
    known = model.named(name)
    if known is None:
        raise UserError(f'The model knows no "{name}".')
    known = _with_vetoes(known, picture, np.array([xyxy], np.float32))
    right, wrong = known.descriptions
    if (is_unlike := cosines(right, known.vetoes[-1]) < SAME_SIGHT).any():  # the later word counts
        known = replace(known, descriptions=Examples(right[is_unlike], wrong))
    if known.general_head:  # so that it also leaves the like of this alone, from other sides
        crop = known.crops[-1]
        views = [v._replace(boxes=v.boxes[:0]) for v in varied_views(known, [crop], 8, np.random.default_rng(0))]
        (known,) = fitted([known], model.objects, views)
    return model.with_object(known)


def is_large_enough(boxes: Boxes, picture_side: int) -> np.ndarray:
    scale = INPUT_SIZE / picture_side
    return (boxes.sizes.max(axis=1) * scale >= SMALLEST_SIDE) & (boxes.sizes.min(axis=1) >= 2)


def _spelled_as_in(model: Model, boxes: Boxes) -> Boxes:
    """Two classes of one dataset stay apart, however alike their names."""
    names = [known.name if (known := model.named(name)) else name for name in boxes.names]
    return replace(
        boxes, names=tuple(new if names.count(new) == 1 else old for new, old in zip(names, boxes.names, strict=True))
    )


def crops_of(name: str, pictures: Sequence[Labelled]) -> list[Crop]:
    own = [
        (picture, boxes.xyxy[(np.array(boxes.labels, object) == name) & is_large_enough(boxes, max(picture.shape))])
        for picture, boxes in pictures
    ]
    each = [(picture, np.roll(xyxy, -row, axis=0)) for picture, xyxy in own for row in range(len(xyxy))]
    return [crop_of(*place) for place in spread(each, CROPS_A_LESSON)]


def with_crops(known: KnownObject, new: Sequence[Crop]) -> KnownObject:
    kept = spread(known.own_crops, MOST_CROPS - len(new))
    return replace(known, crops=(*kept, *new, *(crop for crop in known.crops if not crop.is_object)))


def _with_vetoes(known: KnownObject, picture: np.ndarray, xyxy: np.ndarray) -> KnownObject:
    """Each veto has its crop, in the same order."""
    wrong = [crop for crop in known.crops if not crop.is_object] + [crop_of(picture, box[None], False) for box in xyxy]
    vetoes = np.concatenate([known.vetoes, second_look()(picture, xyxy)])
    return replace(known, crops=(*known.own_crops, *wrong[-MOST_VETOES:]), vetoes=vetoes[-MOST_VETOES:])


def _tried_on(alone: Model, pictures: Sequence[Labelled]) -> tuple[KnownObject, bool]:
    """A trained finder cannot change in seconds. Its false boxes are vetoed, and this says whether it missed any."""
    detector, (known,), misses = Detector(alone), alone.objects, False
    for picture, boxes in pictures:
        if known.name in boxes.names:
            truth = Boxes.of((box for box in boxes if box.label == known.name), alone.names)
            missed, false = mistakes(truth, detector(picture))
            is_apart = pairwise_iou(false.xyxy, truth.xyxy).max(axis=1, initial=0) < 0.05
            known, misses = _with_vetoes(known, picture, false.xyxy[is_apart][:2]), misses or len(missed) > 0
    return known, misses


def _refit(
    model: Model,
    objects: Sequence[KnownObject],
    views: list[View],
    crops: dict[str, list[Crop]],
    rng: np.random.Generator,
) -> Model:
    if not objects:
        return model
    sprites = _sprites({name: spread(its, PASTED_VIEWS) for name, its in crops.items()})
    directed = directed_classes(
        {name: sprites.get(name) or [*map(_whole_box, its)] for name, its in crops.items() if its}
    )
    objects = [replace(known, may_turn=known.may_turn and known.name not in directed) for known in objects]
    for known in objects:
        lack = max(1 - sum(view.boxes.labels.count(known.name) for view in views) / ENOUGH_BOXES, 0)
        views += varied_views(known, crops[known.name], round(lack * MOST_VARIED), rng)
    views += _pasted_views(sprites, {known.name for known in objects if known.may_turn}, rng)

    others = [known for known in model.objects if known.name not in crops]
    objects = fitted(objects, others, views)
    if confused := [other for other in others if any(_is_mistaken_for(known, other) for known in objects)]:
        objects += fitted(confused, [*objects, *(other for other in others if other not in confused)])
    for known in objects:
        model = model.with_object(known)
    return model


def _is_mistaken_for(known: KnownObject, other: KnownObject) -> bool:
    if (head := other.general_head) is None:
        return False
    first = np.median(known.features.right @ head.ranking[:-2]) + head.ranking[-1]
    margins = head.finder_share * first + heads.answers(head.look, known.descriptions.right)
    return bool((margins > 0).mean() > CONFUSED_SHARE)


def cut_outs(model: Model, pictures: Sequence[Labelled]) -> CutOuts:
    """Of the objects in these pictures, to try the model on."""
    names = pictures[0][1].names
    upright = {name for name in names if (known := model.named(name)) and not known.may_turn}
    return CutOuts(names, _sprites({name: crops_of(name, pictures)[:4] for name in names}), upright)


def _sprites(crops: dict[str, list[Crop]]) -> dict[str, list[np.ndarray]]:
    with workers() as each:
        cut = {name: each(_cut_out, its) for name, its in crops.items()}
        return {name: sound for name, its in cut.items() if (sound := [sprite for sprite in its if sprite is not None])}


def _cut_out(crop: Crop) -> np.ndarray | None:
    """The segmenter's outlines took several times as long, and taught no better."""
    outline = rough_outline(crop.picture(), crop.xyxy[0])
    return None if outline is None else trimmed(masked(_whole_box(crop)[..., :3].copy(), outline))


def _whole_box(crop: Crop) -> np.ndarray:
    left, top, right, bottom = crop_edges(picture := crop.picture(), crop.xyxy[0])
    inside = picture[top : max(bottom, top + 1), left : max(right, left + 1)]
    return np.dstack([inside, np.full(inside.shape[:2], 255, np.uint8)])


def _pasted_views(sprites: dict[str, list[np.ndarray]], turning: set[str], rng: np.random.Generator) -> Iterator[View]:
    """At any angle, and often touching. They keep their light, as a `Collage`'s faults made heads worse."""
    names = tuple(sprites)
    for first in PASTED_VIEWS * names:
        picture = (drawn.surface if rng.random() < 0.6 else drawn.clutter)(PASTED_SIDE, rng)
        size, boxes = log_uniform(rng, *PASTED_SIZES), list[Box]()
        for name in (first, any_of(names, rng)):
            degrees = rng.uniform(0, 360) if name in turning else rng.uniform(-15, 15)
            sprite = posed(any_of(sprites[name], rng), size, degrees, 0.3, rng)
            extent = np.array(sprite.shape[1::-1])
            corners = rng.integers(np.maximum(PASTED_SIDE - extent, 1), size=(8, 2))
            covered = intersections(np.hstack([corners, corners + extent]), Boxes.of(boxes).xyxy).sum(axis=1)
            if len(free := corners[covered < 0.2 * extent.prod()]):
                boxes.append(Box(name, paste(picture, sprite, *free[0].tolist())))
        yield View(picture, Boxes.of(boxes, names), PASTED_SIDE)
