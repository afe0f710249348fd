"""From clicks on a picture to the object that they mean."""

import numpy as np

from teachcam.boxes import areas, pairwise_iou
from teachcam.labelling.sam.network import BOTTOM_RIGHT, INSIDE, OUTSIDE, SEVERAL, SINGLE, TOP_LEFT, Sam, View
from teachcam.labelling.sam.outlines import Shape, close_window, shapes_of

CRISP = 0.75  # the share of a mask that stays when its threshold moves from a logit of -1 to 1
MAX_SHARE = 0.85  # of the picture; a box beyond that is the scene


def pick(sam: Sam, view: View, points: np.ndarray, on_object: list[bool]) -> Shape | None:
    if not any(on_object):
        return None
    readings = sam.prompt(view, points[on_object.index(True)], [INSIDE], SEVERAL)
    shapes = shapes_of(readings, view)
    side = readings.logits.shape[-1]
    cells = (points / view.window[2:] * side).astype(int).clip(0, side - 1)
    obeyed = ((readings.logits[:, cells[:, 1], cells[:, 0]] > 0) == on_object).sum(axis=1)
    best = max(range(len(shapes)), key=lambda i: (obeyed[i], _wholeness(shapes[i], readings.logits[i], view)))
    if obeyed[best] == len(points):
        return shapes[best]
    corrected = sam.prompt(view, points, _meanings(on_object), SINGLE, earlier=readings.logits[best])
    return shapes_of(corrected, view)[0]


def sharpened(sam: Sam, picture: np.ndarray, rough: Shape, points: np.ndarray, on_object: list[bool]) -> Shape:
    """From a closer look, which finds the thin parts and the holes."""
    view = sam.look(picture, close_window(picture, rough.xyxy))
    near = ((points >= view.window[:2]) & (points <= view.window[2:])).all(axis=1)
    meanings = [TOP_LEFT, BOTTOM_RIGHT, *np.compress(near, _meanings(on_object)).tolist()]
    masks = sam.prompt(view, np.vstack([rough.xyxy.reshape(2, 2), points[near]]), meanings, SINGLE)
    closer = shapes_of(masks, view)[0]
    return closer if closer and pairwise_iou(closer.xyxy[None], rough.xyxy[None]) > 0.6 else rough


def _meanings(on_object: list[bool]) -> list[int]:
    return [INSIDE if is_on else OUTSIDE for is_on in on_object]


def _wholeness(shape: Shape | None, logits: np.ndarray, view: View) -> float:
    """The largest crisp reading ranks first, and the model's own ranking comes after.

    One click may mean a sticker, a face or the cube, and the model prefers the sticker. But the cube's mask is as
    crisp, and one that also takes in the hand is not.
    """
    if shape is None or (share := (areas(shape.xyxy[None]) / areas(view.window[None])).item()) > MAX_SHARE:
        return -1
    return 1 + share if (logits > 1).sum() >= CRISP * (logits > -1).sum() else shape.quality
