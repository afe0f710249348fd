"""COCO JSON: a corner and a size for each box, with pictures and classes by id."""

import re
from typing import Any

from teachcam.boxes import Box
from teachcam.dataset.formats.file import LabelFile
from teachcam.dataset.formats.record import LabelError, NotLabelsError, Record, class_name, number, stated_size
from teachcam.dataset.formats.shapes import MAX_FRACTION, from_corner, hull, turned

_SISTER = re.compile(r"^(person_keypoints|stuff|panoptic)(?=[_.])")


def recognises(file: LabelFile) -> bool:
    return file.has_keys("images", "annotations")


def read(file: LabelFile) -> list[Record]:
    content, annotations = file.json, file.json["annotations"]
    instances = file.path.with_name(_SISTER.sub("instances", file.path.name))
    if instances != file.path and instances in file.folder.files:
        raise NotLabelsError(f"a sister of {instances.name}, which has the boxes")
    if not any(annotation.get("bbox") or annotation.get("segmentation") for annotation in annotations):
        raise NotLabelsError("COCO JSON with no boxes at all")  # captions, tags, or a list of unlabelled pictures
    # Ids are compared as text, as some tools quote them in one list and not in another.
    names = {str(category["id"]): class_name(category["name"]) for category in content.get("categories", [])}
    declared = tuple(names.values())
    records = {
        str(image["id"]): Record(
            file.path,
            str(image["file_name"]),
            size=stated_size(image.get("width"), image.get("height")),
            declared_names=declared,
            listed=True,
        )
        for image in content["images"]
    }
    if len(records) < len(content["images"]) or len(names) < len(content.get("categories", [])):
        raise LabelError("two pictures or two classes have the same id")

    are_all_masks = all(map(_is_mask, annotations))
    for annotation in annotations:
        record = records.get(str(annotation["image_id"]))
        if record is None:
            raise LabelError(f"an annotation belongs to image id {annotation['image_id']}, which is not listed")
        # CVAT, which also adds attributes, calls every painted mask a crowd.
        is_painted = _is_mask(annotation) and (are_all_masks or "attributes" in annotation)
        if annotation.get("iscrowd") in (1, "1") and not is_painted:
            record.dropped.append("a crowd region")
        else:
            with record.noting_faults():
                record.boxes.append(_box(annotation, names))

    if all(abs(edge) <= MAX_FRACTION for record in records.values() for box in record.boxes for edge in box.xyxy):
        for record in records.values():
            record.fractions = True
    return list(records.values())


def _is_mask(annotation: dict[str, Any]) -> bool:
    return isinstance(annotation.get("segmentation"), dict)


def _box(annotation: dict[str, Any], names: dict[str, str]) -> Box:
    class_id, values, outlines = (
        str(annotation.get("category_id")),
        annotation.get("bbox"),
        annotation.get("segmentation"),
    )
    if class_id not in names:
        raise LabelError(f"class id {class_id} has no name")
    if not values and outlines and isinstance(outlines, list):
        return Box(names[class_id], hull([number(value, "a point") for outline in outlines for value in outline]))
    if not isinstance(values, list) or len(values) != 4:
        raise LabelError("a bbox must have four numbers")
    edges = from_corner(*(number(value, "a bbox value") for value in values))
    attributes = annotation.get("attributes")
    if isinstance(attributes, dict) and not outlines:  # CVAT gives a rectangle as it was before it was turned
        edges = turned(edges, number(attributes.get("rotation") or 0, "rotation"))
    return Box(names[class_id], edges)
