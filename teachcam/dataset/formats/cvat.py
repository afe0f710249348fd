"""CVAT's own XML, "for images" and "for video": one file for all pictures."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from teachcam.boxes import Box
from teachcam.dataset.formats.file import LabelFile
from teachcam.dataset.formats.record import LabelError, Record, class_name, number, numbers, stated_size
from teachcam.dataset.formats.shapes import Edges, from_corner, hull, joined, of_ellipse, turned


def recognises(file: LabelFile) -> bool:
    return file.xml.tag == "annotations" and any(child.tag in ("image", "track") for child in file.xml)


def read(file: LabelFile) -> list[Record]:
    records = [*(_picture(image, file.path) for image in file.xml.iterfind("image")), *_frames(file.xml, file.path)]
    declared = tuple(class_name(name.text) for name in file.xml.iterfind("meta//labels/label/name"))
    for record in records:
        record.declared_names = declared
    return records


def _picture(image: Element, path: Path) -> Record:
    size = stated_size(image.get("width"), image.get("height"))
    record = Record(path, image.attrib["name"], size=size, part=image.get("subset", ""), listed=True)
    _add(record, [(shape, shape) for shape in image if shape.tag != "tag"])  # a tag speaks of the whole picture
    return record


def _frames(root: Element, path: Path) -> list[Record]:
    """A track has a shape for every frame that shows its object. CVAT names the frames by number."""
    size = stated_size(root.findtext("meta//original_size/width"), root.findtext("meta//original_size/height"))
    if len({track.get("task_id") for track in root.iterfind("track")}) > 1:
        raise LabelError('its tracks are of several videos; export it as "CVAT for images"')
    frames: dict[int, list[tuple[Element, Element]]] = {}
    for track in root.iterfind("track"):
        for shape in track:
            if shape.get("outside") != "1":
                frames.setdefault(int(number(shape.get("frame"), "frame")), []).append((shape, track))
    records = [Record(path, f"frame_{frame:06}", size=size) for frame in frames]
    for record, shapes in zip(records, frames.values(), strict=True):
        _add(record, shapes)
    return records


def _add(record: Record, shapes: list[tuple[Element, Element]]) -> None:
    """Each shape comes with the element that has its class and its group: itself, or its track."""
    # Outlines are grouped to make one object of its parts. A group of boxes alone is as likely several objects.
    outlined = {owner.get("group_id") for shape, owner in shapes if shape.tag in ("polygon", "mask")} - {"", "0"}
    parts = []
    for shape, owner in shapes:
        with record.noting_faults():
            if edges := _edges(shape):
                group = owner.get("group_id")
                parts.append((Box(class_name(owner.get("label")), edges), group if group in outlined else None))
            else:
                record.dropped.append(f"a <{shape.tag}> shape")
    record.boxes = joined(parts)


def _edges(shape: Element) -> Edges | None:
    degrees = number(shape.get("rotation") or 0, "rotation")
    match shape.tag:
        case "box":
            x0, y0, x1, y1 = numbers(shape.attrib, "xtl", "ytl", "xbr", "ybr")
            return turned((x0, y0, x1, y1), degrees)
        case "polygon":
            return hull([number(value, "a point") for value in re.split("[,;]", shape.get("points", ""))])
        case "ellipse":
            x, y, x_radius, y_radius = numbers(shape.attrib, "cx", "cy", "rx", "ry")
            return of_ellipse(x, y, x_radius, y_radius, degrees)
        case "mask":
            return from_corner(*numbers(shape.attrib, "left", "top", "width", "height"))
    return None
