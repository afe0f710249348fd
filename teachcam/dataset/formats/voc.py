"""Pascal VOC XML. LabelImg writes zero-based edges, so nothing is subtracted."""

import copy
import math
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from teachcam.boxes import Box
from teachcam.dataset.formats.file import LabelFile
from teachcam.dataset.formats.record import (
    LabelError,
    NotLabelsError,
    Record,
    class_name,
    number,
    printable,
    stated_size,
)
from teachcam.dataset.formats.shapes import Edges, from_centre, hull, turned

EDGES = ("xmin", "ymin", "xmax", "ymax")
SUPERSEDES = "supersedes_other_formats"  # our own attribute of <annotation>
UNKNOWN_ORIGIN = "yes"  # its value where no fingerprint was taken, as in files from the first release
_ROTATION = "attributes/attribute[name='rotation']/value"  # CVAT's, in degrees
_KNOWN_TAGS = {"annotation", "filename", "size", "width", "height", "object", "name", "bndbox", "polygon", *EDGES}


def recognises(file: LabelFile) -> bool:
    return file.xml.tag.lower() == "annotation"


def read(file: LabelFile) -> list[Record]:
    return [record_of(_tidied(file.xml), file.path)]


def parse(path: Path) -> Element:
    """A tree in which each <object> is one box."""
    file = LabelFile(path)
    file.check_sidecar_size()
    if not recognises(file):
        raise NotLabelsError("XML, but not Pascal VOC")
    return _tidied(file.xml)


def _tidied(root: Element) -> Element:
    for element in root.iter():  # capitals would hide the objects
        if element.tag.lower() in _KNOWN_TAGS:
            element.tag = element.tag.lower()
    for parent in root.findall(".//object/.."):
        parent[:] = [each for child in parent for each in (_one_a_box(child) if child.tag == "object" else [child])]
    return root


def _one_a_box(element: Element) -> list[Element]:
    if element.findtext("deleted", "").strip() == "1":  # the LabelMe website keeps what was deleted
        return []
    boxes = element.findall("bndbox")
    if len(boxes) < 2:
        return [element]
    if len(element.findall("name")) > 1:
        raise LabelError("an <object> has several names and several boxes")
    shared = [child for child in element if child.tag != "bndbox"]
    if len(boxes) * sum(1 for child in shared for _ in child.iter()) > 1_000_000:
        raise LabelError("an <object> has too many boxes")
    objects = [Element("object", element.attrib) for _ in boxes]
    for each, box in zip(objects, boxes, strict=True):
        each.extend([*copy.deepcopy(shared), box])
    return objects


def box_of(element: Element) -> Box:
    """Only the object's own box: those of its <part>s are no objects."""
    return Box(class_name(element.findtext("name")), _edges(element))


def _edges(element: Element) -> Edges:
    def numbers_in(parent: str, tags: Sequence[str]) -> list[float]:
        return [number(element.findtext(f"{parent}/{tag}"), f"<{tag}>") for tag in tags]

    if element.find("bndbox") is not None:
        x0, y0, x1, y1 = numbers_in("bndbox", EDGES)
        return turned((x0, y0, x1, y1), number(element.findtext(_ROTATION) or 0, "rotation"))
    if element.find("robndbox") is not None:  # roLabelImg's
        x, y, width, height, radians = numbers_in("robndbox", ("cx", "cy", "w", "h", "angle"))
        return turned(from_centre(x, y, width, height), math.degrees(radians))
    if points := element.findall("polygon//*"):  # <x1>, <y1> and so on, or an <x> and a <y> in each <pt>
        xs, ys = ([number(p.text, f"<{p.tag}>") for p in points if re.fullmatch(rf"{a}\d*", p.tag)] for a in "xy")
        if len(xs) == len(ys):
            return hull([value for point in zip(xs, ys, strict=True) for value in point])
    raise LabelError("an <object> has no <bndbox>, and no <polygon> of x and y")


def record_of(root: Element, path: Path) -> Record:
    boxes = [box_of(element) for element in root.iter("object")]
    if not boxes and next(root.iter("bndbox"), None) is not None:
        raise LabelError("it has a <bndbox> outside any <object>")
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    reference = (root.findtext("filename") or "").strip()
    return Record(path, reference, sidecar=True, boxes=boxes, size=size, supersedes=root.get(SUPERSEDES, ""))


def _set(parent: Element, path: str, text: object) -> None:
    for tag in path.split("/"):
        child = parent.find(tag)
        parent = SubElement(parent, tag) if child is None else child
    parent.text = str(text)


def to_xml(
    picture: Path,
    size: tuple[int, int],
    boxes: Sequence[Box],
    earlier: Element | None = None,
    origins: Sequence[Element | None] = (),
    supersedes: str | bool = False,
) -> bytes:
    """The file that LabelImg would write. Fields of the `earlier` file, and of each box's origin in it, are kept.

    `supersedes` is the fingerprint of the labels in another format that these were edited from.
    """
    root = Element("annotation") if earlier is None else copy.deepcopy(earlier)
    if earlier is None:
        _set(root, "folder", printable(picture.parent.name))
    if supersedes:
        root.set(SUPERSEDES, UNKNOWN_ORIGIN if supersedes is True else supersedes)
    _set(root, "filename", printable(picture.name))
    for field, value in zip(("width", "height"), size, strict=True):
        _set(root, f"size/{field}", value)
    if earlier is None:
        _set(root, "size/depth", 3)
        _set(root, "segmented", 0)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag != "object"]

    for box, origin in zip(boxes, origins or [None] * len(boxes), strict=True):
        element = Element("object") if origin is None else copy.deepcopy(origin)
        _set(element, "name", box.label)
        if origin is None:
            for field, default in (("pose", "Unspecified"), ("truncated", 0), ("difficult", 0)):
                _set(element, field, default)
        if origin is None or box_of(origin).xyxy != box.xyxy:
            for edge, position in zip(EDGES, box.xyxy, strict=True):
                _set(element, f"bndbox/{edge}", round(position))
            for rotation in element.iterfind(_ROTATION):
                rotation.text = "0"
        root.append(element)
    ElementTree.indent(root, "\t")
    return ElementTree.tostring(root, encoding="unicode").encode() + b"\n"
