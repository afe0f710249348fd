"""COCO JSON: a corner and a size for each box, with pictures and classes by id."""

from pathlib import Path
from typing import Any

from teachcam.boxes import Box
from teachcam.labels.record import LabelError, NotLabelsError, Record, class_name, number, stated_size


def recognises(content: Any) -> bool:
    return isinstance(content, dict) and "images" in content and "annotations" in content


def read(path: Path, content: dict[str, Any]) -> list[Record]:
    if not any("bbox" in annotation or "category_id" in annotation for annotation in content["annotations"]):
        raise NotLabelsError("COCO JSON with no boxes at all")  # captions, or a list of unlabelled pictures
    # Ids are compared as text, as some tools quote them in one list and not in another.
    names = {str(category["id"]): class_name(category["name"]) for category in content.get("categories", [])}
    declared = tuple(names.values())
    records = {
        str(image["id"]): Record(
            path,
            str(image["file_name"]),
            size=stated_size(image.get("width"), image.get("height")),
            declared_names=declared,
        )
        for image in content["images"]
    }
    if len(records) < len(content["images"]) or len(names) < len(content.get("categories", [])):
        raise LabelError("two pictures or two classes have the same id")

    for annotation in content["annotations"]:
        record = records.get(str(annotation["image_id"]))
        if record is None:
            raise LabelError(f"an annotation belongs to image id {annotation['image_id']}, which is not listed")
        try:
            if annotation.get("iscrowd") in (1, "1"):
                record.crowds += 1
            else:
                record.boxes.append(_box(annotation, names))
        except LabelError as error:
            record.fault = f"{record.reference}: {error}"
    return list(records.values())


def _box(annotation: dict[str, Any], names: dict[str, str]) -> Box:
    class_id, values = str(annotation.get("category_id")), annotation.get("bbox")
    if class_id not in names:
        raise LabelError(f"class id {class_id} has no name")
    if not isinstance(values, list) or len(values) != 4:
        raise LabelError("a bbox must have four numbers")
    x, y, width, height = (number(value, "a bbox value") for value in values)
    return Box(names[class_id], (x, y, x + width, y + height))
