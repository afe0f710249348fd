"""The user's own objects: a few versions of each, and one model file of those in use.

Every change is made under a lock, to the cards as they then are on disk, so any thread or window may ask for one.
The list of cards is what counts. The model file is made from it, and made again if a kill or a release outdates it.
"""

import itertools
import time
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
from filelock import FileLock, Timeout

from teachcam.colours import pass_colour_on
from teachcam.dataset.class_match import class_key
from teachcam.dataset.editing.bulk import rename_class
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.formats.record import LabelError, class_name
from teachcam.errors import UserError
from teachcam.inference.model_file import model_bytes
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.inference.objects import Model
from teachcam.inference.opening import read_model
from teachcam.inference.shipped import edition
from teachcam.system.files import write_atomically
from teachcam.system.progress import ShowProgress
from teachcam.teaching.cards import BUNDLED, CUBE, MAX_CARDS, Card, Version, read_cards, write_cards

LOCK_SECONDS = 120  # another window may be learning a take
Cards = tuple[Card, ...]


@dataclass(frozen=True)
class Taught:
    """A model that has learned something, and what to note and say about that."""

    model: Model  # it need not hold the objects that are as before
    note: str  # in the list of versions
    news: str
    names: tuple[str, ...]  # the objects that it is about. Their look-alikes may have changed too.
    needs_take: bool = False  # the news advises one
    is_held_back: bool = False  # it is worse than before, so it is kept but not used
    dataset: Path | None = None
    is_take: bool = False
    is_miss: bool = False
    has_new_finder: bool = False


class Change(NamedTuple):
    """One that has been saved, and can be undone."""

    news: str
    names: tuple[str, ...] = ()
    files: frozenset[str] = frozenset()
    is_held_back: bool = False
    needs_take: bool = False


