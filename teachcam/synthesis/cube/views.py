"""Training views for the cube detector: photographs, and cubes and decoys pasted on backdrops."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from teachcam.boxes import Boxes
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.schedule import Schedule
from teachcam.synthesis import decoys
from teachcam.synthesis.backdrops import Backdrops
from teachcam.synthesis.collage import Collage, Composite, Grip
from teachcam.synthesis.cube import sprites
from teachcam.synthesis.cube.hands import random_grip
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.synthesis.mined import MinedDecoys
from teachcam.synthesis.sprites import recoloured
from teachcam.synthesis.views import Labelled, any_of, log_uniform, mirror, random_stretch, window

SMALL_CUBES = 16, 50  # pixels at the network's input; 60 px in a 720p frame are 19.5
SMALL_VIEW, WHOLE_VIEW = 192, 352
WHOLE_SHARE = 0.33  # of the batches. Small views are all border, and hold no close-up.
PHOTOGRAPHED_CUBES = {SMALL_VIEW: (16, 130), WHOLE_VIEW: (60, 400)}  # least and most pixels
MINED_SHARE = 0.25  # of the decoys

FalseAlarm = tuple[Labelled, np.ndarray]  # a cube-free picture, and the box


@dataclass(frozen=True)
class Source:
    """Photographs of cubes from one place. `weight` reflects their variety, and not their number."""

    photos: Sequence[Labelled]
    weight: float


@dataclass(frozen=True)
class Mix:
    photographs: float = 0.45  # of the views
    harsh: float = 0.4  # of the views: dim, blurred and noisy
    gripped: float = 0.45  # of the cubes, and of the decoys, so that hands give no cube away
    alarms: float = 0.25  # of the backdrops, once there are any


class CubeViews:
    def __init__(
        self,
        sources: Sequence[Source],
        backdrops: Backdrops,
        things: Sequence[np.ndarray],
        rng: np.random.Generator,
        false_alarms: Sequence[FalseAlarm],
        mix: Mix,
        variety: int,
    ) -> None:
        """`things` are sprites of things that are no cube."""
        self._backdrops, self._things, self._rng, self._false_alarms = backdrops, things, rng, false_alarms
        self._mix = mix
        self._photos = [photo for source in sources for photo in source.photos]
        weights = np.array([source.weight / len(source.photos) for source in sources for _ in source.photos])
        self._chances = weights / weights.sum()
        self._cut_outs = [sprites.cut_out(picture, boxes.xyxy[0]) for picture, boxes in self._photos]
        kinds = [*[None] * 6, *["seamless"] * 3, "dotted"]  # the hardest come up more often than by chance
        self._rendered = [sprites.rendered_cube(rng, any_of(kinds, rng)) for _ in range(2 * variety)]
        outlines = self._rendered[: variety // 3] + [sprite for sprite in self._cut_outs if sprite is not None]
        self._near_cubes = [sprites.decoy(backdrops.view(160), any_of(outlines, rng), rng) for _ in range(variety)]
        self._grips = [random_grip(rng) for _ in range(variety // 5)]
        self._mined = MinedDecoys(MINED_SHARE, rng)
        self.note_false_alarm = self._mined.note_false_alarm

    def __len__(self) -> int:
        return len(self._photos) + len(self._backdrops)

    def batch(self, count: int, schedule: Schedule) -> list[Labelled]:
        if self._rng.random() < WHOLE_SHARE:
            return [self.view(WHOLE_VIEW) for _ in range(count // 3)]  # about the same pixels
        return [self.view(SMALL_VIEW) for _ in range(count)]

    def close_up(self, side: int, sizes: tuple[float, float]) -> Labelled:
        """At most one cube, among decoys of the same `sizes`, before any camera has spoiled it."""
        if self._rng.random() < self._mix.photographs:
            return self._photograph(side, sizes).as_it_is()
        collage = self._backdrop(side)
        if self._rng.random() < 0.5:
            self._add_cube(collage, sizes)
        for _ in range(3):
            self._add_decoy(collage, sizes)
        return collage.as_it_is()

    def _any_photo(self) -> int:
        return int(self._rng.choice(len(self._photos), p=self._chances))

    def view(self, side: int) -> Labelled:
        rng = self._rng
        if is_photograph := rng.random() < self._mix.photographs:
            collage, pasted = self._photograph(side, PHOTOGRAPHED_CUBES[side]), rng.choice(2, p=[0.7, 0.3])
        elif self._false_alarms and rng.random() < self._mix.alarms:
            collage, pasted = Collage(self._around_a_false_alarm(side), rng), 0
        else:
            collage, pasted = self._backdrop(side), rng.choice(4, p=[0.25, 0.3, 0.3, 0.15])
        large = side / 8, 0.85 * side
        for _ in range(pasted):
            self._add_cube(collage, large)
        # Small cubes are the hardest, and take few pixels, so a view gets some more of them.
        for _ in range(rng.choice(5, p=[0.25, 0.2, 0.25, 0.2, 0.1])):
            self._add_cube(collage, SMALL_CUBES)
        for _ in range(rng.integers(2, 6 if side == SMALL_VIEW else 9)):
            self._add_decoy(collage, SMALL_CUBES if rng.random() < 0.6 else large)
        view = collage.through_a_camera(self._mix.harsh)
        view = mirror(view) if rng.random() < 0.5 else view
        return view if is_photograph else Composite(*view)  # some photographs have a cube with no label

    def _any_grip(self) -> Grip | None:
        return any_of(self._grips, self._rng) if self._rng.random() < self._mix.gripped else None

    def _add_cube(self, collage: Collage, sizes: tuple[float, float]) -> None:
        rng, cut_out = self._rng, self._cut_outs[self._any_photo()] if self._photos else None
        cube = any_of(self._rendered, rng) if cut_out is None or rng.random() < 0.5 else cut_out
        degrees = 90 * rng.choice(4, p=[0.7, 0.1, 0.1, 0.1]) + rng.normal(0, 10)
        collage.add(cube, sizes, degrees, CUBE_CLASS, grip=self._any_grip())

    def _add_decoy(self, collage: Collage, sizes: tuple[float, float]) -> None:
        if self._mined.has_turn():
            self._mined.add_to(collage, sizes)
            return
        rng, kind = self._rng, self._rng.random()
        if kind < 0.3:
            sprite = any_of(self._near_cubes, rng)
        elif kind < 0.55 or not self._things:
            sprite = decoys.scrap_of(self._backdrops.any_recent(), rng, np.full(rng.integers(60, 97, 2), 255, np.uint8))
        else:
            sprite = any_of(self._things, rng)
            sprite = recoloured(sprite, rng) if rng.random() < 0.5 else sprite
        collage.add(sprite, sizes, rng.uniform(0, 360) if rng.random() < 0.4 else 0, grip=self._any_grip())

    def _around_a_false_alarm(self, side: int) -> Labelled:
        """At about the letterbox's scale, with its grey border."""
        rng = self._rng
        source, box = any_of(self._false_alarms, rng)
        scale = log_uniform(rng, 0.75, 1.25) * INPUT_SIZE / max(source[0].shape)
        return window(source, (side, side), scale * random_stretch(rng), box, rng)

    def _backdrop(self, side: int) -> Collage:
        return Collage((self._backdrops.view(side), Boxes.of([], [CUBE_CLASS])), self._rng)

    def _photograph(self, side: int, sizes: tuple[float, float]) -> Collage:
        rng = self._rng
        source = self._photos[self._any_photo()]
        picture, boxes = source
        scale = min(log_uniform(rng, *sizes) / boxes.sizes[0].max(), 2.5)
        if scale < 0.45:  # OpenCV's warp would alias
            source, scale = (cv2.pyrDown(picture), boxes.scaled(0.5, 0.5)), 2 * scale
        behind = self._backdrops.view(side)
        view = window(source, (side, side), scale * random_stretch(rng), source[1].xyxy[0], rng, behind)
        collage = Collage(view, rng)
        if len(view[1]) == 1 and (grip := self._any_grip()):
            collage.draw_around(view[1].xyxy[0], grip.in_front)
        return collage
