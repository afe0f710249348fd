"""What a model knows: its finders, and its objects with their heads and crops.

Evidence is counted in margins: logits that are zero at the threshold. So an object can move from one model to another.
"""

import io
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from teachcam.dataset.class_match import class_key
from teachcam.errors import UserError
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.shipped import DESCRIPTION_LENGTH, FEATURE_LENGTH

GENERAL = -1  # in place of a trained finder's number
MAX_TAUGHT, MAX_FINDERS = 50, 6  # objects with crops, and trained finders
MAX_CROP_SIDE = 512
TAUGHT_THRESHOLD = 0.5
NO_WEIGHTS = np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False)
class Head:
    """How an object is picked out of one finder's boxes."""

    finder: int = GENERAL
    class_id: int = 0  # in a trained finder
    ranking: np.ndarray = field(default_factory=NO_WEIGHTS.copy)  # on the general finder's features, logit, and 1
    look: np.ndarray = field(default_factory=NO_WEIGHTS.copy)  # on a description and 1. None leaves it to the finder.
    finder_share: float = 1.0  # of the finder's margin, in that of a box which has had a look
    gate: float = -1.0  # a box below this margin is not worth a look,
    sure: float = math.inf  # and one above this needs none


class Examples(NamedTuple):
    """Rows for boxes that showed the object, and for boxes that did not."""

    right: np.ndarray
    wrong: np.ndarray

    @classmethod
    def none(cls, length: int) -> Self:
        return cls(np.zeros((0, length), np.float32), np.zeros((0, length), np.float32))

    def joined(self, other: "Examples") -> "Examples":
        return Examples(*map(np.concatenate, zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False)
class Crop:
    """A box with its surroundings. Any further boxes are others of the same object."""

    jpeg: bytes
    xyxy: np.ndarray
    is_object: bool = True  # or else the user has said that it is not

    def picture(self) -> np.ndarray:
        try:
            with JpegImageFile(io.BytesIO(self.jpeg)) as image:
                if max(image.size) > MAX_CROP_SIDE:
                    raise ValueError
                return np.ascontiguousarray(np.asarray(image.convert("RGB"))[..., ::-1])
        except (OSError, ValueError, SyntaxError):
            raise UserError("A crop that the model keeps of one of its objects is damaged.") from None


@dataclass(frozen=True, eq=False)
class KnownObject:
    name: str
    heads: tuple[Head, ...] = ()  # at most one on a trained finder, and one on the general finder
    crops: tuple[Crop, ...] = ()
    # The examples spare a refit the networks' time. With other networks, they are made again from the crops.
    features: Examples = field(default_factory=lambda: Examples.none(FEATURE_LENGTH))
    descriptions: Examples = field(default_factory=lambda: Examples.none(DESCRIPTION_LENGTH))
    vetoes: np.ndarray = field(default_factory=lambda: Examples.none(DESCRIPTION_LENGTH).wrong)  # "not this"
    may_turn: bool = True  # unlike an arrow, it is the same object when turned
    scores: dict[str, float] = field(default_factory=dict)  # on its held-out pictures

    @property
    def own_crops(self) -> list[Crop]:
        return [crop for crop in self.crops if crop.is_object]

    @property
    def general_head(self) -> Head | None:
        return next((head for head in self.heads if head.finder == GENERAL), None)

    @property
    def trained_head(self) -> Head | None:
        return next((head for head in self.heads if head.finder != GENERAL), None)

    def with_head(self, new: Head) -> "KnownObject":
        """In place of its head on that kind of finder."""
        others = (head for head in self.heads if (head.finder == GENERAL) != (new.finder == GENERAL))
        return replace(self, heads=(*others, new))


class Finder(NamedTuple):
    """A trained YOLO."""

    onnx: bytes
    info: ModelInfo


@dataclass(frozen=True, eq=False)
class Model:
    """It never changes: each method gives a new one. `model_file` reads and writes it."""

    objects: tuple[KnownObject, ...] = ()
    finders: tuple[Finder, ...] = ()
    scores: dict[str, float] = field(default_factory=dict)
    trained_on: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if sum(bool(known.crops) for known in self.objects) > MAX_TAUGHT:
            raise UserError(f"A model holds up to {MAX_TAUGHT} taught objects. For more, use teachcam finetune.")
        if len(self.finders) > MAX_FINDERS:
            raise UserError(
                f"A model holds up to {MAX_FINDERS} trained finders. Train several objects in one run of finetune."
            )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(known.name for known in self.objects)

    @property
    def info(self) -> ModelInfo:
        first = self.finders[0].info if self.finders else ModelInfo(self.names, threshold=TAUGHT_THRESHOLD)
        return replace(first, names=self.names, scores=self.scores, trained_on=self.trained_on)

    def named(self, name: str) -> KnownObject | None:
        alike = [known for known in self.objects if class_key(known.name) == class_key(name)]
        return next((known for known in alike if known.name == name), alike[0] if alike else None)

    def with_object(self, new: KnownObject) -> "Model":
        """In place of the one with exactly its name, or else last."""
        objects = {known.name: known for known in self.objects} | {new.name: new}
        return replace(self, objects=tuple(objects.values()))

    def renamed(self, name: str, new_name: str) -> "Model":
        if (other := self.named(new_name)) and other.name != name:
            raise UserError(f'There is already an object called "{other.name}".')
        return replace(self, objects=tuple(replace(o, name=new_name) if o.name == name else o for o in self.objects))

    def only(self, names: Collection[str]) -> "Model":
        """The finders that none of these objects uses go too."""
        return self._of([known for known in self.objects if known.name in names], self.finders)

    def for_classes(self, names: Iterable[str]) -> "Model":
        """Only the objects that a dataset's classes name, however they are spelled."""
        return self.only([known.name for name in names if (known := self.named(name))])

    def joined(self, other: "Model") -> "Model":
        """With `other`'s objects, which take the place of those that have their names."""
        objects = {known.name: known for known in self.objects}
        for known in _renumbered(other.objects, {n: len(self.finders) + n for n in range(len(other.finders))}):
            name = (self.named(known.name) or known).name
            objects[name] = replace(known, name=name)
        both = replace(self, trained_on=self.trained_on | other.trained_on)
        return both._of(list(objects.values()), self.finders + other.finders)

    def _of(self, objects: list[KnownObject], finders: tuple[Finder, ...]) -> "Model":
        used = sorted({head.finder for known in objects if (head := known.trained_head)})
        kept = list(dict.fromkeys(finders[number].onnx for number in used))  # two models may bring the same one
        infos = {finder.onnx: finder.info for finder in finders}
        numbers = {number: kept.index(finders[number].onnx) for number in used}
        return replace(self, objects=_renumbered(objects, numbers), finders=tuple(Finder(f, infos[f]) for f in kept))


def plain_objects(info: ModelInfo) -> tuple[KnownObject, ...]:
    """Of a YOLO that has no second look."""
    return tuple(KnownObject(name, (Head(0, class_id),)) for class_id, name in enumerate(info.names))


def _renumbered(objects: Sequence[KnownObject], numbers: dict[int, int]) -> tuple[KnownObject, ...]:
    return tuple(
        known.with_head(replace(head, finder=numbers[head.finder])) if (head := known.trained_head) else known
        for known in objects
    )