@dataclass
class Collection:
    folder: Path = field(default_factory=lambda: platformdirs.user_data_path("teachcam", appauthor=False) / "objects")

    def __post_init__(self) -> None:
        self.index, self.file = self.folder / "objects.json", self.folder / "my-objects.onnx"
        self._stamp, self._versions = self.folder / "my-objects.stamp", self.folder / "versions"
        self._lock = FileLock(self.folder / "objects.lock", LOCK_SECONDS)
        self._models: dict[str, Model] = {}

    def cards(self) -> Cards:
        return read_cards(self.index)

    @property
    def path(self) -> Path:
        """Of the model of all the objects. Until the user has changed any, that is the bundled one."""
        return self.file if self.index.exists() else BUNDLED_MODEL

    def model_file(self) -> Path:
        """`path`, once the file is up to date."""
        if self.index.exists() and not self._is_published(self.cards()):
            with self.locked() as cards:
                self._save(cards)
        return self.path

    def teach(self, work: Callable[[Model], Taught], instead_of: Change | None = None) -> Change:
        """`work` is given all the objects, as they were before the change that this one is `instead_of`."""
        with self.locked() as before:
            cards = _without(before, instead_of.files) if instead_of else before
            taught, files = work(model := self._model_of(cards)), set()
            for known in (known for known in taught.model.objects if known not in model.objects):
                card, is_subject = card_named(cards, known.name), known.name in taught.names
                old = card.version if card else Version("", known.name, "")
                new = replace(
                    old,
                    # Under its first name, as finders that differ only by a name would not be known for one.
                    file=self._keep(taught.model.only([known.name]).renamed(known.name, old.name)),
                    note=taught.note if is_subject else f"Told apart from {', '.join(taught.names)}",
                    takes=old.takes + (is_subject and taught.is_take),
                    follows_bundled=old.follows_bundled and not (is_subject and taught.has_new_finder),
                    has_learned_misses=old.has_learned_misses or (is_subject and taught.is_miss),
                )
                cards = _with_version(cards, known.name, new, not taught.is_held_back)
                files.add(new.file)
            if taught.dataset:
                cards = _changed(cards, taught.names, dataset=str(taught.dataset))
            self._save(cards)
        return Change(taught.news, taught.names, frozenset(files), taught.is_held_back, taught.needs_take)

    def news_in(self, model: Model) -> Model:
        """Without the cube as it comes with teachcam, which a friend's file of all their objects holds too."""
        with self.locked() as cards:
            bundled = self._read(BUNDLED)
        cube, own = model.named(CUBE.name), bundled.objects[0]
        if not (cube and (head := cube.trained_head) and any(card.version.follows_bundled for card in cards)):
            return model
        is_same_finder = replace(model.finders[head.finder].info, names=bundled.names) == bundled.finders[0].info
        is_plain = is_same_finder and len(cube.crops) == len(own.crops)
        return model.only(set(model.names) - {cube.name}) if is_plain else model

    def add(self, model: Model, origin: Path, *, replacing: bool) -> Change:
        """An object whose name is taken becomes a new version of that one if `replacing`, and else gets a number."""
        if not model.objects:
            raise UserError(f"{origin.name} has only the cube, which is among your objects already.")
        with self.locked() as cards:
            if origin == BUNDLED_MODEL:
                self._save((cube := replace(CUBE, name=_free_name(cards, CUBE.name)), *cards))
                return Change(f'"{cube.name}" is among your objects again.')
            file, names = self._keep(with_own_scores(model)), list[str]()
            for name in model.names:
                own = card_named(cards, name)
                names.append(own.name if own and replacing and own.name not in names else _free_name(cards, name))
                cards = _with_version(cards, names[-1], Version(file, name, f"Opened from {origin.name}"), True)
            self._save(cards)
        return Change(f"Added to your objects: {', '.join(names[:8])}.", tuple(names), frozenset([file]))

    def can_undo(self, change: Change) -> bool:
        return change.files <= {card.versions[-1].file for card in self.cards()}

    def undo(self, change: Change) -> Change:
        with self.locked() as cards:
            if not self.can_undo(change):
                raise UserError("That can no longer be undone. The object's card lists its versions.")
            self._save(_without(cards, change.files))
        return Change("Undone.")

    def use_version(self, name: str, file: str) -> Change:
        with self.locked() as cards:
            version = next((each for each in _require(cards, name).versions if each.file == file), None)
            if version is None:
                raise UserError(f'That version of "{name}" is no longer kept.')
            self._save(_changed(cards, [name], current=file))
        return Change(f'"{name}" is now this version: {version.note}.')

    def use_held_back(self, change: Change) -> Change:
        with self.locked() as cards:
            self._save(tuple(replace(c, current=f) if (f := c.versions[-1].file) in change.files else c for c in cards))
        return Change("The new version is in use. The object's card can go back.")

    def note(self, names: Iterable[str], **changes: Any) -> None:
        """Of those fields of their cards that leave the model as it is."""
        with self.locked() as cards:
            self._save(_changed(cards, names, **changes))

    def rename(self, name: str, wanted: str, progress: ShowProgress) -> Change:
        """In the labels of its dataset too."""
        new = object_name(wanted)
        with self.locked() as cards:
            card, other = _require(cards, name), card_named(cards, new)
            if other and other is not card:
                raise UserError(f'There is already an object called "{other.name}".')
            workspace = Workspace(Path(card.dataset), progress) if card.has_dataset else None
            if workspace and (old := workspace.class_spelled_like(name)):
                if workspace.class_spelled_like(new) not in (None, old):
                    raise UserError(f'{workspace.root}: its dataset has another class called "{new}"')
                if skipped := rename_class(workspace, old, new, progress):
                    raise UserError(f"It keeps its name, as some of its labels could not be changed. {skipped[0]}")
            pass_colour_on(name, new)
            self._save(_changed(cards, [name], name=new))
        return Change(f'"{name}" is now called "{new}".')

    def delete(self, name: str) -> Change:
        """Its dataset stays."""
        with self.locked() as cards:
            card = _require(cards, name)
            self._save(tuple(other for other in cards if other is not card))
        return Change(f'"{name}" is deleted.' + (f" Its takes are still in {card.dataset}" if card.dataset else ""))

    def export(self, names: Iterable[str], target: Path) -> None:
        with self.locked() as cards:
            write_atomically(target, model_bytes(self._model_of(tuple(_require(cards, name) for name in names))))

    @contextmanager
    def locked(self) -> Iterator[Cards]:
        """Keeps other threads and windows out, for several changes that belong together."""
        self._versions.mkdir(parents=True, exist_ok=True)
        try:
            with self._lock:
                yield self.cards()
        except Timeout:
            raise UserError("Another window is changing your objects. Try again when it has finished.") from None

    def _keep(self, model: Model) -> str:
        write_atomically(self._versions / f"{(file := uuid.uuid4().hex)}.onnx", model_bytes(model))
        return file

    def _read(self, file: str) -> Model:
        if file not in self._models:
            self._models[file] = read_model(BUNDLED_MODEL if file == BUNDLED else self._versions / f"{file}.onnx")
        return self._models[file]

    def _model_of(self, cards: Cards) -> Model:
        return reduce(Model.joined, map(self._part, cards), Model())

    def _part(self, card: Card) -> Model:
        version = card.version
        part = self._read(version.file).only([version.name]).renamed(version.name, card.name)
        if not part.objects:
            raise UserError(f'{self.index}: the version of "{card.name}" that is in use is damaged. Choose another.')
        if version.follows_bundled and (head := (bundled := self._read(BUNDLED)).objects[0].trained_head):
            return Model((part.objects[0].with_head(head),), bundled.finders, trained_on=bundled.trained_on)
        return part

    def _stamp_of(self, cards: Cards) -> str:
        release, file = (edition(), zlib.crc32(BUNDLED_MODEL.read_bytes())), self.file.stat()
        return ascii([release, file.st_size, file.st_mtime_ns, *((card.name, card.current) for card in cards)])

    def _is_published(self, cards: Cards) -> bool:
        try:
            return self._stamp.read_bytes() == self._stamp_of(cards).encode()
        except FileNotFoundError:
            return False

    def _save(self, cards: Cards) -> None:
        """The model is made first, so that cards which break one of its limits are never saved."""
        if not cards:
            raise UserError("The last object cannot be deleted. Switch it off, or teach another first.")
        if len(cards) > MAX_CARDS:
            raise UserError(f"You can have up to {MAX_CARDS} objects.")
        content = None if self._is_published(cards) else model_bytes(self._model_of(cards))
        write_cards(self.index, cards)
        if content:
            write_atomically(self.file, content)
            write_atomically(self._stamp, self._stamp_of(cards))
        kept, used = {version.file for card in cards for version in card.versions}, {card.current for card in cards}
        for path in (path for path in self._versions.glob("*.onnx") if path.stem not in kept):
            with suppress(OSError):  # the next change tries again
                path.unlink()
        self._models = {file: model for file, model in self._models.items() if file in used or file == BUNDLED}


