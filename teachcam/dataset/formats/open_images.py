"""Open Images calls its classes by ids such as /m/01g317, and names them in a second table."""

import csv

from teachcam.dataset.formats.record import LabelError, Record, class_name


def is_id(label: str) -> bool:
    return label.startswith(("/m/", "/g/"))


def names_in(table: str) -> dict[str, str]:
    """Empty unless the table is such a list."""
    lines = (line for line in table.splitlines() if is_id(line.lstrip('"')))
    rows = (next(csv.reader([line], delimiter=_delimiter(line))) for line in lines if len(line) < 1000)
    return {row[0].strip(): row[1] for row in rows if len(row) > 1}


def _delimiter(line: str) -> str:
    return next((letter for letter in line if letter in ",;\t|"), ",")


def rename(record: Record, names: dict[str, str]) -> None:
    with record.noting_faults():
        for index, box in enumerate(record.boxes):
            if is_id(box.label):
                if box.label not in names:
                    raise LabelError(f"class id {box.label} has no name: add Open Images' class-descriptions CSV")
                record.boxes[index] = box._replace(label=class_name(names[box.label]))
