"""A rule is a condition and its actions."""

from collections.abc import Sequence
from dataclasses import dataclass

from teachcam.dataset.class_match import class_key
from teachcam.errors import UserError
from teachcam.live.actions import Action, require_text
from teachcam.live.events import NEEDED_REGIONS, Kind
from teachcam.live.regions import MAX_NAME_LETTERS, Line, Zone

MAX_RULES = 200
MAX_ACTIONS = 20  # in one rule
MAX_COUNT = 10_000
MAX_SECONDS = 100_000_000  # three years


@dataclass(frozen=True)
class Happens:
    """An empty label, place or direction is any."""

    event: Kind
    label: str = ""
    where: str = ""
    direction: str = ""


@dataclass(frozen=True)
class Numbers:
    """So many are in the zone `where`, or in the whole picture, for that long."""

    at_least: int = 0
    at_most: int | None = None
    label: str = ""
    where: str = ""
    seconds: float = 0.0

    def allows(self, count: int) -> bool:
        return self.at_least <= count and (self.at_most is None or count <= self.at_most)


@dataclass(frozen=True)
class CameraLost:
    seconds: float = 0.0


Condition = Happens | Numbers | CameraLost


@dataclass(frozen=True)
class Rule:
    name: str
    when: Condition
    do: tuple[Action, ...] = ()
    rest: float = 0.0  # seconds before it may fire again
    is_enabled: bool = True

    def __post_init__(self) -> None:
        require_text(self.name, "A rule's name", most=MAX_NAME_LETTERS)
        if len(self.do) > MAX_ACTIONS:
            raise UserError(f"A rule can have at most {MAX_ACTIONS} actions.")


class Misfit(UserError):
    """A condition speaks of something that is not being watched."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key  # in the file's `when`


def require_fit(when: Condition, names: Sequence[str], hidden: frozenset[str], regions: Sequence[Zone | Line]) -> None:
    """What nobody looks for would otherwise count as gone."""
    if isinstance(when, CameraLost):
        return
    spellings = [name for name in names if not when.label or class_key(name) == class_key(when.label)]
    if not spellings:
        raise Misfit("label", f'The model does not know "{when.label}". It knows {", ".join(names)}.')
    if hidden.issuperset(spellings):
        raise Misfit("label", f'"{spellings[0]}" is switched off, so it is not looked for.')
    kind = NEEDED_REGIONS.get(when.event) if isinstance(when, Happens) else "zone" if when.where else None
    if kind is None:
        return
    places = [region for region in regions if region.kind == kind]
    meant = [place for place in places if when.where in ("", place.name)]
    if not meant:
        others = f" There is {', '.join(place.name for place in places)}." if places else ""
        raise Misfit("where", f'There is no {kind} "{when.where}".{others}' if when.where else f"There is no {kind}.")
    ways = dict.fromkeys(way for line in meant if isinstance(line, Line) for way in line.directions)
    if isinstance(when, Happens) and when.direction and when.direction not in ways:
        raise Misfit("direction", f'The direction can be {" or ".join(ways)} there, and not "{when.direction}".')
