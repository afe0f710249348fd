"""CSV tables with a row for each box, as scripts and spreadsheets save them."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import PurePath

from teachcam.boxes import Box
from teachcam.dataset.formats.file import LabelFile
from teachcam.dataset.formats.record import (
    LOOKS_NUMERIC,
    LabelError,
    NotLabelsError,
    Record,
    class_name,
    number,
    stated_size,
)
from teachcam.dataset.formats.shapes import MAX_FRACTION, from_centre, from_corner
from teachcam.dataset.formats.table_columns import HEADERLESS, Columns, find_columns
from teachcam.pictures import PICTURE_SUFFIXES

MAX_ROWS_ABOVE_HEADER = 50
NEEDS_HEADER = (
    "it has no header, and some of its rows cannot be two corners; "
    "add a first line such as filename,x,y,w,h,class or filename,xmin,ymin,xmax,ymax,class"
)
_MAYBE_THOUSANDS = re.compile(r"[1-9]([.,])\d{3}")

Row = tuple[int, list[str]]  # a line number and its cells


def recognises(file: LabelFile) -> bool:
    return True  # its header decides


def read(file: LabelFile) -> list[Record]:
    try:
        columns, rows = _body(file.text)
    except csv.Error as error:
        raise LabelError(f"the table is damaged ({error})") from None
    decimal_marks = {mark for _, cells in rows for index in columns.box if (mark := _decimal_mark(cells[index]))}

    records: list[Record] = []
    record = None
    by_picture: dict[tuple[str, str], Record] = {}
    for line, cells in rows:
        reference, label = cells[columns.file], cells[columns.label]
        if not reference:
            if any(cells[index] for index in columns.box) and label:
                if record is None:
                    raise LabelError(f"line {line}: a box has no file name")
                record.fault = f"line {line}: a box has no file name; repeat the name on every row"
            continue
        # Names may repeat across a folder for each class, so each class of a picture is paired on its own.
        if (reference, label) not in by_picture:
            size = stated_size(*(cells[index] for index in columns.picture_size)) if columns.picture_size else None
            part = "" if columns.part is None else cells[columns.part]
            records.append(Record(file.path, reference, size=size, part=part))
            by_picture[reference, label] = records[-1]
        record = by_picture[reference, label]
        if columns.crowd is not None and cells[columns.crowd].lower() in ("1", "true"):
            record.dropped.append("a crowd region")
        elif label or any(cells[index] for index in columns.box):  # a name alone marks a picture with no object
            try:
                record.boxes.append(_box(cells, columns, decimal_marks))
            except LabelError as error:
                record.fault = f"line {line}: {error}"
    _judge_numbers(records, columns)
    return records


def _judge_numbers(records: list[Record], columns: Columns) -> None:
    """What only the table as a whole can tell."""
    boxes = [box.xyxy for record in records for box in record.boxes]
    are_fractions = all(abs(edge) <= MAX_FRACTION for edges in boxes for edge in edges)
    if boxes and are_fractions and columns.layout == "corner":
        raise LabelError("x and y are fractions, which may be a corner or a centre: name them cx and cy if centres")
    swapped = sum(x1 < x0 or y1 < y0 for x0, y0, x1, y1 in boxes) if columns is HEADERLESS else 0
    if swapped and swapped >= len(boxes) / 2:
        raise LabelError(NEEDS_HEADER)
    for record in records:
        record.fractions, record.may_hold_sizes = are_fractions, swapped > 0


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)


def _body(text: str) -> tuple[Columns, list[Row]]:
    """The delimiter is the one under which a header, or a headerless row of labels, appears."""
    for delimiter in ",;\t|":
        rows, above = _rows(text, delimiter), []
        for line, cells in itertools.islice(rows, MAX_ROWS_ABOVE_HEADER):
            above.append((line, cells))
            if _is_headerless(cells):
                _refuse_unknown_header(above)
                columns, body = HEADERLESS, [*(row for row in above if _names_picture(row[1])), *rows]
            elif found := find_columns(cells):
                columns, body = found, [row for row in rows if row[1] != cells]
            else:
                continue
            if body and len(body[-1][1]) < len(cells) and text[-1] not in "\r\n" and _names_picture(body[-1][1]):
                raise LabelError(f"line {body[-1][0]} is cut off")
            return columns, [_fitted(row, len(cells)) for row in body]
    raise NotLabelsError("a table with no columns for boxes, such as filename, class, xmin, ymin, xmax, ymax")


def _refuse_unknown_header(rows: list[Row]) -> None:
    """Its third and fourth numbers may be a corner or a size."""
    for line, cells in rows:
        if len(cells) >= 6 and all(cells[:6]) and not _names_picture(cells):
            raise LabelError(
                f"line {line}: these column names are not known; use filename, xmin, ymin, xmax, ymax, class"
            )


def _names_picture(cells: list[str]) -> bool:
    return any(PurePath(cell).suffix.lower() in PICTURE_SUFFIXES for cell in cells)


def _fitted(row: Row, width: int) -> Row:
    line, cells = row
    if any(cells[width:]):
        raise LabelError(f"line {line} has more cells than the first; a value with a comma in it needs quotes")
    return line, cells + [""] * (width - len(cells))


def _is_headerless(cells: list[str]) -> bool:
    return (
        len(cells) >= 6
        and not any(cells[6:])
        and _names_picture(cells[:1])
        and all(LOOKS_NUMERIC.fullmatch(cell) for cell in cells[1:5])
    )


def _decimal_mark(cell: str) -> str:
    """The point or comma in a number, if it cannot be a thousands separator."""
    marks = re.findall("[.,]", cell)
    return marks[-1] if marks and not _MAYBE_THOUSANDS.fullmatch(cell) else ""


def _box(cells: list[str], columns: Columns, decimal_marks: set[str]) -> Box:
    for index in columns.box:
        if (match := _MAYBE_THOUSANDS.fullmatch(cells[index])) and match[1] not in decimal_marks:
            raise LabelError(f"{match[0]} may be a decimal or have a thousands separator; save it with no separator")
    a, b, c, d = (number(cells[index], f"the value in column {index + 1}") for index in columns.box)
    xyxy = {"corners": (a, b, c, d), "corner": from_corner(a, b, c, d), "centre": from_centre(a, b, c, d)}
    return Box(class_name(cells[columns.label]), xyxy[columns.layout])
