"""YOLO text labels: a line for each object, with its class id and then fractions of the picture."""

from teachcam.boxes import Box, Boxes
from teachcam.dataset.formats.file import ClassList, LabelFile
from teachcam.dataset.formats.record import LabelError, Record, number
from teachcam.dataset.formats.shapes import MAX_FRACTION, Edges, from_centre, hull
from teachcam.dataset.formats.yolo_rows import Kind, kind_in, lines_of


def recognises(file: LabelFile) -> bool:
    return True  # even an empty file, which marks a picture with no object


def read(file: LabelFile) -> list[Record]:
    lines, classes = lines_of(file), file.folder.classes()
    declared = tuple(classes.names.values()) if classes else ()
    record = Record(file.path, sidecar=True, fractions=True, declared_names=declared)
    for count, (class_id, *fields) in lines:
        kind = kind_in(file.folder) if len(fields) > 5 else None
        try:
            name = _name(class_id, classes)
            record.boxes.append(Box(name, _edges([number(text, "a coordinate") for text in fields], kind)))
        except LabelError as error:
            raise LabelError(f"line {count}: {error}") from None
        record.predicted |= len(fields) == 5 or kind is Kind.TRACKED
    return [record]


def _name(text: str, classes: ClassList | None) -> str:
    class_id = number(text, "the class id")
    if classes is None:
        raise LabelError(f"class id {text} has no name: add a classes.txt with one name a line")
    if class_id not in classes.names:
        raise LabelError(f"class id {text} has no name in the list of {len(classes.names)} classes")
    return classes.names[int(class_id)]


def _edges(values: list[float], kind: Kind | None) -> Edges:
    if kind is Kind.UNSURE:
        raise LabelError(
            'its numbers may be an outline, or a box and keypoints; add "task: segment" or "task: pose" to a data.yaml'
        )
    is_scored = len(values) == 5 and (0 <= values[4] <= 1 or values[4].is_integer())  # a score, or a track id
    if is_scored or kind in (Kind.KEYPOINTS, Kind.TRACKED):
        values, kind = values[:4], None
    if len(values) < 4 or len(values) % 2:
        raise LabelError(f"{len(values)} numbers follow the class id, where a box has 4")
    if any(abs(value) > MAX_FRACTION for value in values):
        raise LabelError("coordinates must be fractions of the picture, from 0 to 1")
    return hull(values) if kind is Kind.OUTLINE else from_centre(*values)


def to_text(boxes: Boxes, width: int, height: int) -> str:
    lines = []
    for class_id, (x0, y0, x1, y1) in zip(boxes.class_ids, boxes.scaled(1 / width, 1 / height).xyxy, strict=True):
        lines.append(f"{class_id} {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n")
    return "".join(lines)