def model_or_own(model: Path | None) -> Path:
    """In the window, None stands for the user's objects."""
    return model or Collection().model_file()


def object_name(text: str) -> str:
    try:
        return class_name(" ".join(text.split()))
    except LabelError:
        raise UserError("Give the object a short name, such as mug.") from None


def with_own_scores(model: Model) -> Model:
    """A model's scores are its object's, if it has only one."""
    known, *others = model.objects
    return model if others or known.scores else model.with_object(replace(known, scores=model.scores))


def card_named(cards: Iterable[Card], name: str) -> Card | None:
    return next((card for card in cards if class_key(card.name) == class_key(name)), None)


def _require(cards: Cards, name: str) -> Card:
    if (card := card_named(cards, name)) is None:
        raise UserError(f'"{name}" is no longer among your objects.')
    return card


def _free_name(cards: Cards, name: str) -> str:
    names = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
    return next(each for each in names if not card_named(cards, each))


def _changed(cards: Cards, names: Iterable[str], /, **changes: Any) -> Cards:
    keys = set(map(class_key, names))
    return tuple(replace(card, **changes) if class_key(card.name) in keys else card for card in cards)


def _without(cards: Cards, files: frozenset[str]) -> Cards:
    return tuple(filter(None, (card.without(files) for card in cards)))


def _with_version(cards: Cards, name: str, version: Version, is_used: bool) -> Cards:
    own = card_named(cards, name)
    version = replace(version, time=time.time(), previous=own.current if own else "")
    if own is None:
        return (*cards, Card(name, (version,), version.file))
    return tuple(card.with_version(version, is_used) if card is own else card for card in cards)
