"""The JSON that labelme, AnyLabeling and X-AnyLabeling save for each picture."""

import math

from teachcam.boxes import Box
from teachcam.dataset.formats.file import LabelFile
from teachcam.dataset.formats.record import LabelError, Record, class_name, number, stated_size
from teachcam.dataset.formats.shapes import hull, joined, of_ellipse

# The points of a turned rectangle are its turned corners, and those of a mask are the corners of its box.
_AREAS = ("rectangle", "polygon", "rotation", "oriented_rectangle", "quadrilateral", "mask")
_NO_AREAS = ("point", "points", "line", "linestrip", "cuboid")


def recognises(file: LabelFile) -> bool:
    return file.has_keys("shapes") and (file.has_keys("imagePath") or file.has_keys("version"))


def read(file: LabelFile) -> list[Record]:
    content = file.json
    size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
    record = Record(file.path, content.get("imagePath") or "", sidecar=True, size=size)
    if not isinstance(record.reference, str):
        raise LabelError("imagePath is not text")
    parts = []
    for shape in content["shapes"]:
        kind = (shape.get("shape_type") or "polygon").strip().lower()  # as all were at first
        points = [number(value, "a point") for point in shape["points"] for value in point]
        name = class_name(shape.get("label"))
        group = None if shape.get("group_id") in (None, "") else str(shape["group_id"])  # 0 is a group too
        if name == "__ignore__":
            record.dropped.append("a region to ignore")
        elif kind in _AREAS:
            parts.append((Box(name, hull(points)), group))
        elif kind == "circle":  # its centre, and a point on its rim
            radius = math.hypot(points[2] - points[0], points[3] - points[1])
            parts.append((Box(name, of_ellipse(points[0], points[1], radius, radius)), group))
        elif kind in _NO_AREAS:
            record.dropped.append(f"a {kind} shape")
        else:
            raise LabelError(f"the shape type {kind!r:.40} is not known")
    record.boxes = joined(parts)
    return [record]
