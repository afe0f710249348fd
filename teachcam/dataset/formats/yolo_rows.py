"""What a long YOLO row holds. One row alone cannot tell an outline from a box with extras, so its folder decides."""

import enum
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from teachcam.dataset.formats.file import Folder, LabelFile
from teachcam.dataset.formats.record import LOOKS_NUMERIC, LabelError, NotLabelsError, number
from teachcam.dataset.formats.shapes import from_centre
from teachcam.errors import UserError

ROWS_SAMPLED = 300
MOST = 0.8  # of the rows, as some keypoints stray from their box
MARGIN = 0.02

Row = list[float]  # what follows the class id


class Kind(enum.Enum):
    OUTLINE = enum.auto()
    KEYPOINTS = enum.auto()
    TRACKED = enum.auto()  # a box, a score and a track id
    UNSURE = enum.auto()


def lines_of(file: LabelFile) -> list[tuple[int, list[str]]]:
    """The number and fields of each line that has any."""
    file.check_sidecar_size()
    lines = [(count, fields) for count, line in enumerate(file.text.splitlines(), 1) if (fields := _fields(line))]
    if lines and not any(len(fields) > 1 and LOOKS_NUMERIC.fullmatch(fields[1]) for _, fields in lines):
        raise NotLabelsError("text, but not YOLO labels")
    return lines


def _fields(line: str) -> list[str]:
    """Commas separate the fields where nothing else does. Otherwise they are decimal commas."""
    line = line.partition("#")[0].strip()
    return line.split(",") if line and len(line.split()) == 1 else line.replace(", ", " ").split()


@lru_cache(maxsize=16)
def kind_in(folder: Folder) -> Kind:
    classes = folder.classes()
    if classes and classes.task:
        return Kind.KEYPOINTS if classes.task == "pose" else Kind.OUTLINE
    rows = list(islice(_long_rows(folder), ROWS_SAMPLED))
    boxed = [row for row in rows if _starts_with_box(row)]
    if len(boxed) < MOST * len(rows):
        return Kind.OUTLINE
    if any(all(len(row) == 6 and row[column].is_integer() for row in rows) for column in (4, 5)):
        return Kind.TRACKED
    if all(len(row) % 3 == 1 and set(row[6::3]) <= {0, 1, 2} for row in rows):  # hidden, covered or visible
        return Kind.KEYPOINTS
    fitting = [row for row in boxed if _holds_its_points(row) and not _is_plainly_an_outline(row)]
    # Every object has the same keypoints; and an outline's second point would lie among the others.
    is_regular = len({len(row) for row in rows}) == 1 or not all(_holds(row, row[2], row[3]) for row in fitting)
    return Kind.UNSURE if is_regular and len(fitting) >= MOST * len(rows) else Kind.OUTLINE


def _long_rows(folder: Folder) -> Iterator[Row]:
    for path in folder.files:
        if path.suffix.lower() == ".txt":
            with suppress(LabelError, UserError, OSError):  # reported when that file's turn comes
                lines = lines_of(LabelFile(path))
                yield from ([number(text, "") for text in fields[1:]] for _, fields in lines if len(fields) > 6)


def _starts_with_box(row: Row) -> bool:
    return all(-MARGIN <= edge <= 1 + MARGIN for edge in from_centre(*row[:4]))


def _holds(row: Row, x: float, y: float) -> bool:
    return abs(x - row[0]) <= row[2] / 2 + MARGIN and abs(y - row[1]) <= row[3] / 2 + MARGIN


def _holds_its_points(row: Row) -> bool:
    """With or without a score for each. A keypoint that is not marked lies at 0, 0."""
    for step in (2, 3):
        points = [(x, y) for x, y in zip(row[4::step], row[5::step], strict=False) if x or y]
        if sum(_holds(row, x, y) for x, y in points) >= MOST * len(points):
            return True
    return False


def _is_plainly_an_outline(row: Row) -> bool:
    """It ends where it began, or it is a rectangle at any angle."""
    is_rectangle = len(row) == 8 and all(abs(row[i] + row[i + 4] - row[i + 2] - row[i + 6]) < 0.005 for i in (0, 1))
    return is_rectangle or (len(row) >= 8 and row[:2] == row[-2:] and len(row) % 2 == 0)
