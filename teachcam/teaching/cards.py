"""What is noted about each of the user's objects, and the file that lists them: see docs/developers/teaching.md."""

import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from teachcam.errors import UserError
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.system.files import write_atomically

FORMAT_VERSION = 1
MAX_VERSIONS, MAX_CARDS = 10, 200
BUNDLED = "bundled"  # in place of a version's file


@dataclass(frozen=True)
class Version:
    file: str  # the stem of a model, which may hold other objects too
    name: str  # in that model
    note: str  # how it came about
    time: float = 0.0
    previous: str = ""  # the file of the version that it was made from
    takes: int = 0  # that it has learned
    follows_bundled: bool = False  # its trained finder is the bundled model's, whichever a release brings
    has_learned_misses: bool = False


@dataclass(frozen=True)
class Card:
    name: str
    versions: tuple[Version, ...]  # the oldest first
    current: str  # the file of the version in use
    is_on: bool = True
    dataset: str = ""  # the folder of its takes
    improving: str = ""  # the folder of a run whose model is yet to be taken up

    @property
    def version(self) -> Version:
        return next(version for version in self.versions if version.file == self.current)

    @property
    def has_dataset(self) -> bool:
        return bool(self.dataset) and Path(self.dataset).is_dir()

    @property
    def previous(self) -> Version | None:
        return next((version for version in self.versions if version.file == self.version.previous), None)

    def with_version(self, new: Version, is_used: bool) -> "Card":
        """The oldest goes, but never the one in use, nor the cube as it came."""
        spare = [version for version in self.versions if version.file not in (self.current, BUNDLED)]
        dropped = spare[: max(0, len(self.versions) + 1 - MAX_VERSIONS)]
        versions = (*(version for version in self.versions if version not in dropped), new)
        return replace(self, versions=versions, current=new.file if is_used else self.current)

    def without(self, files: frozenset[str]) -> "Card | None":
        """As if those versions had not been made. One that has been built on since stays."""
        last = self.versions[-1]
        if last.file not in files:
            return self
        if not (rest := self.versions[:-1]):
            return None
        current = (self.previous or rest[-1]).file if self.current == last.file else self.current
        return replace(self, versions=rest, current=current)


Part = TypeVar("Part", Card, Version)
CUBE = Card(CUBE_CLASS, (Version(BUNDLED, CUBE_CLASS, "As it came with teachcam", follows_bundled=True),), BUNDLED)


def read_cards(path: Path) -> tuple[Card, ...]:
    try:
        saved = json.loads(path.read_bytes())
        if saved["format_version"] > FORMAT_VERSION:
            raise UserError(f"{path}: your objects were saved by a newer teachcam; upgrade to open them")
        cards = tuple(map(_card, saved["objects"]))
        if not 0 < len(cards) == len({card.name for card in cards}) <= MAX_CARDS:
            raise ValueError
        return cards
    except FileNotFoundError:
        return (CUBE,)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UserError(f"{path}: the list of your objects is damaged. Move that folder away to start anew.") from None


def write_cards(path: Path, cards: tuple[Card, ...]) -> None:
    content = {"format_version": FORMAT_VERSION, "objects": list(map(asdict, cards))}
    write_atomically(path, json.dumps(content, indent=2))


def _checked(kind: type[Part], saved: dict[str, Any]) -> Part:
    kinds = get_type_hints(kind) | {"versions": tuple}
    if any(type(value) is not kinds[name] for name, value in saved.items()):
        raise TypeError
    return kind(**saved)


def _card(saved: dict[str, Any]) -> Card:
    card = _checked(Card, saved | {"versions": tuple(_checked(Version, each) for each in saved["versions"])})
    files = [version.file for version in card.versions]
    if card.current not in files or not all(re.fullmatch(r"\w+", file) for file in files):
        raise ValueError
    return card
