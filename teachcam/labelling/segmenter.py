"""The segmenter: SAM's answers about picture files, for clicks and for carrying."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from teachcam.labelling.footage import WHOLE, Still
from teachcam.labelling.sam import clicks as clicking
from teachcam.labelling.sam.lookalikes import Wanted, find_twin
from teachcam.labelling.sam.memory import Found, Memory
from teachcam.labelling.sam.network import CLOSE_UP, INSIDE, OVERVIEW, SINGLE, Sam, View
from teachcam.labelling.sam.outlines import Shape
from teachcam.pictures import inspect_picture, read_shrunk
from teachcam.synthesis.outlines import OutlineCache, crop_edges, if_sound

PICTURE_SIDE = 1920  # larger ones are shrunk
WHOLE_VIEWS = 200  # of about a megabyte each
MIN_KEPT_QUALITY = 0.85  # the trainer does better by outlining a worse one afresh


class Click(NamedTuple):
    x: float  # in the upright picture's pixels
    y: float
    on_object: bool = True


class Picked(NamedTuple):
    xyxy: tuple[float, float, float, float]
    outline: np.ndarray  # an alpha mask that spans the box, at a resolution of its own


class Bar(NamedTuple):
    """The least that an answer must score to be believed."""

    quality: float
    presence: float
    likeness: float


@dataclass(frozen=True, eq=False)
class Answer:
    box: list[float] | None = None
    outline: np.ndarray | None = None
    quality: float = 0.0  # the model's guess at the outline's IoU with the truth
    presence: float = 0.0  # the logit that the object is in the window
    likeness: float = 0.0  # to the examples, up to 1

    def clears(self, bar: Bar) -> bool:
        scores = self.quality, self.presence, self.likeness
        return self.box is not None and all(score >= least for score, least in zip(scores, bar, strict=True))


class Segmenter:
    """Making one costs nothing. Its methods block, and are for one thread at a time.

    Boxes, sizes and windows are in fractions of the picture, except those of `pick`.
    """

    def __init__(self) -> None:
        cv2.setNumThreads(1)  # or its idle workers would spin on the cores that SAM needs
        self._sam = sam = Sam()
        self._memories: dict[str, Memory] = {}
        self._found: Found
        self._read = read = functools.lru_cache(2)(lambda path, _digest: read_shrunk(path, PICTURE_SIDE))

        def look(path: Path, digest: str, side: int, *edges: int) -> View:
            return sam.look(read(path, digest), np.array(edges), side)

        # Clicks come back to the same picture, and each of several twins to the same whole frames.
        self._look, self._look_at_whole = functools.lru_cache(8)(look), functools.lru_cache(WHOLE_VIEWS)(look)

    def warm_up(self) -> None:
        """Loads what a click needs."""
        blank = self._sam.look(np.zeros((1, 1, 3), np.uint8), np.array([0, 0, 1, 1]))
        self._sam.prompt(blank, np.zeros(2), [INSIDE], SINGLE)

    def show(self, picture: Path) -> None:
        """Does the slow part of `pick` beforehand."""
        self._view(Still(picture, inspect_picture(picture)), WHOLE, OVERVIEW)

    def pick(self, picture: Path, clicks: Sequence[Click]) -> Picked | None:
        """The object that all the clicks so far mean, if any. Its outline is kept for the trainer."""
        still = Still(picture, inspect_picture(picture))
        points = np.array([(click.x, click.y) for click in clicks]) / still.size * self._scale(still)[:2]
        on_object = [click.on_object for click in clicks]
        if not (rough := clicking.pick(self._sam, self._view(still, WHOLE, OVERVIEW), points, on_object)):
            return None
        shape = clicking.sharpened(self._sam, self._pixels(still), rough, points, on_object)
        keep_outline(still, self._answer(still, shape))
        return Picked(still.box_at(shape.xyxy / self._scale(still), "").xyxy, shape.outline)

    def remember(self, name: str, still: Still, window: np.ndarray, box: np.ndarray, *, is_first: bool) -> None:
        """Take this box as an example of the object called `name`."""
        if is_first:
            self._memories[name] = Memory(self._sam)
        self._memories[name].remember(self._view(still, window), self._scale(still) * box)

    def find(self, name: str, still: Still, window: np.ndarray, expected: np.ndarray | None = None) -> Answer:
        hint = None if expected is None else self._scale(still) * expected
        return self._noted(still, self._memories[name].find(self._view(still, window), hint))

    def find_twin(
        self,
        name: str,
        still: Still,
        window: np.ndarray,
        expected: np.ndarray | None,
        size: np.ndarray,
        taken: list[np.ndarray],
    ) -> Answer:
        """Any one object that looks like it, whose box has about this size and is none of those `taken`."""
        scale = self._scale(still)
        hint = None if expected is None else scale * expected
        wanted = Wanted(hint, scale[:2] * size, scale * np.reshape(taken, (-1, 4)))
        return self._noted(still, find_twin(self._memories[name], self._view(still, window), wanted))

    def learn(self, name: str) -> None:
        """What was last found was indeed the object."""
        self._memories[name].learn(self._found)

    def _pixels(self, still: Still) -> np.ndarray:
        return self._read(still.path, still.facts.digest)

    def _scale(self, still: Still) -> np.ndarray:
        """From a box in fractions to one in the pixels that SAM is given."""
        return np.tile(self._pixels(still).shape[1::-1], 2)

    def _view(self, still: Still, window: np.ndarray, side: int = CLOSE_UP) -> View:
        look = self._look_at_whole if side == CLOSE_UP and np.array_equal(window, WHOLE) else self._look
        return look(still.path, still.facts.digest, side, *crop_edges(self._pixels(still), self._scale(still) * window))

    def _noted(self, still: Still, found: Found) -> Answer:
        self._found = found
        return self._answer(still, found.shape, found.presence, found.likeness)

    def _answer(self, still: Still, shape: Shape | None, presence: float = 0, likeness: float = 0) -> Answer:
        if shape is None:
            return Answer(presence=presence)
        return Answer((shape.xyxy / self._scale(still)).tolist(), shape.outline, shape.quality, presence, likeness)


def keep_outline(still: Still, answer: Answer) -> None:
    if answer.box is None or answer.outline is None or answer.quality < MIN_KEPT_QUALITY:
        return
    if (outline := if_sound(answer.outline)) is not None:
        OutlineCache().put(still.facts.digest, np.array(still.box_at(answer.box, "").xyxy), outline)
