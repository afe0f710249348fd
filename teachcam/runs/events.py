"""What a training run reports as it goes. `finetune --events` prints each as a line of JSON."""

import json
from dataclasses import asdict, dataclass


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


Event = Message | Progress | Validated | Finished
_KINDS = {kind.__name__.lower(): kind for kind in (Message, Progress, Validated, Finished)}


def to_line(event: Event) -> str:
    return json.dumps({"event": type(event).__name__.lower(), **asdict(event)})


def from_line(line: str) -> Event:
    """Anything else that the process printed becomes a Message."""
    try:
        fields = json.loads(line)
        return _KINDS[fields.pop("event")](**fields)
    except (ValueError, KeyError, TypeError, AttributeError):
        return Message(line)
