"""Zones and lines, in fractions of the frame, so that they hold at any resolution."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from teachcam.errors import UserError

Point = tuple[float, float]
MAX_REGIONS = 50
MAX_CORNERS = 200
MAX_NAME_LETTERS = 100


@dataclass(frozen=True)
class Region:
    name: str
    points: tuple[Point, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", tuple((float(x), float(y)) for x, y in self.points))  # lists are welcome
        if not (self.name.strip() and self.name.isprintable() and len(self.name) <= MAX_NAME_LETTERS):
            raise UserError(f"A zone or line needs a name, on one line and of at most {MAX_NAME_LETTERS} letters.")
        if not all(0 <= fraction <= 1 for point in self.points for fraction in point):
            raise UserError(f'"{self.name}": positions are fractions of the frame, from 0 to 1, and not pixels')

    @classmethod
    def parse(cls, text: str) -> Self:
        """From NAME=x,y,x,y,..., which is also what `str` gives."""
        name, _, numbers = text.rpartition("=")
        try:
            fractions = [float(number) for number in numbers.split(",")]
            points = tuple(zip(fractions[::2], fractions[1::2], strict=True))
        except ValueError:
            raise UserError(f"{text}: write NAME=x,y,x,y,..., with an x and a y for each point") from None
        return cls(name.strip(), points)

    def __str__(self) -> str:
        return f"{self.name}={','.join(f'{fraction:g}' for point in self.points for fraction in point)}"

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()

    def in_pixels(self, size: tuple[int, int]) -> np.ndarray:
        return (np.array(self.points) * size).astype(np.float32)


class Zone(Region):
    """A polygon. Two points are the opposite corners of a rectangle."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.points) == 2:
            (x0, y0), (x1, y1) = self.points
            object.__setattr__(self, "points", ((x0, y0), (x1, y0), (x1, y1), (x0, y1)))
        if not (2 < len(self.points) <= MAX_CORNERS and cv2.contourArea(cv2.convexHull(self.in_pixels((1, 1)))) > 1e-6):
            raise UserError(f'"{self.name}": a zone needs 2 to {MAX_CORNERS} corners that enclose an area')

    def depth(self, point: Point, size: tuple[int, int]) -> float:
        """How many pixels inside it the point is. Outside, that is negative."""
        return cv2.pointPolygonTest(self.in_pixels(size), point, measureDist=True)

    def clearance(self, box_size: Point, size: tuple[int, int]) -> float:
        """The depth, either way, from which a box of that size counts as off the edge."""
        return min(box_size) / 2


class Line(Region):
    """Crossed to the left or right if it is nearer upright than level, and otherwise up or down."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.points) != 2 or self.points[0] == self.points[1]:
            raise UserError(f'"{self.name}": a line needs two different ends, as in NAME=x0,y0,x1,y1')

    @property
    def directions(self) -> tuple[str, str]:
        """Towards negative depth, and towards positive."""
        (x0, y0), (x1, y1) = self.points
        return ("left", "right") if abs(y1 - y0) >= abs(x1 - x0) else ("up", "down")

    def depth(self, point: Point, size: tuple[int, int]) -> float:
        """How many pixels to the right of it, or below it, the point is."""
        start, end = self.in_pixels(size)
        turn = _turn(start, end, point) / math.dist(start, end)
        is_reversed = end[1] > start[1] if "left" in self.directions else end[0] < start[0]
        return -turn if is_reversed else turn

    def clearance(self, box_size: Point, size: tuple[int, int]) -> float:
        """The depth, either way, from which a box of that size no longer touches it."""
        across, down = np.abs(np.subtract(*self.in_pixels(size))).tolist()
        return (box_size[0] * down + box_size[1] * across) / math.hypot(across, down) / 2

    def is_between(self, first: Point, second: Point, size: tuple[int, int]) -> bool:
        """For points on its two sides: whether the way from one to the other passes between its ends."""
        start, end = self.in_pixels(size)
        return _turn(first, second, start) * _turn(first, second, end) <= 0


def distinct(regions: Iterable[Zone | Line]) -> tuple[Zone | Line, ...]:
    """Events and counts tell them apart by name alone."""
    regions = tuple(regions)
    names = [region.name for region in regions]
    if len(names) > MAX_REGIONS:
        raise UserError(f"There can be at most {MAX_REGIONS} zones and lines.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f'Two zones or lines are called "{twice[0]}". Give each its own name.')
    return regions


def _turn(start: Point | np.ndarray, end: Point | np.ndarray, point: Point | np.ndarray) -> float:
    """The cross product, whose sign says on which side of the way from `start` to `end` the point lies."""
    return float((end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0]))
