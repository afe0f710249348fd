"""Finding the classes that differ only by direction, such as arrows, which must not be turned into each other."""

import itertools
import re
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from teachcam.pictures import shrink

SIDE = 24
MAX_COMPARED = 30  # classes
CLOSER = 0.7  # turning one class must shrink its distance from another to this share
_SIDEWAYS = (
    "left|right|east|west|(north|south)(east|west)|(anti|counter)?clockwise|cc?w"
    "|link(s|e[rs]?)|recht(s|e[rs]?)|gauche|droite?|izquierd[ao]|derech[ao]|esquerd[ao]|direit[ao]|sinistr[ao]|destr[ao]"
)
_VERTICAL = "up|down|north|south|upright|inverted|upside"
_JOINED = "(arrow|turn|point|hand(ed)?|wards?)?"  # as in "leftarrow", but not in "leftovers" or "bright"
_SIGNS = "[\u2190-\u21ff\u2794-\u27bf\u2b05-\u2b0d\U0001f448\U0001f449左右]|лев|прав"  # arrows, and other scripts
_CHARACTER = r"^((letter|digit|number)[ _-]?)?[a-z0-9<>]$"  # b becomes d, and 6 becomes 9


def _name_says(words: str, name: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return bool(re.search(f"(?<![a-z]){_JOINED}({words}){_JOINED}(?![a-z])|{_SIGNS}|{_CHARACTER}", spaced))


def may_mirror(names: Sequence[str]) -> bool:
    """Several classes may be each other's mirror images: arrows, letters, left and right hands."""
    return len(names) == 1 and not _name_says(_SIDEWAYS, names[0])


def directed_classes(sprites: Mapping[str, Sequence[np.ndarray]]) -> set[str]:
    """By their names, or because the average of one, turned, is the average of another."""
    directed = {name for name in sprites if _name_says(f"{_SIDEWAYS}|{_VERTICAL}", name)}
    if len(sprites) > MAX_COMPARED:
        return set(sprites)
    averages = {name: np.mean([_thumbnail(sprite) for sprite in sprites[name]], axis=0) for name in sprites}
    turns = {name: _turns(average) for name, average in averages.items()}
    for first, second in itertools.combinations(averages, 2):
        distances = np.linalg.norm((turns[first] - turns[second][0]).reshape(len(turns[first]), -1), axis=1)
        if distances[2:-1].min() < CLOSER * distances[0]:
            directed |= {first, second}
    return directed


def _thumbnail(sprite: np.ndarray) -> np.ndarray:
    """Of one area and exposure, and centred, so that only its look and its direction are left."""
    small = shrink(sprite, 2 * SIDE).astype(np.float32)
    moments = cv2.moments(small[..., 3] / 255)
    scale = 0.5 * SIDE / max(moments["m00"], 1) ** 0.5
    shift = (SIDE - 1) / 2 - scale * np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1)
    square = cv2.warpAffine(small, np.hstack([scale * np.eye(2), shift[:, None]]), (SIDE, SIDE))
    alpha = square[..., 3:] / 255
    # Without its mean colour, or the edge of a card would count for more than what is printed on it.
    brightness = max(square[..., :3].sum() / 3 / max(alpha.sum(), 1), 1)
    pattern = square[..., :3] / brightness - alpha * square[..., :3].sum(axis=(0, 1)) / brightness / max(alpha.sum(), 1)
    return np.dstack([pattern, alpha / 2])


def _turns(thumbnail: np.ndarray) -> np.ndarray:
    centre, smooth = ((SIDE - 1) / 2,) * 2, cv2.GaussianBlur(thumbnail, (3, 3), 0.8)
    return np.array(
        [cv2.warpAffine(smooth, cv2.getRotationMatrix2D(centre, angle, 1), (SIDE, SIDE)) for angle in range(0, 360, 15)]
    )
