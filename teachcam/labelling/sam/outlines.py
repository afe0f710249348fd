"""Outlines: an object's from its box, and those in the network's answers."""

from typing import NamedTuple

import cv2
import numpy as np

from teachcam.labelling.sam.network import ALL, BOTTOM_RIGHT, SEVERAL, TOP_LEFT, Masks, Sam, View
from teachcam.synthesis.outlines import MIN_SIDE, alpha_of, crop_edges, if_sound, without_specks

CONTEXT = 1.5  # the window, as a multiple of the box
MAX_SQUEEZE = 1.5  # of a long box's window
MIN_QUALITY = 0.7
EDGE_SLOPE = 3  # by about this, logits rise from one cell to the next at an outline
STRAY = 0.1  # of the largest piece: a smaller one must not stretch the box


class Shape(NamedTuple):
    xyxy: np.ndarray
    outline: np.ndarray
    quality: float


def outline_in(sam: Sam, picture: np.ndarray, xyxy: np.ndarray) -> np.ndarray | None:
    """An alpha mask the size of the box's crop, or None if no outline is sound."""
    edges = crop_edges(picture, xyxy)
    size = edges[2:] - edges[:2]
    if size.min() < MIN_SIDE:
        return None
    view = sam.look(picture, close_window(picture, edges))
    masks = sam.prompt(view, edges, [TOP_LEFT, BOTTOM_RIGHT], ALL)
    likeliest_first = [0, *(1 + np.argsort(-masks.qualities[SEVERAL]))]
    good = (masks.logits[reading] for reading in likeliest_first if masks.qualities[reading] >= MIN_QUALITY)
    outlines = (if_sound(_alpha(logits, view.window, edges, size)) for logits in good)
    return next((outline for outline in outlines if outline is not None), None)


def close_window(picture: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    size = (xyxy[2:] - xyxy[:2]).clip(MIN_SIDE)
    centre, reach = (xyxy[:2] + xyxy[2:]) / 2, CONTEXT * size.clip(size.max() / MAX_SQUEEZE) / 2
    return crop_edges(picture, np.concatenate([centre - reach, centre + reach]))


def shapes_of(masks: Masks, view: View) -> list[Shape | None]:
    """None for an empty mask."""
    return [_shape(logits, float(quality), view.window) for logits, quality in zip(*masks[:2], strict=True)]


def _shape(logits: np.ndarray, quality: float, window: np.ndarray) -> Shape | None:
    side = 4 * len(logits)
    mask, _ = without_specks(_alpha(logits, window, window, np.array([side, side])), STRAY)
    left, top, width, height = cv2.boundingRect((mask > 127).astype(np.uint8))
    if min(width, height) < 2:
        return None
    corners = np.array([[left, top], [left + width, top + height]]) / side * (window[2:] - window[:2]) + window[:2]
    return Shape(corners.ravel(), mask[top : top + height, left : left + width], quality)


def _alpha(logits: np.ndarray, window: np.ndarray, region: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The outline over `region` of the picture, at `size`."""
    cells = len(logits) / (window[2:] - window[:2])
    step = (region[2:] - region[:2]) / size * cells
    matrix = np.column_stack([np.diag(step), (region[:2] - window[:2]) * cells + step / 2 - 0.5])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(logits, matrix, tuple(size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return alpha_of(fine / (EDGE_SLOPE * min(step.mean(), 0.5)))
