"""The upright box around each kind of shape."""

import math
from collections.abc import Hashable, Iterable, Sequence

from teachcam.boxes import Box
from teachcam.dataset.formats.record import LabelError

Edges = tuple[float, float, float, float]
MAX_FRACTION = 1.5  # beyond this a value is in pixels, and not a box somewhat past the edge


def from_corner(x: float, y: float, width: float, height: float) -> Edges:
    return x, y, x + width, y + height


def from_centre(x: float, y: float, width: float, height: float) -> Edges:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def hull(outline: Sequence[float]) -> Edges:
    """Of x, y, x, y and so on."""
    if len(outline) < 4 or len(outline) % 2:
        raise LabelError("a shape needs two or more points, each with an x and a y")
    return min(outline[::2]), min(outline[1::2]), max(outline[::2]), max(outline[1::2])


def turned(edges: Edges, degrees: float, pivot: tuple[float, float] | None = None) -> Edges:
    """Of a box that is turned clockwise, by default about its centre."""
    if not degrees:
        return edges
    x0, y0, x1, y1 = edges
    centre = complex(*pivot) if pivot else complex(x0 + x1, y0 + y1) / 2
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    corners = [centre + (complex(x, y) - centre) * turn for x in (x0, x1) for y in (y0, y1)]
    return hull([value for corner in corners for value in (corner.real, corner.imag)])


def of_ellipse(x: float, y: float, x_radius: float, y_radius: float, degrees: float = 0) -> Edges:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    half_width, half_height = math.hypot(x_radius * cos, y_radius * sin), math.hypot(x_radius * sin, y_radius * cos)
    return from_centre(x, y, 2 * half_width, 2 * half_height)


def joined(parts: Iterable[tuple[Box, Hashable]]) -> list[Box]:
    """One box around the parts that share both a class and a group. A part whose group is None stands alone."""
    objects: dict[Hashable, list[Box]] = {}
    for index, (box, group) in enumerate(parts):
        objects.setdefault(index if group is None else (box.label, group), []).append(box)
    return [
        Box(first.label, hull([edge for box in (first, *rest) for edge in box.xyxy])) if rest else first
        for first, *rest in objects.values()
    ]
