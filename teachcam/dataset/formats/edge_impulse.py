"""Edge Impulse's bounding_boxes.labels and info.labels: JSON with a corner and a size for each box."""

from teachcam.boxes import Box
from teachcam.dataset.formats.file import LabelFile
from teachcam.dataset.formats.record import NotLabelsError, Record, class_name, numbers
from teachcam.dataset.formats.shapes import from_corner


def recognises(file: LabelFile) -> bool:
    return file.has_keys("boundingBoxes") or (file.path.suffix.lower() == ".labels" and file.has_keys("files"))


def read(file: LabelFile) -> list[Record]:
    entries = file.json.get("files") or [
        {"path": name, "boundingBoxes": boxes} for name, boxes in file.json.get("boundingBoxes", {}).items()
    ]
    if not any(entry.get("boundingBoxes") for entry in entries):
        raise NotLabelsError("Edge Impulse labels with no boxes at all")
    records = []
    for entry in entries:
        record = Record(file.path, str(entry["path"]), part=str(entry.get("category", "")), listed=True)
        with record.noting_faults():
            for box in entry.get("boundingBoxes") or []:
                edges = from_corner(*numbers(box, "x", "y", "width", "height"))
                record.boxes.append(Box(class_name(box.get("label")), edges))
        records.append(record)
    return records
