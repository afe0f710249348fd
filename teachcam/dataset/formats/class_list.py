"""The lists that name YOLO's class ids: LabelImg's classes.txt, Darknet's obj.names and Ultralytics' data.yaml."""

from contextlib import suppress
from pathlib import Path

import yaml

from teachcam.dataset.formats.file import ClassList, LabelFile
from teachcam.dataset.formats.record import LabelError, NotLabelsError, class_name, number

YAML_SUFFIXES = (".yaml", ".yml")


def is_class_list(path: Path) -> bool:
    if path.suffix.lower() == ".labels":
        with suppress(OSError), path.open("rb") as file:
            return b"{" not in file.read(16)  # Edge Impulse's are JSON
    return path.name.lower() in ("classes.txt", "labels.txt", "names.txt", "predefined_classes.txt") or (
        path.suffix.lower() in (".names", *YAML_SUFFIXES)
    )


def read(file: LabelFile) -> ClassList:
    file.check_sidecar_size()
    if file.path.suffix.lower() in YAML_SUFFIXES:
        return _from_yaml(file.text)
    return ClassList({index: class_name(line) for index, line in enumerate(file.text.splitlines()) if line.strip()})


def _from_yaml(text: str) -> ClassList:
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
    task = content["task"] if content.get("task") in ("pose", "segment", "obb") else ""
    return ClassList(dict(sorted(by_id.items())), parts, "pose" if "kpt_shape" in content else task)
