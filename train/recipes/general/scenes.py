"""The base's views: photographs and surfaces, with things pasted on them alone, in rows and in heaps."""

import cv2
import numpy as np

from teachcam.boxes import Boxes, areas, intersections
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.schedule import Schedule
from teachcam.synthesis import decoys, drawn
from teachcam.synthesis.collage import PLACES, Collage
from teachcam.synthesis.pasted_views import LARGE_VIEW
from teachcam.synthesis.views import (
    SMALLEST_VIEW,
    Labelled,
    log_uniform,
    mirror,
    random_focus,
    random_stretch,
    window,
)
from train.recipes.general.material import NAMES, Material

LARGE_SHARE = 0.25  # of the batches
PLAIN_PHOTO_SHARE, SURFACE_SHARE = 0.22, 0.36  # of the views. In the rest, things are pasted on a photograph.
SMALLEST_THING = 28  # pixels at the network's input
MOST_ENLARGED = 2.2  # or blur would give a pasted thing away
MOST_COVERED = 0.3  # of a box, by any one pasted later
SLACK = 0.025  # of a box's longer side, at each edge: people draw boxes a little wider than outlines


class Heap(Collage):
    """Its things may touch, and partly cover each other."""

    def __init__(self, view: Labelled, rng: np.random.Generator) -> None:
        super().__init__(view, rng)
        self.is_touching = False  # the next thing goes beside the last
        self._photographed = len(view[1])

    def _free_place(self, extent: np.ndarray) -> np.ndarray | None:
        rng, room = self._rng, np.array(self._picture.shape[1::-1])
        low, high = np.sort([-0.1 * extent, room - 0.9 * extent], axis=0)
        corners = rng.uniform(low, high, (PLACES, 2))
        if self.is_touching and len(self._taken):
            start, end = self._taken[-1, :2], self._taken[-1, 2:]
            sides = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])[rng.integers(4, size=PLACES)]
            steps = sides * rng.uniform(0.7, 1.02, (PLACES, 1)) + (sides == 0) * rng.normal(0, 0.15, (PLACES, 1))
            corners = ((start + end - extent + steps * (end - start + extent)) / 2).clip(low, high)
        boxes = np.hstack([corners, corners + extent]).round()
        shared = intersections(boxes, self._taken)
        is_free = (shared <= MOST_COVERED * areas(self._taken)).all(axis=1)
        # Inside another pasted thing, it would teach that a packet's label is a thing.
        is_free &= (shared[:, self._photographed :] <= 0.5 * extent.prod()).all(axis=1)
        return boxes[is_free.argmax()] if is_free.any() else None


class GeneralViews:
    def __init__(self, material: Material, rng: np.random.Generator) -> None:
        self._photos, self._sprites, self._rng = material.photos, material.sprites, rng
        sides = np.array([min(max(sprite.shape[:2]), 120) for sprite in self._sprites])
        self._odds = np.cumsum(sides) / sides.sum()  # tiny sprites show little

    def __len__(self) -> int:
        return len(self._photos)

    def batch(self, count: int, schedule: Schedule) -> list[Labelled]:
        count, side = (count // 2, LARGE_VIEW) if self._rng.random() < LARGE_SHARE else (count, SMALLEST_VIEW)
        return [self._view(side) for _ in range(count)]

    def note_false_alarm(self, view: Labelled, box: np.ndarray) -> None:
        """Most would be things that lack a label, so they are not mined."""

    def _view(self, side: int) -> Labelled:
        rng, kind = self._rng, self._rng.random()
        is_on_surface = kind > 1 - SURFACE_SHARE
        heap = Heap((self._surface(side), Boxes.of([], NAMES)) if is_on_surface else self._photo(side), rng)
        if kind > PLAIN_PHOTO_SHARE:
            if rng.random() < 0.4:
                self._add_things(heap, 1, log_uniform(rng, 0.4, 1) * side)
            for _ in range(rng.integers(1, 5 if is_on_surface else 3)):
                self._add_things(heap, rng.choice([1, 1, 2, 2, 5]), log_uniform(rng, SMALLEST_THING, 0.62 * side))
        picture, boxes = heap.through_a_camera(harsh=0.06)
        slack = SLACK * boxes.sizes.max(axis=1, keepdims=True) * (-1, -1, 1, 1)
        return picture, boxes.at(boxes.xyxy + slack).clipped(side, side)

    def _add_things(self, heap: Heap, count: int, size: float) -> None:
        """They touch, and are often copies of one thing."""
        rng, are_alike = self._rng, self._rng.random() < 0.5
        for place in range(count):
            if place == 0 or not are_alike:
                number = int(np.searchsorted(self._odds, rng.random()))
                degrees = rng.uniform(0, 360) if rng.random() < 0.5 else rng.normal(0, 8)
            sprite = self._sprites[number]
            fitting = min(size, MOST_ENLARGED * max(sprite.shape[:2]))
            heap.is_touching = place > 0
            sprite = cv2.flip(sprite, 1) if rng.random() < 0.5 else sprite
            heap.add(sprite, (0.85 * fitting, 1.1 * fitting), degrees + rng.normal(0, 6), NAMES[0], number)

    def _any_photo(self) -> Labelled:
        return self._photos[int(self._rng.integers(len(self._photos)))]

    def _photo(self, side: int) -> Labelled:
        rng, source = self._rng, self._any_photo()
        zoom = log_uniform(rng, 1.2, 2.4) if rng.random() < 0.3 else log_uniform(rng, 0.65, 1.2)
        scale = zoom * INPUT_SIZE / max(source[0].shape) * (side / SMALLEST_VIEW) ** 0.5
        picture, boxes = window(source, (side, side), scale * random_stretch(rng), random_focus(source, rng), rng)
        # What leaves the view on three sides is scenery, and boxing it would crowd the small things out.
        edges_reached = np.hstack([boxes.xyxy[:, :2] < 4, boxes.xyxy[:, 2:] > side - 4]).sum(axis=1)
        view = picture, boxes[edges_reached < 3]
        return mirror(view) if rng.random() < 0.5 else view

    def _surface(self, side: int) -> np.ndarray:
        """Plain, out of focus, or patterned as cloth and tiles are. None has a thing in it that lacks a label."""
        rng, kind, photo = self._rng, self._rng.random(), self._any_photo()[0]
        if kind < 0.3:
            return drawn.surface(side, rng)
        if kind < 0.45:
            return cv2.resize(decoys.patch_of(photo, (8, 8), rng), (side, side), interpolation=cv2.INTER_CUBIC)
        width, height = (min(int(log_uniform(rng, 10, 90)), *photo.shape[:2]) for _ in range(2))
        top, left = rng.integers(np.subtract(photo.shape[:2], (height, width)) + 1)
        tile = photo[top : top + height, left : left + width]
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), log_uniform(rng, 0.6, 2))
        slant = np.vstack([turn, [*rng.normal(0, 0.15, 2) / side, 1]])
        pattern = cv2.warpPerspective(tile, slant, (side, side), borderMode=cv2.BORDER_REFLECT)
        folds = cv2.resize(rng.integers(70, 170, rng.integers(2, 9, 2), np.uint8), (side, side))
        return cv2.multiply(pattern, cv2.merge([folds] * 3), scale=1 / 128)
