"""Label Studio's own JSON export: a task for each picture, with regions in per cent of it."""

from typing import Any

from teachcam.boxes import Box
from teachcam.dataset.formats.file import LabelFile
from teachcam.dataset.formats.record import LabelError, NotLabelsError, Record, class_name, number, numbers
from teachcam.dataset.formats.shapes import Edges, from_corner, hull, of_ellipse, turned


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
            for region in _regions(submitted[0]["result"]):
                _add(record, region)
        records.append(record)
    if all(record.is_empty for record in records):
        raise NotLabelsError("Label Studio JSON with no boxes at all")
    return records


def _regions(results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A region's shape, its class and any remarks on it may come as several results with one id."""
    regions: dict[object, dict[str, Any]] = {}
    for index, result in enumerate(results):
        value = result.get("value", {})
        if "original_width" in result or "x" in value or "points" in value:  # and not a remark on the whole picture
            regions.setdefault(result.get("id", index), {}).update(result | value)
    return list(regions.values())


def _add(record: Record, region: dict[str, Any]) -> None:
    names = [name for key, values in region.items() if key.endswith("labels") for name in values]
    width, height = numbers(region, "original_width", "original_height")
    if min(width, height) <= 0:
        raise LabelError("its size is 0")
    if edges := _edges(region, width / 100, height / 100):
        x0, y0, x1, y1 = edges
        name = class_name(names[0] if names else None)
        record.boxes.append(Box(name, (x0 / width, y0 / height, x1 / width, y1 / height)))
    else:
        record.dropped.append("a brush stroke or a keypoint")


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
