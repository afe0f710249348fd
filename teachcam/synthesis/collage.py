"""Pasting sprites into a view as if they were there: lit, shadowed, held, partly hidden and clear of each other."""

from typing import NamedTuple

import cv2
import numpy as np

from teachcam.boxes import Box, Boxes, intersections
from teachcam.pictures.letterbox import PADDING_GREY
from teachcam.synthesis.camera_faults import degrade, expose, motion_blur, overexpose
from teachcam.synthesis.fingers import any_fingers
from teachcam.synthesis.sprites import padded, partly_hidden, paste, posed, relit, shadow_of
from teachcam.synthesis.views import Labelled, log_uniform, visible

TILT = 0.4  # radians
ATTEMPTS = 3  # at finding room for a sprite, each smaller than the last
PLACES = 12  # tried in each attempt
CLOSE_UP = 80  # pixels, from which an object is still plain to see with fingers across it
TOO_SMALL_TO_HIDE = 32  # too little would be left, and its label would teach that any speck is the object
GRIP_SPAN = 3  # a grip's side, in sides of what it holds


class Grip(NamedTuple):
    """Two square sprites of hands. What they hold goes between them, in the middle."""

    behind: np.ndarray
    in_front: np.ndarray


class Composite(NamedTuple):
    """A view in which every object is known to be labelled, since all were pasted."""

    picture: np.ndarray
    boxes: Boxes


