"""Giving a trained finder a second look, fitted on that finder's own boxes."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from teachcam import Detector
from teachcam.boxes import pairwise_iou
from teachcam.inference import heads
from teachcam.inference.decode import logit
from teachcam.inference.fitting import RIGHT_IOU, WRONG_IOU, hardest, workers
from teachcam.inference.objects import Examples, KnownObject, Model
from teachcam.inference.shipped import crop_for_look, second_look
from teachcam.synthesis.views import Labelled

LOWEST_LOOKED_AT = 0.02  # of the finder's scores
FINDER_SHARE = 0.5
WRONG_A_VIEW = 3


def look_examples(finder: Detector, views: Iterable[Labelled], most: int) -> dict[str, Examples]:
    """For each class, up to `most` of its objects, and as many of the boxes that the finder was surest of, wrongly.

    `finder` has no second look, and the views have its classes.
    """
    names, rng = finder.info.names, np.random.default_rng(0)

    def boxes_in(view: Labelled) -> list[tuple[int, bool, float, np.ndarray]]:
        (picture, truth), found = view, finder.timed(view[0], LOWEST_LOOKED_AT)[0]
        ious = pairwise_iou(found.xyxy, truth.xyxy) * (found.class_ids[:, None] == truth.class_ids)
        wrong = found[ious.max(axis=1, initial=0) < WRONG_IOU][:WRONG_A_VIEW]
        rows = [
            (class_id, False, score, box)
            for class_id, score, box in zip(wrong.class_ids, wrong.scores, wrong.xyxy, strict=True)
        ]
        for row in range(min(len(truth), WRONG_A_VIEW)):
            box = next(iter(found.xyxy[ious[:, row] > RIGHT_IOU]), truth.xyxy[row])
            rows.append((truth.class_ids[row], True, 0, box))
        return [(*row[:3], crop_for_look(picture, row[3])) for row in rows]

    with workers() as each:
        rows = [row for its in each(boxes_in, views) for row in its]
    rows = sorted((rows[index] for index in rng.permutation(len(rows))), key=lambda row: -row[2])

    def described(*kind: object) -> np.ndarray:
        return second_look().describe([row[3] for row in rows if row[:2] == kind][:most])

    return {name: Examples(described(number, True), described(number, False)) for number, name in enumerate(names)}


def with_second_look(
    model: Model,
    examples: Mapping[str, Examples],
    sure: float = 1.0,
    lowest: float = LOWEST_LOOKED_AT,
) -> Model:
    """The examples join those that the objects have. Boxes that their finder scores from `lowest` to `sure` get a look.

    Its threshold is yet to be set, by `shifted`.
    """
    objects = [replace(o, descriptions=o.descriptions.joined(examples[o.name])) for o in model.objects]

    def looking(known: KnownObject) -> KnownObject:
        if not ((head := known.trained_head) and len(known.descriptions.right)):
            return known
        look = heads.fit_look(known, [other for other in objects if other is not known])
        gate, unlooked = (logit([lowest, sure]) - logit(model.finders[head.finder].info.threshold)).tolist()
        head = replace(head, look=(1 - FINDER_SHARE) * look, finder_share=FINDER_SHARE, gate=gate)
        known = known.with_head(replace(head, sure=unlooked if sure < 1 else math.inf))
        return replace(known, descriptions=hardest(known.descriptions, look))

    with workers() as each:
        return replace(model, objects=tuple(each(looking, objects)))


def shifted(model: Model, score: float) -> Model:
    """So that a box which has had a look, and got this score, now lies at the model's threshold."""
    shift = float(logit(model.info.threshold) - logit(score))
    for known in model.objects:
        if (head := known.trained_head) and len(head.look):
            look = np.append(head.look[:-1], head.look[-1] + shift).astype(np.float32)
            model = model.with_object(known.with_head(replace(head, look=look)))
    return model
