"""CreateML JSON: a centre and a size for each box. LabelImg writes a file for each picture, others one for all."""

from pathlib import Path
from typing import Any

from teachcam.boxes import Box
from teachcam.labels.record import LabelError, Record, class_name, from_centre, number

_PICTURE_KEYS = ("image", "imagefilename", "imageFilename")
_BOX_KEYS = ("annotations", "annotation")


def _first(entry: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((entry[key] for key in keys if key in entry), None)


def recognises(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and None not in (_first(first, _PICTURE_KEYS), _first(first, _BOX_KEYS))


def read(path: Path, content: list[dict[str, Any]]) -> list[Record]:
    records = []
    for entry in content:
        record = Record(path, _first(entry, _PICTURE_KEYS).strip(), sidecar=len(content) == 1)
        try:
            for annotation in _first(entry, _BOX_KEYS):
                values = (number(annotation["coordinates"].get(key), key) for key in ("x", "y", "width", "height"))
                record.boxes.append(Box(class_name(annotation.get("label")), from_centre(*values)))
        except LabelError as error:
            record.fault = f"{record.reference}: {error}"
        records.append(record)
    return records
