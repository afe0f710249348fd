"""Pascal VOC XML. LabelImg writes zero-based edges, so nothing is subtracted."""

import copy
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import defusedxml.ElementTree

from teachcam.boxes import Box
from teachcam.labels.record import (
    LabelError,
    NotLabelsError,
    Record,
    check_sidecar_size,
    class_name,
    number,
    stated_size,
)
from teachcam.system.text import read_text

EDGES = ("xmin", "ymin", "xmax", "ymax")
MAX_DEPTH = 50
SUPERSEDES = "supersedes_other_formats"  # our own attribute of <annotation>
_KNOWN_TAGS = {"annotation", "filename", "size", "width", "height", "object", "name", "bndbox", *EDGES}


def parse(path: Path) -> Element:
    check_sidecar_size(path)
    try:
        root = defusedxml.ElementTree.fromstring(read_text(path, encodings=None).lstrip())
    except defusedxml.DefusedXmlException:
        raise LabelError("it declares XML entities, which are refused") from None
    except ElementTree.ParseError as error:
        raise LabelError(f"the XML is damaged or cut off ({error})") from None
    level = [root]
    for _ in range(MAX_DEPTH):
        for element in level:  # a namespace or capitals would hide the objects
            element.tag = element.tag.rpartition("}")[2]
            element.tag = element.tag.lower() if element.tag.lower() in _KNOWN_TAGS else element.tag
        level = [child for element in level for child in element]
    if level:
        raise LabelError(f"the XML is nested more than {MAX_DEPTH} deep")
    if root.tag != "annotation":
        raise NotLabelsError("XML, but not Pascal VOC")
    return root


def box_of(element: Element) -> Box:
    """Only the object's own box: those of its <part>s are no objects."""
    if len(element.findall("bndbox")) != 1:
        raise LabelError("an <object> must have exactly one <bndbox>")
    x0, y0, x1, y1 = (number(element.findtext(f"bndbox/{edge}"), f"<{edge}>") for edge in EDGES)
    return Box(class_name(element.findtext("name")), (x0, y0, x1, y1))


def record_of(root: Element, path: Path) -> Record:
    boxes = [box_of(element) for element in root.iter("object")]
    if not boxes and next(root.iter("bndbox"), None) is not None:
        raise LabelError("it has a <bndbox> outside any <object>")
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    reference = (root.findtext("filename") or "").strip()
    return Record(path, reference, sidecar=True, boxes=boxes, size=size, supersedes=root.get(SUPERSEDES) == "yes")


def read(path: Path) -> list[Record]:
    return [record_of(parse(path), path)]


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
    supersedes: bool = False,
) -> bytes:
    """The file that LabelImg would write. Fields of the `earlier` file, and of each box's origin in it, are kept."""
    root = Element("annotation") if earlier is None else copy.deepcopy(earlier)
    if earlier is None:
        _set(root, "folder", picture.parent.name)
    if supersedes:
        root.set(SUPERSEDES, "yes")
    _set(root, "filename", picture.name)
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
        root.append(element)
    ElementTree.indent(root, "\t")
    return ElementTree.tostring(root, encoding="unicode").encode() + b"\n"
