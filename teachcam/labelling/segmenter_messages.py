"""What the segmenter's process is asked, and what it answers: one line of JSON each.

`Segmenter`'s methods say what each request means. Places are in fractions of the picture.
"""

import json
import typing
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class WarmUp:
    pass


@dataclass(frozen=True)
class Show:
    picture: str


@dataclass(frozen=True)
class Pick:
    picture: str
    points: list[list[float]]
    on_object: list[bool]


@dataclass(frozen=True)
class Remember:
    name: str
    picture: str
    window: list[float]
    box: list[float]
    is_first: bool


@dataclass(frozen=True)
class Find:
    name: str
    picture: str
    window: list[float]
    expected: list[float] | None


@dataclass(frozen=True)
class FindTwin(Find):
    size: list[float]
    taken: list[list[float]]


@dataclass(frozen=True)
class Learn:
    name: str


class Bar(typing.NamedTuple):
    """The least that an answer must score to be believed."""

    quality: float
    presence: float
    likeness: float


@dataclass(frozen=True)
class Answer:
    box: list[float] | None = None
    outline: str = ""  # a PNG in base 64
    quality: float = 0.0  # the model's guess at the outline's IoU with the truth
    presence: float = 0.0  # the logit that the object is in the window
    likeness: float = 0.0  # to the examples, up to 1

    def clears(self, bar: Bar) -> bool:
        scores = self.quality, self.presence, self.likeness
        return self.box is not None and all(score >= least for score, least in zip(scores, bar, strict=True))


@dataclass(frozen=True)
class Failure:
    message: str


Request = WarmUp | Show | Pick | Remember | Find | FindTwin | Learn
Message = Request | Answer | Failure
_KINDS = {kind.__name__.lower(): kind for kind in typing.get_args(Message)}


def to_line(message: Message) -> bytes:
    return json.dumps({"kind": type(message).__name__.lower(), **asdict(message)}).encode() + b"\n"


def from_line(line: bytes) -> Message:
    fields = json.loads(line)
    return _KINDS[fields.pop("kind")](**fields)
