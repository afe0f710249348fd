"""Training views for the cube detector: photographs, and cubes and decoys pasted into cube-free ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from teachcam.boxes import Box, Boxes, intersections
from teachcam.inference.letterbox import INPUT_SIZE, PADDING_GREY
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.camera_faults import degrade, expose, motion_blur, overexpose, saturate
from teachcam.synthesis.cube.render import paste
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.synthesis.views import Labelled, mirror, random_focus, random_stretch, visible, window
from train.recipes.cubes import sprites

T = TypeVar("T")

SMALLEST_CUBE = 17  # pixels at the network's input; 60 px in a 720p frame are 19.5
CLOSE_UP = 80  # pixels, from which a cube is still plain to see with fingers across it
SMALL_VIEW, LARGE_VIEW, WHOLE_VIEW = 192, 320, 384
PHOTOGRAPHED_CUBES = {SMALL_VIEW: (17, 170), LARGE_VIEW: (128, 352), WHOLE_VIEW: (45, 480)}  # least and most pixels


@dataclass(frozen=True)
class Source:
    """Photographs of cubes from one place. `weight` reflects their variety, and not their number."""

    photos: Sequence[Labelled]
    weight: float


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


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
        self._decoys = [sprites.decoy(self._any(rooms)[0], self._any(outlines), rng) for _ in range(variety)]
        self._fingers = [sprites.fingers(rng) for _ in range(variety // 10)]
        self._turning_fingers = [sprites.fingers(rng, are_turning=True) for _ in range(variety // 20)]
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

    def _any(self, choices: Sequence[T]) -> T:
        return choices[int(self._rng.integers(len(choices)))]

    def _any_photo(self) -> int:
        return int(self._rng.choice(len(self._photos), p=self._chances))

    def _view(self, side: int) -> Labelled:
        rng = self._rng
        if rng.random() < {SMALL_VIEW: 0.42, LARGE_VIEW: 0.6, WHOLE_VIEW: 0.35}[side]:
            picture, boxes = self._photograph(side)
            if len(boxes) == 1 and boxes.sizes.min() > CLOSE_UP and rng.random() < 0.35:
                for _ in range(rng.integers(1, 3)):
                    self._hold(picture, boxes.xyxy[0], 1.0)
            pasted = rng.choice([0, 1], p=[0.6, 0.4])
        else:
            picture, boxes = self._room(side)
            pasted = rng.choice([0, 1, 2, 3], p=[0.25, 0.25, 0.3, 0.2])

        taken, found = list(boxes.xyxy), list(boxes)
        # Small cubes are the hardest, and take few pixels, so a view gets some more of them.
        for is_small in [False] * pasted + [True] * rng.choice(4, p=[0.45, 0.28, 0.17, 0.1]):
            if (box := self._place(picture, self._cube(), taken, is_small)) is not None:
                found.append(Box(CUBE_CLASS, box))
        for _ in range(rng.integers(1, 5 if side == SMALL_VIEW else 8)):
            self._place(picture, self._decoy(), taken, is_small=rng.random() < 0.6)

        if rng.random() < 0.06:
            picture = overexpose(picture, rng.uniform(1.1, 1.7))
        if rng.random() < 0.25:  # lamplight, or less often a blue cast, that the camera has not balanced
            picture = expose(picture, np.exp(rng.uniform(-0.15, 0.3) * np.array([-1.3, -0.2, 0.5])))
        picture = degrade(picture, rng, harsh=0.3)
        view = picture, visible(Boxes.of(found, [CUBE_CLASS]), (side, side))
        if rng.random() < 0.15:  # the letterbox's border, which no camera degrades
            rows = side - int(rng.integers(6, 16))
            picture[rows:] = PADDING_GREY
            view = picture, visible(view[1], (side, rows))
        return mirror(view) if rng.random() < 0.5 else view

    def _cube(self) -> np.ndarray:
        rng = self._rng
        cut_out = self._cut_outs[self._any_photo()]
        if cut_out is None or rng.random() < 0.5:
            return self._any(self._rendered)
        return sprites.turned(cut_out, 90 * rng.integers(4) + rng.normal(0, 15)) if rng.random() < 0.5 else cut_out

    def _decoy(self) -> np.ndarray:
        rng = self._rng
        if rng.random() < 0.45:
            return self._any(self._decoys)
        sprite = self._any(self._objects)
        if rng.random() < 0.5:
            sprite = sprites.recoloured(sprite, rng)
        return sprites.turned(sprite, rng.uniform(0, 360)) if rng.random() < 0.5 else sprite

    def _photograph(self, side: int) -> Labelled:
        rng = self._rng
        source = self._photos[self._any_photo()]
        picture, boxes = source
        cube = boxes.sizes[0].max()
        size = _log_uniform(rng, *PHOTOGRAPHED_CUBES[side])
        scale = min(size / cube, 2.5)
        if scale < 0.45:  # OpenCV's warp would alias
            picture = cv2.pyrDown(picture)
            source, scale = (picture, boxes.scaled(0.5, 0.5)), 2 * scale
        behind = self._room(side)[0]
        return window(source, (side, side), scale * random_stretch(rng), source[1].xyxy[0], rng, behind)

    def _room(self, side: int) -> Labelled:
        rng = self._rng
        if self._false_alarms and rng.random() < 0.3:
            room, focus = self._any(self._false_alarms)
        else:
            room = self._any(self._rooms)
            focus = random_focus(room, rng)
        if side == WHOLE_VIEW:  # as the letterbox gives it, border and all
            scale = _log_uniform(rng, 0.85, 1.5) * INPUT_SIZE / max(room[0].shape)
        else:
            scale = max(_log_uniform(rng, 0.5, 2.2) * INPUT_SIZE / max(room[0].shape), side / min(room[0].shape[:2]))
        picture, nothing = window(room, (side, side), scale * random_stretch(rng), focus, rng)
        if self._is_hard and rng.random() < 0.3:  # a few hundred rooms must stand for all colourful clutter
            picture = saturate(np.rot90(picture, int(rng.integers(4)))[..., rng.permutation(3)], rng.uniform(1, 2.5))
        return picture, nothing

    def _place(
        self, picture: np.ndarray, sprite: np.ndarray, taken: list[np.ndarray], is_small: bool
    ) -> tuple[float, float, float, float] | None:
        """Paste the sprite clear of the boxes `taken`, perhaps held by fingers, if there is room."""
        rng, side = self._rng, len(picture)
        if not is_small and rng.random() < 0.12:
            sprite = sprites.partly_hidden(sprite, rng)
        for attempt in range(4):
            sizes = (SMALLEST_CUBE, 48) if is_small else (side / 8, side * 0.85 ** (1 + 2 * attempt))
            size = _log_uniform(rng, *sizes)
            extent = np.maximum(size * random_stretch(rng) * sprite.shape[1::-1] / max(sprite.shape), 4).round()
            corner = rng.uniform(-0.15 * extent, side - 0.85 * extent).round()
            box = np.concatenate([corner, corner + extent])
            if not taken or not intersections(box[None], np.array(taken)).any():
                break
        else:
            return None

        reach = box + np.concatenate([-extent, extent]) / 2
        may_hold = not taken or intersections(reach[None], np.array(taken)).max() < 100  # or fingers could hide a cube
        if may_hold and size > 30 and rng.random() < 0.25:  # a thumb or a palm behind it
            self._hold(picture, box, 1.5)
        sprite = self._lit(cv2.resize(sprite, extent.astype(int).tolist(), interpolation=cv2.INTER_AREA), picture)
        margin = 0
        if rng.random() < 0.12:  # it moves, and the room does not
            margin, length = 6, rng.uniform(2, min(10, size / 5))
            sprite = motion_blur(np.pad(sprite, ((margin,), (margin,), (0,))), length, rng.uniform(0, np.pi))
        paste(picture, sprite, int(corner[0]) - margin, int(corner[1]) - margin)
        # Too little would be left of a tiny cube, and its label would teach that any speck is one.
        for _ in range(may_hold * rng.choice([0, 1, 2], p=[0.45, 0.3, 0.25] if size > 28 else [0.7, 0.3, 0])):
            self._hold(picture, box, 1.0)
        taken.append(box)
        return tuple(box.tolist())

    def _lit(self, sprite: np.ndarray, room: np.ndarray) -> np.ndarray:
        rng, colours = self._rng, sprite[..., :3]
        if rng.random() < 0.15:  # the camera exposes for the room
            colours = np.minimum(overexpose(colours, rng.uniform(1.1, 1.9)), sprite[..., 3:])
        else:
            light = min(1.0, rng.uniform(0.5, 1.0) + room[::16, ::16].mean() / 600)
            colours = expose(colours, light * rng.normal(1, 0.05, 3))
        return np.dstack([colours, sprite[..., 3]])

    def _hold(self, picture: np.ndarray, box: np.ndarray, spread: float) -> None:
        extent = (2 * spread * (box[2:] - box[:2])).astype(int)
        left, top = ((box[:2] + box[2:] - extent) / 2).astype(int).tolist()
        are_turning = (box[2:] - box[:2]).min() > CLOSE_UP and self._rng.random() < 0.5
        fingers = self._any(self._turning_fingers if are_turning else self._fingers)
        paste(picture, cv2.resize(fingers, extent.tolist()), left, top)
