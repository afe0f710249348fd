"""Zones and lines, in fractions of the frame, so that they hold at any resolution."""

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


class Layout:
    """Zones and lines in a frame of one size. Answers have a row for each point, and a column for each region asked of.

    A depth is how many pixels a point lies inside a zone, or right of or below a line. Elsewhere it is negative.
    """

    def __init__(self, regions: tuple[Zone | Line, ...], size: tuple[int, int]) -> None:
        self.regions, self.size = regions, size
        self.is_line = np.array([isinstance(region, Line) for region in regions], bool)
        self._outlines = [region.in_pixels(size) for region in regions]
        lines = [region for region in regions if isinstance(region, Line)]
        self._starts, self._ends = np.array([line.in_pixels(size) for line in lines]).reshape(-1, 2, 2).swapaxes(0, 1)
        normals = (self._ends - self._starts)[:, ::-1] * (1, -1)
        across = np.array(["up" in line.directions for line in lines], int)
        lengths = np.linalg.norm(normals, axis=1) * np.sign(normals[np.arange(len(lines)), across])
        self._normals = normals / lengths[:, None]
        self._offsets = (self._starts * self._normals).sum(axis=1)

    def line_depths(self, points: np.ndarray) -> np.ndarray:
        return points[:, :1] * self._normals[:, 0] + points[:, 1:] * self._normals[:, 1] - self._offsets

    def zone_depths(self, points: np.ndarray, is_wanted: np.ndarray) -> list[float]:
        """Only where they are wanted, row by row."""
        listed, (rows, columns) = points.tolist(), np.nonzero(is_wanted)
        return [
            cv2.pointPolygonTest(self._outlines[column], listed[row], True)
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        ]

    def clearances(self, box_sizes: np.ndarray) -> np.ndarray:
        """The depth, either way, from which a box of that size counts as off the edge."""
        clearances = np.repeat(box_sizes.min(axis=1, keepdims=True), len(self.regions), axis=1)
        clearances[:, self.is_line] = box_sizes @ np.abs(self._normals).T
        return clearances / 2

    def are_between_ends(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """For points on a line's two sides: whether the way from one to the other passes between its ends."""
        return _turns(firsts, seconds, self._starts) * _turns(firsts, seconds, self._ends) <= 0


def distinct(regions: Iterable[Zone | Line]) -> tuple[Zone | Line, ...]:
    """Events and counts tell them apart by name alone."""
    regions = tuple(regions)
    names = [region.name for region in regions]
    if len(names) > MAX_REGIONS:
        raise UserError(f"There can be at most {MAX_REGIONS} zones and lines.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f'Two zones or lines are called "{twice[0]}". Give each its own name.')
    return regions


def _turns(starts: np.ndarray, ends: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Cross products, whose signs say on which side of each way (rows) each point (columns) lies."""
    ways = ends - starts
    return ways[:, :1] * (points[:, 1] - starts[:, 1:]) - ways[:, 1:] * (points[:, 0] - starts[:, :1])
