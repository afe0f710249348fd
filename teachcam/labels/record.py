"""What a label file says about one picture."""

import math
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from teachcam.boxes import Box

MAX_SIDECAR_BYTES = 10_000_000
MAX_NAME_LENGTH = 200
MAX_BOXES_PER_PICTURE = 10_000


class LabelError(ValueError):
    """The cause of a fault in a label file. Whoever catches it adds the file's name."""


class NotLabelsError(LabelError):
    """The file is intact, but holds something else."""


@dataclass
class Record:
    source: Path
    reference: str = ""  # the picture's name, as the file gives it
    sidecar: bool = False  # the file is named after its picture, which counts for more than `reference`
    boxes: list[Box] = field(default_factory=list)
    size: tuple[float, float] | None = None  # of the picture, as stated
    fractions: bool = False  # boxes are in fractions of the picture, and not pixels
    declared_names: tuple[str, ...] = ()
    crowds: int = 0  # regions that mark many objects at once, which are no boxes
    part: str = ""  # train, val or test, where a table has a column for it
    supersedes: bool = False  # it was edited from the picture's labels in other formats, which are out of date
    fault: str = ""


def number(value: object, what: str) -> float:
    """Decimal commas are accepted, as some tools write numbers in the user's locale."""
    try:
        parsed = float(str(value).replace(",", "."))
    except ValueError:
        parsed = math.nan
    if not abs(parsed) < 1e9:
        raise LabelError(f"{what} is missing" if value in (None, "") else f"{what} is {value!r:.40}, not a number")
    return parsed


def stated_size(width: object, height: object) -> tuple[float, float] | None:
    """The picture knows its own size, so a file need not."""
    try:
        return number(width, "width"), number(height, "height")
    except LabelError:
        return None


def class_name(value: object) -> str:
    name = unicodedata.normalize("NFC", "" if value is None else str(value)).strip()
    if not name:
        raise LabelError("a box has no class name")
    if len(name) > MAX_NAME_LENGTH or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise LabelError(f"the class name {name!r:.40} has control characters or over {MAX_NAME_LENGTH} letters")
    return name


def from_centre(x: float, y: float, width: float, height: float) -> tuple[float, float, float, float]:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def check_sidecar_size(path: Path) -> None:
    if path.stat().st_size > MAX_SIDECAR_BYTES:
        raise LabelError(f"larger than {MAX_SIDECAR_BYTES // 10**6} MB, too much for one picture's labels")
