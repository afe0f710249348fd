"""Training views for the cube detector: photographs, and cubes and decoys pasted into cube-free ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from teachcam.inference.letterbox import INPUT_SIZE
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.camera_faults import saturate
from teachcam.synthesis.collage import CLOSE_UP, Collage
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.synthesis.sprites import recoloured
from teachcam.synthesis.views import (
    Labelled,
    any_of,
    log_uniform,
    mirror,
    random_focus,
    random_stretch,
    window,
)
from train.recipes.cubes import sprites

SMALLEST_CUBE = 17  # pixels at the network's input; 60 px in a 720p frame are 19.5
SMALL_VIEW, LARGE_VIEW, WHOLE_VIEW = 192, 320, 384
PHOTOGRAPHED_CUBES = {SMALL_VIEW: (17, 170), LARGE_VIEW: (128, 352), WHOLE_VIEW: (45, 480)}  # least and most pixels


@dataclass(frozen=True)
class Source:
    """Photographs of cubes from one place. `weight` reflects their variety, and not their number."""

    photos: Sequence[Labelled]
    weight: float


class CubeViews:
    def __init__(
        self,
        sources: Sequence[Source],
        rooms: Sequence[Labelled],
        objects: Sequence[np.ndarray],
        seed: int,
        variety: int = 5000,
    ) -> None:
        """`objects` are sprites of real things that are no cube."""
        rng = self._rng = np.random.default_rng(seed)
        cv2.setRNGSeed(seed)
        self._rooms, self._objects = rooms, objects
        self._photos = [photo for source in sources for photo in source.photos]
        weights = np.array([source.weight / len(source.photos) for source in sources for _ in source.photos])
        self._chances = weights / weights.sum()
        self._cut_outs = [sprites.cut_out(picture, boxes.xyxy[0]) for picture, boxes in self._photos]
        self._rendered = [sprites.rendered_cube(rng) for _ in range(variety)]
        outlines = self._rendered[: variety // 3] + [sprite for sprite in self._cut_outs if sprite is not None]
        self._decoys = [sprites.decoy(any_of(rooms, rng)[0], any_of(outlines, rng), rng) for _ in range(variety)]
        self._false_alarms: list[tuple[Labelled, np.ndarray]] = []
        self._is_hard = False

    def harden(self, false_alarms: list[tuple[Labelled, np.ndarray]]) -> None:
        """Add whole frames, recoloured rooms, the hardest cubes, and rooms with a box that was wrongly found there."""
        self._false_alarms, self._is_hard = false_alarms, True
        for kind, share in (("seamless", 0.6), ("dotted", 0.2)):
            self._rendered += [sprites.rendered_cube(self._rng, kind) for _ in range(int(share * len(self._decoys)))]

    def __len__(self) -> int:
        return len(self._photos) + len(self._rooms)

    def batch(self, count: int, schedule: Schedule) -> list[Labelled]:
        if self._is_hard and self._rng.random() < 0.42:
            return [self._view(WHOLE_VIEW) for _ in range(count // 3)]  # about the same pixels
        side = LARGE_VIEW if not self._is_hard and self._rng.random() < 0.14 else SMALL_VIEW
        return [self._view(side) for _ in range(count)]

    def _any_photo(self) -> int:
        return int(self._rng.choice(len(self._photos), p=self._chances))

    def note_false_alarm(self, view: Labelled, box: np.ndarray) -> None:
        """They are mined between stages, from whole pictures."""

    def _view(self, side: int) -> Labelled:
        rng = self._rng
        if rng.random() < {SMALL_VIEW: 0.42, LARGE_VIEW: 0.6, WHOLE_VIEW: 0.35}[side]:
            picture, boxes = self._photograph(side)
            collage, pasted = Collage((picture, boxes), rng), rng.choice([0, 1], p=[0.6, 0.4])
            if len(boxes) == 1 and boxes.sizes.min() > CLOSE_UP and rng.random() < 0.35:
                for _ in range(rng.integers(1, 3)):
                    collage.hold(boxes.xyxy[0])
        else:
            collage, pasted = Collage(self._room(side), rng), rng.choice([0, 1, 2, 3], p=[0.25, 0.25, 0.3, 0.2])
        # Small cubes are the hardest, and take few pixels, so a view gets some more of them.
        large, small = (side / 8, 0.85 * side), (SMALLEST_CUBE, 48)
        for sizes, count in ((large, pasted), (small, rng.choice(4, p=[0.45, 0.28, 0.17, 0.1]))):
            for _ in range(count):
                collage.add(
                    self._cube(), sizes, 90 * rng.choice(4, p=[0.7, 0.1, 0.1, 0.1]) + rng.normal(0, 10), CUBE_CLASS
                )
        for _ in range(rng.integers(1, 5 if side == SMALL_VIEW else 8)):
            collage.add(self._decoy(), small if rng.random() < 0.6 else large, rng.uniform(0, 360) * rng.integers(2))
        view = collage.through_a_camera(harsh=0.3)
        return mirror(view) if rng.random() < 0.5 else view

    def _cube(self) -> np.ndarray:
        cut_out = self._cut_outs[self._any_photo()]
        return any_of(self._rendered, self._rng) if cut_out is None or self._rng.random() < 0.5 else cut_out

    def _decoy(self) -> np.ndarray:
        rng = self._rng
        if rng.random() < 0.45:
            return any_of(self._decoys, rng)
        sprite = any_of(self._objects, rng)
        return recoloured(sprite, rng) if rng.random() < 0.5 else sprite

    def _photograph(self, side: int) -> Labelled:
        rng = self._rng
        source = self._photos[self._any_photo()]
        picture, boxes = source
        cube = boxes.sizes[0].max()
        size = log_uniform(rng, *PHOTOGRAPHED_CUBES[side])
        scale = min(size / cube, 2.5)
        if scale < 0.45:  # OpenCV's warp would alias
            picture = cv2.pyrDown(picture)
            source, scale = (picture, boxes.scaled(0.5, 0.5)), 2 * scale
        behind = self._room(side)[0]
        return window(source, (side, side), scale * random_stretch(rng), source[1].xyxy[0], rng, behind)

    def _room(self, side: int) -> Labelled:
        rng = self._rng
        if self._false_alarms and rng.random() < 0.3:
            room, focus = any_of(self._false_alarms, rng)
        else:
            room = any_of(self._rooms, rng)
            focus = random_focus(room, rng)
        if side == WHOLE_VIEW:  # as the letterbox gives it, border and all
            scale = log_uniform(rng, 0.85, 1.5) * INPUT_SIZE / max(room[0].shape)
        else:
            scale = max(log_uniform(rng, 0.5, 2.2) * INPUT_SIZE / max(room[0].shape), side / min(room[0].shape[:2]))
        picture, nothing = window(room, (side, side), scale * random_stretch(rng), focus, rng)
        if self._is_hard and rng.random() < 0.3:  # a few hundred rooms must stand for all colourful clutter
            picture = saturate(np.rot90(picture, int(rng.integers(4)))[..., rng.permutation(3)], rng.uniform(1, 2.5))
        return picture, nothing
