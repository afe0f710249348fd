"""The colour of each object, which it keeps in every model, window and drawn file of this user."""

import functools
import json
import threading
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from teachcam.dataset.class_match import class_key
from teachcam.system.files import write_atomically

Colour = tuple[int, int, int]  # RGB

PALETTE: tuple[Colour, ...] = (  # each light enough to carry black text
    (52, 211, 153),
    (253, 216, 53),
    (77, 148, 255),
    (255, 140, 205),
    (190, 110, 255),
    (255, 150, 40),
    (34, 211, 238),
    (140, 240, 40),
    (255, 90, 90),
    (235, 230, 220),
)
RIGHT_COLOUR, MISSED_COLOUR, FALSE_COLOUR = PALETTE[0], PALETTE[1], PALETTE[8]  # where boxes are judged
FORMAT_VERSION = 1
CROWD = 30  # a model with more classes is a stock one, whose names would use up the colours of the user's own
LOCK_SECONDS = 1
_AT_FIRST = {"rubixcube": 0}
_CHANGING = threading.Lock()


def object_colour(name: str, among: Sequence[str] = ()) -> Colour:
    """A name that is new gets the colour that is rarest `among` those that it is shown with, and then among all."""
    key, known = class_key(name), _known(_file())
    if key and key not in known and len(among) <= CROWD:
        _remember([*among, name])
    return PALETTE[known.get(key, _own_number(key))]


def pass_colour_on(old_name: str, new_name: str) -> None:
    """For an object that is renamed."""
    _remember([], {class_key(new_name): PALETTE.index(object_colour(old_name))})


def _file() -> Path:
    return platformdirs.user_config_path("teachcam", appauthor=False) / "colours.json"


@functools.cache
def _known(file: Path) -> dict[str, int]:
    return _AT_FIRST | (_saved(file) or {})


def _saved(file: Path) -> dict[str, int] | None:
    """None for a newer release's file, which is left alone."""
    try:
        content = json.loads(file.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            return None
        return {key: int(number) % len(PALETTE) for key, number in content["colours"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        return {}


def _own_number(key: str) -> int:
    """Taken if it is free, so that a name mostly has the same colour on another computer too."""
    return zlib.crc32(key.encode(errors="replace")) % len(PALETTE)


def _remember(names: Sequence[str], chosen: dict[str, int] | None = None) -> None:
    file, keys = _file(), [class_key(name) for name in names if name]
    with _CHANGING:
        known = _known(file)
        with suppress(OSError):  # on a read-only disk, colours last until the program ends
            file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(file.with_suffix(".lock"), LOCK_SECONDS):
                if (saved := _saved(file)) is not None:
                    known.update(saved)  # another process may have been first
                    _choose(keys, known, chosen)
                    write_atomically(file, json.dumps({"format_version": FORMAT_VERSION, "colours": known}, indent=2))
        _choose(keys, known, chosen)


def _choose(keys: list[str], known: dict[str, int], chosen: dict[str, int] | None) -> None:
    known.update(chosen or {})
    for key in (key for key in keys if key not in known):
        beside, in_all = Counter(known[other] for other in keys if other in known), Counter(known.values())
        numbers = [(_own_number(key) + step) % len(PALETTE) for step in range(len(PALETTE))]
        # The last, an off-white, is hard to see against a wall.
        known[key] = min(numbers, key=lambda number: (beside[number], in_all[number], number == len(PALETTE) - 1))