class Collage:
    def __init__(self, view: Labelled, rng: np.random.Generator) -> None:
        """It draws into the view's picture, clear of the view's boxes."""
        self._picture, self._names, self._rng = view[0], view[1].names, rng
        self._objects = list(view[1])
        self._taken = view[1].xyxy

    def add(
        self,
        sprite: np.ndarray,
        sizes: tuple[float, float],
        degrees: float,
        label: str | None = None,
        track_id: int | None = None,
        grip: Grip | None = None,
    ) -> None:
        """Paste an object, or with no label a decoy, if there is room. Its longer side is between `sizes`."""
        rng, size = self._rng, log_uniform(self._rng, *sizes)
        if size > 2 * TOO_SMALL_TO_HIDE and rng.random() < 0.08:
            sprite = partly_hidden(sprite, rng)
        sprite = posed(sprite, size, degrees, TILT, rng)
        for attempt in range(ATTEMPTS):
            if attempt:
                if (size := 0.65 * size) < sizes[0]:
                    return
                sprite = cv2.resize(sprite, [max(2, round(0.65 * side)) for side in sprite.shape[1::-1]])
            if (box := self._free_place(np.array(sprite.shape[1::-1]))) is not None:
                if grip and self._has_room_around(box, 0.7):
                    self.draw_around(box, grip.behind)
                    self._paste(sprite, box, may_hold=False)
                    self.draw_around(box, grip.in_front)
                else:
                    self._paste(sprite, box, may_hold=True)
                self._taken = np.vstack([self._taken, box])
                if label is not None:
                    self._objects.append(Box(label, tuple(box.tolist()), track_id=track_id))
                return

    def hold(self, box: np.ndarray, spread: float = 1.0) -> None:
        """Draw fingers on the box, or with a wider `spread` around it."""
        extent = (2 * spread * (box[2:] - box[:2])).astype(int)
        left, top = ((box[:2] + box[2:] - extent) / 2).astype(int).tolist()
        are_turning = bool((box[2:] - box[:2]).min() > CLOSE_UP and self._rng.random() < 0.5)
        paste(self._picture, cv2.resize(any_fingers(self._rng, are_turning), extent.tolist()), left, top)

    def draw_around(self, box: np.ndarray, hands: np.ndarray) -> None:
        """`hands` is one of a grip's sprites. Only the part in the view is scaled, as a close-up's is far larger."""
        extent = GRIP_SPAN * (box[2:] - box[:2])
        corner = (box[:2] + box[2:] - extent) / 2
        start, end = np.clip([corner, corner + extent], 0, self._picture.shape[1::-1]).astype(int)
        warp = np.column_stack([np.diag(extent / len(hands)), corner - start])
        paste(self._picture, cv2.warpAffine(hands, warp, (end - start).tolist()), *start.tolist())

    def as_it_is(self) -> Labelled:
        return self._picture, visible(Boxes.of(self._objects, self._names), self._picture.shape[1::-1])

    def through_a_camera(self, harsh: float) -> Labelled:
        """`harsh` is the chance of dim light, blur and noise together."""
        rng, (picture, boxes) = self._rng, self.as_it_is()
        if rng.random() < 0.06:
            picture = overexpose(picture, rng.uniform(1.1, 1.7))
        if rng.random() < 0.25:  # lamplight, or less often a blue cast, that the camera has not balanced
            picture = expose(picture, np.exp(rng.uniform(-0.15, 0.3) * np.array([-1.3, -0.2, 0.5])))
        picture = degrade(picture, rng, harsh)
        if rng.random() < 0.15:  # the letterbox's border, which no camera degrades
            rows = len(picture) - int(rng.integers(6, 16))
            picture[rows:] = PADDING_GREY
            boxes = visible(boxes, (picture.shape[1], rows))
        return picture, boxes

    def _free_place(self, extent: np.ndarray) -> np.ndarray | None:
        room = np.array(self._picture.shape[1::-1])
        overhang = extent * (0.2 if self._rng.random() < 0.3 else 0)  # objects also leave the frame
        low, high = np.sort([-overhang, room - extent + overhang], axis=0)
        corners = self._rng.uniform(low, high, (PLACES, 2)).round()
        boxes = np.hstack([corners, corners + extent])
        smaller = np.minimum(extent.prod(), (self._taken[:, 2:] - self._taken[:, :2]).prod(axis=1))
        is_free = (intersections(boxes, self._taken) <= 0.1 * smaller).all(axis=1)
        return boxes[is_free.argmax()] if is_free.any() else None

    def _has_room_around(self, box: np.ndarray, margin: float) -> bool:
        """For hands, which must not hide an object."""
        return not (intersections(_around(box, margin)[None], Boxes.of(self._objects, self._names).xyxy) > 100).any()

    def _paste(self, sprite: np.ndarray, box: np.ndarray, may_hold: bool) -> None:
        rng, extent = self._rng, box[2:] - box[:2]
        (left, top), size = box[:2].astype(int).tolist(), extent.max()
        may_hold = may_hold and extent.min() > TOO_SMALL_TO_HIDE and self._has_room_around(box, 0.5)
        if may_hold and rng.random() < 0.1:  # a thumb or a palm behind it
            self.hold(box, 1.5)
        if rng.random() < 0.4:
            margin = int(size * rng.uniform(0.02, 0.12)) + 1
            across, down = (rng.normal((0, 0.04), 0.05) * size).astype(int) - margin
            paste(self._picture, shadow_of(sprite, margin, rng.uniform(0.2, 0.7)), left + across, top + down)
        sprite, margin = relit(sprite, rng), 0
        if rng.random() < 0.1:  # it moves, and the room does not
            margin, length = 6, rng.uniform(1, np.clip(size / 8, 1, 10))
            sprite = motion_blur(padded(sprite, margin), length, rng.uniform(0, np.pi))
        paste(self._picture, sprite, left - margin, top - margin)
        if may_hold and rng.random() < 0.25:
            self.hold(box)
        if may_hold and rng.random() < 0.12:  # a cable or a pen across it
            reach = _around(box, 0.5)
            ends = rng.uniform(reach[:2], reach[2:], (2, 2)).astype(int).tolist()
            width = 1 + int(extent.min() * rng.uniform(0, 0.1))
            cv2.line(self._picture, ends[0], ends[1], rng.integers(0, 256, 3).tolist(), width, cv2.LINE_AA)


def _around(box: np.ndarray, margin: float) -> np.ndarray:
    extent = box[2:] - box[:2]
    return box + margin * np.concatenate([-extent, extent])
