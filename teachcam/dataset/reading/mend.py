"""Putting a label's boxes onto its upright picture, and mending what can be mended safely."""

from dataclasses import dataclass

from teachcam.boxes import Box
from teachcam.dataset.formats.record import LabelError, Record
from teachcam.dataset.formats.shapes import Edges
from teachcam.pictures import PictureFacts

SIZE_TOLERANCE = 2  # pixels


@dataclass
class Mended:
    boxes: list[Box]
    notes: list[str]


def mend(record: Record, facts: PictureFacts) -> Mended:
    placed, notes = place(record, facts)
    boxes = []
    for box in placed:
        x0, y0, x1, y1 = box.xyxy
        if x1 < x0 or y1 < y0:
            notes.append("swapped corners put in order")
        (x0, x1), (y0, y1) = sorted((x0, x1)), sorted((y0, y1))
        inside = max(x0, 0), max(y0, 0), min(x1, facts.width), min(y1, facts.height)
        if x0 >= facts.width + SIZE_TOLERANCE or y0 >= facts.height + SIZE_TOLERANCE or min(x1, y1) < -SIZE_TOLERANCE:
            notes.append("a box wholly outside the picture dropped")
        elif min(inside[2] - inside[0], inside[3] - inside[1]) < 0.5:
            notes.append("an empty box dropped")
        else:
            if max(-x0, -y0, x1 - facts.width, y1 - facts.height) > 0.5:
                notes.append("a box past the edge clipped")
            boxes.append(box._replace(xyxy=inside))
    notes += (f"{shape} dropped" for shape in record.dropped)
    return Mended(boxes, list(dict.fromkeys(notes)))


def place(record: Record, facts: PictureFacts) -> tuple[list[Box], list[str]]:
    """The record's boxes in upright pixels, one for one, and what had to be done to get them there."""
    width, height = facts.width, facts.height

    def scaled(x: float, y: float) -> list[Box]:
        return [b._replace(xyxy=(b.xyxy[0] * x, b.xyxy[1] * y, b.xyxy[2] * x, b.xyxy[3] * y)) for b in record.boxes]

    stated = record.size if record.size and min(record.size) > 0 else None
    notes = ["size 0 replaced by the picture's own"] if record.size and not stated else []
    tells_rotation = stated and facts.orientation > 4 and abs(width - height) > SIZE_TOLERANCE
    if facts.orientation != 1 and record.boxes and not tells_rotation:
        notes.append("stored rotated; its boxes are taken as drawn on the upright picture")
    if record.fractions:
        return scaled(width, height), notes
    if not stated or not record.boxes or _same_size(stated, (width, height)):
        return list(record.boxes), notes
    if facts.orientation > 4 and _same_size(stated, (height, width)):  # LabelImg ignored EXIF up to 1.8.3
        turned = [box._replace(xyxy=_turned(box.xyxy, facts)) for box in record.boxes]
        return turned, ["labelled sideways, as stored; boxes turned upright"]

    sizes = f"labelled at {stated[0]:g}×{stated[1]:g}, but the picture is {width}×{height}"
    fit_stated = all(box.xyxy[2] <= 1.1 * stated[0] and box.xyxy[3] <= 1.1 * stated[1] for box in record.boxes)
    if fit_stated and abs(stated[0] * height / (stated[1] * width) - 1) < 0.01:
        return scaled(width / stated[0], height / stated[1]), [f"{sizes}; boxes scaled to it"]
    raise LabelError(f"{sizes}; if the boxes are right, correct the size in the label")


def _same_size(first: tuple[float, float], second: tuple[float, float]) -> bool:
    return max(abs(first[0] - second[0]), abs(first[1] - second[1])) <= SIZE_TOLERANCE


def _turned(stored: Edges, facts: PictureFacts) -> Edges:
    """EXIF orientations 5 to 8 swap the axes, and then mirror none, x, both or y."""
    y0, x0, y1, x1 = stored
    if facts.orientation in (6, 7):
        x0, x1 = facts.width - x1, facts.width - x0
    if facts.orientation in (7, 8):
        y0, y1 = facts.height - y1, facts.height - y0
    return x0, y0, x1, y1
