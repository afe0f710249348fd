"""Reading a step's false alarms off the outputs that it has already computed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from ultralytics.utils.tal import make_anchors

from teachcam.boxes import intersections
from teachcam.synthesis.views import Labelled

ALARM_SCORE = 0.2
CANDIDATES = 48
CLEARANCE = 0.2  # of a box's size. A patch of the object itself must not become a decoy.


def worst_false_alarms(
    views: list[Labelled], outputs: dict[str, Any], criterion: Any
) -> Iterator[tuple[Labelled, np.ndarray]]:
    """For each view that has any, its surest box that is clear of all its objects."""
    with torch.no_grad():
        scores, places = outputs["scores"].amax(dim=1).sigmoid().topk(CANDIDATES)
        anchors, strides = make_anchors(outputs["feats"], criterion.stride)
        distances = outputs["boxes"].transpose(1, 2)[torch.arange(len(views))[:, None], places]
        boxes = criterion.bbox_decode(anchors[places], distances.contiguous()) * strides[places]
    for view, its_scores, its_boxes in zip(views, scores.cpu().numpy(), boxes.cpu().numpy(), strict=True):
        found = its_boxes[its_scores > ALARM_SCORE]
        margins = CLEARANCE * (found[:, 2:] - found[:, :2])
        is_clear = ~intersections(found + np.hstack([-margins, margins]), view[1].xyxy).any(axis=1)
        if is_clear.any():
            yield view, found[is_clear.argmax()]
