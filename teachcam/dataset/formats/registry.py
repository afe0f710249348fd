"""The table of label formats."""

from pathlib import Path
from typing import NamedTuple, Protocol

from teachcam.dataset.formats import coco, createml, cvat, edge_impulse, label_studio, labelme, table, voc, yolo
from teachcam.dataset.formats.file import LabelFile
from teachcam.dataset.formats.record import LabelError, NotLabelsError, Record


class Reader(Protocol):
    def recognises(self, file: LabelFile) -> bool: ...

    def read(self, file: LabelFile) -> list[Record]: ...


class Format(NamedTuple):
    title: str
    suffixes: tuple[str, ...]
    reader: Reader


VOC, YOLO = "Pascal VOC", "YOLO"
# Where a picture is labelled in several, the first is used.
FORMATS = (
    Format(VOC, (".xml",), voc),
    Format("CVAT XML", (".xml",), cvat),
    Format("COCO JSON", (".json",), coco),
    Format("CreateML JSON", (".json",), createml),
    Format(YOLO, (".txt",), yolo),
    Format("CSV", (".csv", ".tsv"), table),
    Format("Label Studio JSON", (".json",), label_studio),
    Format("labelme JSON", (".json",), labelme),
    Format("Edge Impulse labels", (".labels", ".json"), edge_impulse),
)


def formats_for(path: Path) -> list[Format]:
    suffix = path.suffix.lower()
    return [form for form in FORMATS if suffix in form.suffixes]


def read(file: LabelFile) -> list[Record]:
    candidates = formats_for(file.path)
    form = next((form for form in candidates if form.reader.recognises(file)), None)
    if form is None:
        raise NotLabelsError(f"not {' or '.join(form.title for form in candidates)}")
    try:
        records = form.reader.read(file)
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise LabelError(f"a field of this {form.title} is missing or of the wrong kind ({error})") from None
    for record in records:
        record.format = form.title
    return records
