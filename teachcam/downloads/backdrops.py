"""Turning Pascal VOC's archive into a folder of small photographs, with a table of what each shows."""

import csv
from pathlib import Path

from teachcam.boxes import Boxes
from teachcam.dataset.formats import voc
from teachcam.downloads.archive import unpack
from teachcam.pictures import encode_jpeg, read_picture, shrink
from teachcam.system.progress import ShowProgress

SIDE = 384
QUALITY = 88
PICTURES, LABELS = "images", "labels.csv"


def prepare_backdrops(archive: Path, scratch: Path, out: Path, progress: ShowProgress) -> None:
    unpack(archive, "VOC2007", {"JPEGImages": ".jpg", "Annotations": ".xml"}, scratch)
    originals = sorted((scratch / "JPEGImages").iterdir())
    (out / PICTURES).mkdir()
    with (out / LABELS).open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["filename", "class", *voc.EDGES])
        for original in progress(originals, len(originals), "Shrinking the photographs"):
            picture = read_picture(original)
            small = shrink(picture, SIDE)
            (out / PICTURES / original.name).write_bytes(encode_jpeg(small, QUALITY))
            scale = max(small.shape) / max(picture.shape)
            xml = scratch / "Annotations" / f"{original.stem}.xml"
            boxes = Boxes.of(voc.record_of(voc.parse(xml), xml).boxes).scaled(scale, scale)
            table.writerows([original.name, box.label, *map(round, box.xyxy)] for box in boxes)


def is_present(folder: Path) -> bool:
    return (folder / LABELS).is_file() and (folder / LABELS).stat().st_size > 0 and any((folder / PICTURES).glob("*"))


def is_intact(folder: Path) -> bool:
    """Whether the table ends with a whole row, and each photograph that it lists ends as a JPEG does."""
    table = (folder / LABELS).read_text("utf-8", "replace")
    listed = {folder / PICTURES / row[0] for row in csv.reader(table.splitlines()[1:]) if row}
    return table.endswith("\n") and all(path.is_file() and path.read_bytes().endswith(b"\xff\xd9") for path in listed)
