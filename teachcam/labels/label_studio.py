"""Label Studio's own JSON export: a task for each picture, with regions in per cent of it."""

from typing import Any

from teachcam.boxes import Box
from teachcam.labels.file import LabelFile
from teachcam.labels.record import LabelError, NotLabelsError, Record, class_name, number, numbers
from teachcam.labels.shapes import Edges, from_corner, hull, of_ellipse, turned


def recognises(file: LabelFile) -> bool:
    return isinstance(file.first_entry().get("data"), dict) and "annotations" in file.first_entry()


def read(file: LabelFile) -> list[Record]:
    records = []
    for task in file.json:
        submitted = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
        if not submitted:  # skipped, or not yet reached
            continue
        address = task["data"].get("image") or next(iter(task["data"].values()), "")  # a project may rename the key
        record = Record(file.path, str(address), fractions=True)
        with record.noting_faults():
            if len(submitted) > 1:
                raise LabelError("it was labelled more than once; keep one annotation")
            for region in submitted[0]["result"]:
                if "original_width" in region and region["type"] not in ("choices", "textarea", "rating", "number"):
                    _add(record, region)
        records.append(record)
    if all(record.is_empty for record in records):
        raise NotLabelsError("Label Studio JSON with no boxes at all")
    return records


def _add(record: Record, region: dict[str, Any]) -> None:
    """A region with no class of its own is repeated as one of type `labels`, which has."""
    value = region["value"]
    if names := value.get(region["type"]):
        width, height = numbers(region, "original_width", "original_height")
        if min(width, height) <= 0:
            raise LabelError("its size is 0")
        if edges := _edges(value, width / 100, height / 100):
            x0, y0, x1, y1 = edges
            record.boxes.append(Box(class_name(names[0]), (x0 / width, y0 / height, x1 / width, y1 / height)))
            return
    if names or region["type"].endswith("labels"):
        record.dropped.append(f"a {region['type']} region" if names else "a region with no class")


def _edges(value: dict[str, Any], across: float, down: float) -> Edges | None:
    """In pixels, as only there does a turn keep a shape. `across` and `down` are the pixels in one per cent."""
    degrees = number(value.get("rotation") or 0, "rotation")
    if "points" in value:
        points = value["points"]
        return hull([number(point[i], "a point") * scale for point in points for i, scale in enumerate((across, down))])
    if "radiusX" in value:
        x, y, x_radius, y_radius = numbers(value, "x", "y", "radiusX", "radiusY")
        return of_ellipse(x * across, y * down, x_radius * across, y_radius * down, degrees)
    if "height" in value:
        x, y, width, height = numbers(value, "x", "y", "width", "height")
        edges = from_corner(x * across, y * down, width * across, height * down)
        return turned(edges, degrees, pivot=edges[:2])
    return None
