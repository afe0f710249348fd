"""What a label file says about one picture."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from teachcam.boxes import Box

MAX_NAME_LENGTH = 200
MAX_BOXES_PER_PICTURE = 10_000
LOOKS_NUMERIC = re.compile(r"-?[\d.,]+([eE][-+]?\d+)?")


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
    dropped: list[str] = field(default_factory=list)  # shapes that give no box, such as "a crowd region"
    part: str = ""  # train, val or test, where the file says
    listed: bool = False  # the file lists every picture, even those that nobody has looked at
    predicted: bool = False  # its rows have scores or track ids, as a detector's do
    may_hold_sizes: bool = False  # nothing says that the far corners are not widths and heights
    supersedes: str = ""  # the fingerprint of the labels in another format that it was edited from
    format: str = ""  # the title in `formats.FORMATS`
    fault: str = ""

    @property
    def is_empty(self) -> bool:
        return not (self.boxes or self.dropped or self.fault)

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        """In a file for many pictures, one picture's fault leaves the others usable."""
        try:
            yield
        except LabelError as error:
            self.fault = f"{self.reference}: {error}"


def number(value: object, what: str) -> float:
    """Decimal commas are accepted, as some tools write numbers in the user's locale."""
    try:
        parsed = float(str(value).replace(",", "."))
    except ValueError:
        parsed = math.nan
    if not abs(parsed) < 1e9:
        raise LabelError(f"{what} is missing" if value in (None, "") else f"{what} is {value!r:.40}, not a number")
    return parsed


def numbers(fields: Mapping[str, object], *keys: str) -> list[float]:
    return [number(fields.get(key), key) for key in keys]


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


def printable(file_name: str) -> str:
    """Without what XML cannot hold: control characters, and the bytes of a name that is not Unicode."""
    return re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", "\N{REPLACEMENT CHARACTER}", file_name)
