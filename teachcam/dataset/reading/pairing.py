"""Finding the picture that a label belongs to."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from teachcam.dataset.formats.record import LabelError, Record, printable
from teachcam.dataset.reading.parts import part_named
from teachcam.dataset.reading.scan import Inventory
from teachcam.pictures import PICTURE_SUFFIXES

# Words that say what a folder holds, and not which pictures those are.
_ROLE_WORDS = re.compile(
    r"(jpeg|png)?images?|imgs?|pictures?|photos?|frames|annotations?|annots?|anns?|labels?|xmls?|txts?|jsons?|csvs?"
    r"|data|pascal|voc|yolo|coco|createml|"
)
# Label Studio puts eight random hex digits before an upload's name. A date or a count is not taken for them.
_UPLOAD_PREFIX = re.compile(r"^(?!000|20\d\d[01]\d[0-3]\d)[0-9a-f]{8}(-|__)")


def fold(name: str) -> str:
    """File systems disagree on case and on how accents are stored."""
    return unicodedata.normalize("NFC", name).casefold()


class PictureIndex:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._place = cache(self._place_of)
        self._has_own_pictures = cache(self._has_pictures_at)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_stem_and_place: dict[tuple[str, frozenset[str]], list[Path]] = defaultdict(list)
        self._by_uploaded_stem: dict[str, list[Path]] = defaultdict(list)
        for picture in inventory.pictures:
            for stem in {fold(stem) for stem in _uploaded_as(picture.stem)}:
                self._by_uploaded_stem[stem].append(picture)
            self._by_stem[fold(picture.stem)].append(picture)
            self._by_stem_and_place[fold(picture.stem), self._place(picture.parent)].append(picture)
        self._by_path = {inventory.name(picture): picture for picture in inventory.pictures}
        folders = {picture.parent for picture in inventory.pictures}
        self._places = {self._place(folder) for folder in folders}
        self._parts = {part_named(name) for place in self._places for name in place} - {None}
        self._folder_names = {fold(folder.name) for folder in folders}
        self._names_repeat = any(len({p.parent for p in pictures}) > 1 for pictures in self._by_stem.values())

    def _place_of(self, folder: Path) -> frozenset[str]:
        """What sets a folder apart: `monday/images` and `labels/monday` are the same place."""
        names = (fold(name) for name in folder.relative_to(self._inventory.root).parts)
        words = ([word for word in re.split(r"[\s_-]", name) if not _ROLE_WORDS.fullmatch(word)] for name in names)
        return frozenset(" ".join(name) for name in words if name)

    def _has_pictures_at(self, place: frozenset[str]) -> bool:
        return any(place <= other for other in self._places)

    def is_named_after_picture(self, path: Path) -> bool:
        return fold(path.stem) in self._by_stem

    def named_like(self, record: Record) -> Path | None:
        """The picture that a sidecar file is named after: `a.xml` or `a.jpg.xml`, beside it or in a sister folder."""
        source = record.source
        place = self._place(source.parent)
        for stem, suffix in ((source.stem, ""), _split_suffix(source.stem), (None, "")):
            if stem is None:
                candidates = self._before_upload(source.stem)
            else:
                candidates = self._by_stem_and_place.get((fold(stem), place)) or self._by_stem.get(fold(stem), [])
            if self._has_own_pictures(place):  # so monday/1.xml never labels tuesday/1.jpg
                candidates = [picture for picture in candidates if place <= self._place(picture.parent)]
            if candidates:
                stated = _as_posix(record.reference)
                return self._only(
                    candidates,
                    lambda p, suffix=suffix: fold(p.suffix) == fold(suffix),
                    lambda p: p.parent == source.parent,
                    lambda p: len(place & self._place(p.parent)),
                    lambda p, stem=stem: p.stem == stem,
                    lambda p: _without_prefix(source.stem) in _uploaded_as(p.stem),
                    lambda p, stated=stated: fold(printable(p.name)) == fold(stated.name),
                    lambda p, stated=stated: _shared_ending(p.parent, stated.parent),
                )
        return None

    def referred_to(self, record: Record) -> Path | None:
        """The picture that a table's row names. The name is only ever looked up among the folder's own files."""
        reference = _as_posix(record.reference)
        joined = posixpath.normpath(PurePosixPath(self._inventory.name(record.source)).parent / reference)
        if joined in self._by_path:
            return self._by_path[joined]

        stem, suffix = _split_suffix(reference.name)
        candidates = self._by_stem.get(fold(stem)) or self._before_upload(stem)
        # A drive letter is only another machine's name for the folder.
        if not candidates and (reference.is_absolute() or joined.startswith("../")):
            raise LabelError(f"{record.reference} leads out of the dataset's folder, which has no picture of that name")
        labels = {fold(box.label) for box in record.boxes}
        place = self._place(record.source.parent)
        part = part_named(record.part or record.source.stem, loosely=True)
        table = fold(record.source.stem).removeprefix("instances_")
        if self._names_repeat or record.sidecar:  # so a picture that is missing is not stood in for by its namesake
            if (folder := fold(reference.parent.name)) in self._folder_names:
                candidates = [picture for picture in candidates if fold(picture.parent.name) == folder]
            elif self._has_own_pictures(place) and place:
                candidates = [picture for picture in candidates if place <= self._place(picture.parent)]
            elif table in self._folder_names:
                candidates = [picture for picture in candidates if fold(picture.parent.name) == table]
            elif part in self._parts:
                candidates = [picture for picture in candidates if part in map(part_named, self._place(picture.parent))]
            elif len(labels) == 1 and labels <= self._folder_names:
                candidates = [picture for picture in candidates if fold(picture.parent.name) in labels]
        if not candidates:
            return None
        return self._only(
            candidates,
            lambda p: fold(p.suffix) == fold(suffix),
            lambda p: _shared_ending(p.parent, reference.parent),
            lambda p: len(place & self._place(p.parent)),
            lambda p: table in self._place(p.parent),
            lambda p: p.name == reference.name,
        )

    def _before_upload(self, stem: str) -> list[Path]:
        """The pictures that a labelling server may have stored under this name."""
        name = fold(_without_prefix(stem))
        prefix = _UPLOAD_PREFIX.match(_in_address(stem))
        if prefix and prefix[1] == "-":  # an upload, so a picture that already has the simplified name is no likelier
            return self._by_uploaded_stem.get(name) or self._by_stem.get(name, [])
        return self._by_stem.get(name) or (self._by_uploaded_stem.get(name, []) if prefix else [])

    def _only(self, candidates: list[Path], *merits: Callable[..., int]) -> Path:
        """Narrow the candidates by each merit in turn."""
        for merit in merits:
            if len(candidates) > 1:
                best = max(map(merit, candidates))
                candidates = [picture for picture in candidates if merit(picture) == best]
        if len(candidates) > 1:
            raise AmbiguousError(candidates, " or ".join(map(self._inventory.name, candidates[:5])))
        return candidates[0]


class AmbiguousError(LabelError):
    def __init__(self, pictures: list[Path], names: str) -> None:
        super().__init__(f"its labels could belong to {names}; rename or move one")
        self.pictures = pictures


def _as_posix(reference: str) -> PurePosixPath:
    return PurePosixPath(reference.replace("\\", "/"))


def may_name_one_picture(first: str, second: str) -> bool:
    """As `a` and `images/a.jpg` may, and `monday/a.jpg` and `tuesday/a.jpg` may not."""
    if first == second:
        return True
    ours, theirs = (_as_posix(fold(_split_suffix(name)[0])).parts for name in (first, second))
    return all(a == b for a, b in zip(reversed(ours), reversed(theirs), strict=False))


def _in_address(stem: str) -> str:
    return _as_posix(unquote(stem)).name


def _without_prefix(stem: str) -> str:
    return _UPLOAD_PREFIX.sub("", _in_address(stem))


def _uploaded_as(stem: str) -> set[str]:
    """What Label Studio leaves of a name. An accent is lost if the browser sends it apart from its letter."""
    return {re.sub(r"[^-\w.]", "", unicodedata.normalize(form, stem).replace(" ", "_")) for form in ("NFC", "NFD")}


def _split_suffix(name: str) -> tuple[str, str]:
    """Only a picture's suffix is one: `a.v2` keeps its dot."""
    stem, suffix = posixpath.splitext(name)
    return (stem, suffix) if suffix.lower() in PICTURE_SUFFIXES else (name, "")


def _shared_ending(folder: Path, stated: PurePosixPath) -> int:
    pairs = zip(reversed(folder.parts), reversed(stated.parts), strict=False)
    return [*(fold(ours) == fold(theirs) for ours, theirs in pairs), False].index(False)
