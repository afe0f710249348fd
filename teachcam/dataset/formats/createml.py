"""CreateML JSON: a centre and a size for each box. LabelImg writes a file for each picture, others one for all."""

from typing import Any

from teachcam.boxes import Box
from teachcam.dataset.formats.file import LabelFile
from teachcam.dataset.formats.record import Record, class_name, numbers
from teachcam.dataset.formats.shapes import from_centre

_PICTURE_KEYS = ("image", "imagefilename", "imageFilename")
_BOX_KEYS = ("annotations", "annotation")


def _first(entry: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((entry[key] for key in keys if key in entry), None)


def recognises(file: LabelFile) -> bool:
    return all(_first(file.first_entry(), keys) is not None for keys in (_PICTURE_KEYS, _BOX_KEYS))


def read(file: LabelFile) -> list[Record]:
    records = []
    is_sidecar = len(file.json) == 1
    for entry in file.json:
        record = Record(file.path, _first(entry, _PICTURE_KEYS).strip(), sidecar=is_sidecar, listed=not is_sidecar)
        with record.noting_faults():
            for annotation in _first(entry, _BOX_KEYS):
                edges = from_centre(*numbers(annotation["coordinates"], "x", "y", "width", "height"))
                record.boxes.append(Box(class_name(annotation.get("label")), edges))
        records.append(record)
    return records
