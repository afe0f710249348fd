"""YOLO text labels, with class names from LabelImg's classes.txt, Darknet's obj.names or Ultralytics' data.yaml."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from teachcam.boxes import Box, Boxes
from teachcam.labels.record import (
    LabelError,
    NotLabelsError,
    Record,
    check_sidecar_size,
    class_name,
    from_centre,
    number,
)
from teachcam.system.text import read_text

YAML_SUFFIXES = (".yaml", ".yml")
_MAX_FRACTION = 1.5  # beyond this a value is in pixels, and not a box somewhat past the edge


@dataclass(frozen=True)
class ClassList:
    names: dict[int, str]
    parts: dict[str, list[str]] = field(default_factory=dict)  # data.yaml's train, val and test
    has_keypoints: bool = False


def is_class_list(path: Path) -> bool:
    return path.name.lower() in ("classes.txt", "labels.txt", "names.txt", "predefined_classes.txt") or (
        path.suffix.lower() in (".names", ".labels", *YAML_SUFFIXES)
    )


def read_class_list(path: Path) -> ClassList:
    check_sidecar_size(path)
    text = read_text(path)
    if path.suffix.lower() not in YAML_SUFFIXES:
        return ClassList({index: class_name(line) for index, line in enumerate(text.splitlines()) if line.strip()})
    try:
        content = yaml.load(text, yaml.BaseLoader)  # every value stays text: a class may be called "no" or "007"
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise LabelError(f"{where}the YAML is damaged ({error.problem})") from None
    except (yaml.YAMLError, RecursionError):
        raise LabelError("the YAML is damaged") from None
    if not isinstance(content, dict) or not isinstance(content.get("names"), list | dict):
        raise NotLabelsError("YAML with no list of names")
    names = content["names"] if isinstance(content["names"], dict) else dict(enumerate(content["names"]))
    parts = {
        key: content[key] for key in ("train", "val", "valid", "test") if content.get(key) not in (None, "", "null")
    }
    parts = {key: paths if isinstance(paths, list) else [paths] for key, paths in parts.items()}
    if not all(isinstance(text, str) for texts in (names.values(), *parts.values()) for text in texts):
        raise LabelError("its names and paths must be plain text")
    by_id = {int(number(key, "a class id")): class_name(name) for key, name in names.items()}
    return ClassList(dict(sorted(by_id.items())), parts, "kpt_shape" in content)


def read(path: Path, classes: ClassList | None) -> list[Record]:
    check_sidecar_size(path)
    lines = [(count, _fields(line)) for count, line in enumerate(read_text(path).splitlines(), 1)]
    lines = [(count, fields) for count, fields in lines if fields]
    if lines and not any(len(fields) > 1 and re.fullmatch(r"-?[\d.,]+", fields[1]) for _, fields in lines):
        raise NotLabelsError("text, but not YOLO labels")
    record = Record(path, sidecar=True, fractions=True, declared_names=tuple(classes.names.values()) if classes else ())
    for count, fields in lines:
        try:
            record.boxes.append(_box(fields, classes))
        except LabelError as error:
            raise LabelError(f"line {count}: {error}") from None
    return [record]


def _fields(line: str) -> list[str]:
    """Commas separate the fields where nothing else does. Otherwise they are decimal commas."""
    line = line.partition("#")[0].strip()
    return line.split(",") if line and len(line.split()) == 1 else line.replace(", ", " ").split()


def _box(fields: list[str], classes: ClassList | None) -> Box:
    class_id = number(fields[0], "the class id")
    if classes is None:
        raise LabelError(f"class id {fields[0]} has no name: add a classes.txt with one name a line")
    if class_id not in classes.names:
        raise LabelError(f"class id {fields[0]} has no name in the list of {len(classes.names)} classes")
    values = [number(text, "a coordinate") for text in (fields[1:5] if classes.has_keypoints else fields[1:])]
    if any(abs(value) > _MAX_FRACTION for value in values):
        raise LabelError("coordinates must be fractions of the picture, from 0 to 1")
    name = classes.names[int(class_id)]
    if len(values) in (4, 5):  # a fifth is a detector's confidence
        return Box(name, from_centre(*values[:4]))
    if len(values) >= 6 and len(values) % 2 == 0:  # an outline
        return Box(name, (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])))
    raise LabelError(f"{len(values)} numbers follow the class id, where a box has 4")


def to_text(boxes: Boxes, width: int, height: int) -> str:
    lines = []
    for class_id, (x0, y0, x1, y1) in zip(boxes.class_ids, boxes.scaled(1 / width, 1 / height).xyxy, strict=True):
        lines.append(f"{class_id} {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n")
    return "".join(lines)
