"""What a training run reports as it goes. `finetune --events` prints each as a line of JSON."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import get_args

from teachcam.errors import UserError
from teachcam.system.failures import describe


@dataclass(frozen=True)
class Message:
    text: str
    is_warning: bool = False  # the run is not the one that was asked for


@dataclass(frozen=True)
class Progress:
    fraction: float
    epoch: float
    seconds_left: float
    loss: float


@dataclass(frozen=True)
class Validated:
    epoch: float
    seconds: float
    loss: float
    map50: float
    map50_95: float


@dataclass(frozen=True)
class Finished:
    run: str


@dataclass(frozen=True)
class Failed:
    text: str


Event = Message | Progress | Validated | Finished | Failed
_KINDS = {kind.__name__.lower(): kind for kind in get_args(Event)}


def to_line(event: Event) -> str:
    return json.dumps({"event": type(event).__name__.lower(), **asdict(event)})


def from_line(line: str) -> Event:
    """Anything else that the process printed becomes a Message."""
    try:
        fields = json.loads(line)
        return _KINDS[fields.pop("event")](**fields)
    except (ValueError, KeyError, TypeError, AttributeError):
        return Message(line)


@contextmanager
def reporting_failure(report: Callable[[Event], None]) -> Iterator[None]:
    """Around the work of a child process, so that its parent need not read its printed text."""
    try:
        yield
    except Exception as error:
        is_expected = isinstance(error, UserError | OSError | MemoryError)
        report(Failed(describe(error) if is_expected else f"{type(error).__name__}: {describe(error)}"))
        raise
