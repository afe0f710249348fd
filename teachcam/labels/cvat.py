"""CVAT's own XML, "for images" and "for video": one file for all pictures."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from teachcam.boxes import Box
from teachcam.labels.file import LabelFile
from teachcam.labels.record import LabelError, Record, class_name, number, numbers, stated_size
from teachcam.labels.shapes import Edges, from_corner, hull, of_ellipse, turned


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
    for shape in image:
        if shape.tag != "tag":  # which speaks of the whole picture
            _add(record, shape, shape.get("label"))
    return record


def _frames(root: Element, path: Path) -> list[Record]:
    """A track has a shape for every frame that shows its object. CVAT names the frames by number."""
    size = stated_size(root.findtext("meta//original_size/width"), root.findtext("meta//original_size/height"))
    if len({track.get("task_id") for track in root.iterfind("track")}) > 1:
        raise LabelError('its tracks are of several videos; export it as "CVAT for images"')
    frames: dict[int, Record] = {}
    for track in root.iterfind("track"):
        for shape in track:
            if shape.get("outside") != "1":
                frame = int(number(shape.get("frame"), "frame"))
                _add(frames.setdefault(frame, Record(path, f"frame_{frame:06}", size=size)), shape, track.get("label"))
    return list(frames.values())


def _add(record: Record, shape: Element, label: str | None) -> None:
    with record.noting_faults():
        if edges := _edges(shape):
            record.boxes.append(Box(class_name(label), edges))
        else:
            record.dropped.append(f"a <{shape.tag}> shape")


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
