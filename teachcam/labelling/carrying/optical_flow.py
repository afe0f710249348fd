"""Following one box from frame to frame, between the segmenter's key frames.

Optical flow moves and resizes the box. Flow alone would slide off an object that turns, along with its surface, so the
box is then drawn towards the object's silhouette.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from teachcam.labelling.carrying.silhouette import Silhouette, colour_bins, crop
from teachcam.labelling.footage import Place, Still
from teachcam.pictures import read_shrunk

WORKING_SIDE = 640  # frames are shrunk to this
GRID = 14
MIN_POINTS = 10
MAX_ROUND_TRIP = 1.5  # pixels between a point and where it lands when tracked there and back
LIKE_RECENT, LIKE_FIRST = 0.6, 0.3  # how far the box's colours must match those of recent frames, and of the first
PULL, SIZE_PULL = 0.3, 0.15  # towards the silhouette, in a frame
CLEAR_FILL = 0.3  # an object that fills less of its box with colours of its own has no silhouette to trust
SURE_COLOURS, SAME_PATTERN = 0.65, 0.9


def flow_through(stills: Sequence[Still], box: np.ndarray) -> Iterator[np.ndarray]:
    """The box in each still after the first, until the object is lost. Boxes are in fractions of the frame."""
    pictures = (read_shrunk(still.path, WORKING_SIDE) for still in stills)
    first = next(pictures)
    size = np.tile(first.shape[1::-1], 2)
    follower = Follower(first, box * size)
    for picture in pictures:
        if (edges := follower.step(picture)) is None:
            return
        yield edges / size


def where_colours_match(stills: Sequence[Still], boxes: np.ndarray) -> Iterator[Place]:
    """Each guess after the first box, if it holds the colours that the first does."""
    frames = (colour_bins(read_shrunk(still.path, WORKING_SIDE)) for still in stills)
    views = ((colours, box * np.tile(colours.shape[::-1], 2)) for colours, box in zip(frames, boxes, strict=True))
    first = Silhouette(*next(views))
    for view, box in zip(views, boxes[1:], strict=True):
        yield Place(box if first.likeness(*view)[1] >= SURE_COLOURS else None)


def is_unchanged(box: np.ndarray, *stills: Still) -> bool:
    """Whether two frames show the same thing in this place."""
    pictures = (read_shrunk(still.path, WORKING_SIDE) for still in stills)
    patches = [crop(picture, box * np.tile(picture.shape[1::-1], 2)) for picture in pictures]
    return all(patch.size for patch in patches) and _correlation(*patches) >= SAME_PATTERN


class Follower:
    def __init__(self, picture: np.ndarray, box: np.ndarray) -> None:
        self._box = box.astype(np.float64)
        self._grey, self._colours = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), colour_bins(picture)
        self._silhouette = Silhouette(self._colours, self._box)
        self._first_box = self._box

    def step(self, picture: np.ndarray) -> np.ndarray | None:
        """The box in the next frame, or None once the object is lost."""
        grey, colours = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), colour_bins(picture)
        box = self._moved_box(grey) if grey.shape == self._grey.shape else None
        if box is None:
            return None
        box = self._pulled_to_silhouette(colours, box)
        inside = box.clip(0, np.tile(grey.shape[::-1], 2))
        size = box[2:] - box[:2]
        like_recent, like_first = self._silhouette.likeness(colours, box)
        has_left = (inside[2:] - inside[:2]).prod() < 0.5 * size.prod() or size.min() < 8
        if has_left or like_recent < LIKE_RECENT or like_first < LIKE_FIRST:
            return None
        self._box, self._grey, self._colours = box, grey, colours
        self._silhouette.learn(colours, box)
        return inside

    def _box_on_silhouette(self, colours: np.ndarray, box: np.ndarray) -> np.ndarray | None:
        """The corners that sit on this frame's blob as the drawn box sat on the first."""
        first, blob = self._silhouette.blobs(colours, box)
        if not (first and blob) or min(first.fill, blob.fill) < CLEAR_FILL or blob.fill < 0.6 * first.fill:
            return None
        return blob.centre + (self._first_box.reshape(2, 2) - first.centre) * blob.spread / first.spread

    def _pulled_to_silhouette(self, colours: np.ndarray, box: np.ndarray) -> np.ndarray:
        if (wanted := self._box_on_silhouette(colours, box)) is None:
            return box
        corners = box.reshape(2, 2)
        shift = (wanted - corners).mean(axis=0)
        return (corners + PULL * shift + SIZE_PULL * (wanted - corners - shift)).ravel()

    def _points(self) -> np.ndarray:
        """A grid over the box's middle, less the points that have the background's colours."""
        offsets = np.stack(np.meshgrid(*[np.linspace(-0.45, 0.45, GRID)] * 2), axis=-1).reshape(-1, 2)
        offsets = offsets[np.linalg.norm(offsets, axis=1) <= 0.47]
        points = (self._box[:2] + self._box[2:]) / 2 + offsets * (self._box[2:] - self._box[:2])
        points = points[(points >= 0).all(axis=1) & (points < self._grey.shape[::-1]).all(axis=1)]
        columns, rows = points.astype(int).T
        chances = self._silhouette.chances(self._colours, self._box)[self._colours[rows, columns]]
        return points[chances >= min(0.3, np.median(chances)) if len(points) else []].astype(np.float32)

    def _moved_box(self, grey: np.ndarray) -> np.ndarray | None:
        before = self._points()
        if len(before) < MIN_POINTS:
            return None
        after, found = _flow(self._grey, grey, before)
        back, found_back = _flow(grey, self._grey, after)
        good = found & found_back & (np.linalg.norm(back - before, axis=1) < MAX_ROUND_TRIP)
        if good.sum() < max(MIN_POINTS, 0.15 * len(before)):
            return None
        size = self._box[2:] - self._box[:2]
        tolerance = max(1.5, 0.03 * size.mean())
        motion, agree = cv2.estimateAffinePartial2D(before[good], after[good], ransacReprojThreshold=tolerance)
        if motion is None or agree.sum() < MIN_POINTS or not 0.7 < (scale := np.hypot(*motion[:, 0])) < 1.4:
            return None
        centre = motion @ [*(self._box[:2] + self._box[2:]) / 2, 1]
        return np.concatenate([centre - scale * size / 2, centre + scale * size / 2])


def _correlation(*patches: np.ndarray) -> float:
    first, second = (cv2.resize(patch, (16, 16), interpolation=cv2.INTER_AREA) for patch in patches)
    return cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED).item()


def _flow(source: np.ndarray, target: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(source, target, points, points.copy(), winSize=(15, 15), maxLevel=4)
    return moved, found.ravel().astype(bool)
