"""Suggesting boxes on photos that are no take, from the segmenter's memory of a few labelled ones."""

from collections.abc import Sequence

import numpy as np

from teachcam.boxes import Box, overlaps
from teachcam.labelling.carrying.search_windows import window_around
from teachcam.labelling.footage import WHOLE, Carried, Still
from teachcam.labelling.segmenter import Answer, Bar, Segmenter, keep_outline
from teachcam.system.progress import ShowProgress

EXAMPLES = 4  # of each class
TO_SUGGEST = Bar(quality=0.8, presence=5, likeness=0.9)
LEAD = 0.03  # in likeness, over any other class that is found in the same place


def suggest_from_examples(segmenter: Segmenter, photos: Sequence[Still], progress: ShowProgress) -> list[Carried]:
    """A result for each photo. An unlabelled one gets at most one box of each class."""
    examples: dict[str, list[tuple[Still, Box]]] = {}
    for photo in photos:
        for box in photo.labels or []:
            examples.setdefault(box.label, []).append((photo, box))
    for name, known in progress(examples.items(), len(examples), "Studying the labelled photos"):
        for count, index in enumerate(np.linspace(0, len(known) - 1, min(len(known), EXAMPLES)).round().astype(int)):
            photo, box = known[index]
            edges = photo.fractions_of(box)
            segmenter.remember(name, photo, window_around(edges, photo), edges, is_first=count == 0)

    usual = min((len(photo.labels) for photo in photos if photo.labels), default=0)
    results = []
    for photo in progress(photos, len(photos), "Searching the other photos"):
        boxes = _search(segmenter, photo, list(examples)) if photo.labels is None else []
        results.append(Carried(boxes, max(0, usual - len(boxes)) if boxes else 0))
    return results


def _search(segmenter: Segmenter, photo: Still, names: list[str]) -> list[Box]:
    """A glance at the whole photo proposes a place for each class, and a close look decides."""
    sightings: list[tuple[Box, Answer]] = []
    for name in names:
        if glimpse := segmenter.find(name, photo, WHOLE).box:
            answer = segmenter.find(name, photo, window_around(np.array(glimpse), photo))
            if answer.box:
                sightings.append((photo.box_at(answer.box, name), answer))
    boxes = []
    for box, answer in sightings:
        rivals = [other for other, its in sightings if other is not box and its.likeness > answer.likeness - LEAD]
        if answer.clears(TO_SUGGEST) and not overlaps(box, rivals):
            keep_outline(photo, answer)
            boxes.append(box)
    return boxes
