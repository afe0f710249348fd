"""What a rule can ask for. These only describe it, and an output carries each out."""

import re
import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from teachcam.errors import UserError
from teachcam.system.addresses import Address, AddressError
from teachcam.system.sounds import SOUNDS

MAX_TEXT_LETTERS = 1000
DEFAULT_BAUD = 9600  # as in Arduino's examples
MAX_BAUD = 12_000_000
WEBHOOK_VARIABLE = "TEACHCAM_WEBHOOK"  # a file can read no variable whose name starts otherwise
_TOKEN = re.compile(r"[\w-]{16,}|[?;=]")
_WEBHOOK_HOW = "A webhook's address looks like https://host/path or http://user:password@host:port/path."


@dataclass(frozen=True)
class Action:
    key: ClassVar[str]  # in a rules file

    @property
    def destination(self) -> Hashable:
        """Actions that have the same one share an output, and so keep their order."""
        return self.key


@dataclass(frozen=True)
class PlaySound(Action):
    key = "sound"
    name: str

    def __post_init__(self) -> None:
        if self.name not in SOUNDS:
            raise UserError(f'There is no sound "{self.name}". The sounds are {", ".join(SOUNDS)}.')


@dataclass(frozen=True)
class Notify(Action):
    key = "notify"
    text: str

    def __post_init__(self) -> None:
        require_text(self.text, "A notification", may_break=True)


@dataclass(frozen=True)
class _Save(Action):
    folder: Path

    def __post_init__(self) -> None:
        require_text(str(self.folder), "A folder's name")

    @property
    def destination(self) -> Hashable:
        return self.key, self.folder


class SaveSnapshot(_Save):
    key = "snapshot"


class SaveClip(_Save):
    key = "clip"


@dataclass(frozen=True)
class CallWebhook(Action):
    key = "webhook"
    url: str = field(repr=False)  # empty while that of `variable` is not known
    variable: str = ""  # what a file holds in place of a secret address

    def __post_init__(self) -> None:
        if self.variable and not re.fullmatch(f"{WEBHOOK_VARIABLE}[A-Z0-9_]{{0,100}}", self.variable):
            raise UserError(f"A webhook's variable is named in capitals, and starts with {WEBHOOK_VARIABLE}.")
        if self.url or not self.variable:
            webhook_address(self.url)

    @property
    def destination(self) -> Hashable:
        return self.key, self.url

    @property
    def is_secret(self) -> bool:
        """Whether the address has a login, a query, or a word long enough to be a token."""
        address = webhook_address(self.url)
        return bool(address.user or address.password or _TOKEN.search(address.tail))


@dataclass(frozen=True)
class Publish(Action):
    key = "mqtt"
    topic: str
    message: str

    def __post_init__(self) -> None:
        require_text(self.topic, "A topic")
        if re.search(r"^\$|[+#]", self.topic):
            raise UserError("A topic to send to cannot hold + or #, or start with $.")
        require_text(self.message, "A message", may_break=True)


@dataclass(frozen=True)
class SendLine(Action):
    key = "serial"
    port: str
    line: str
    baud: int = DEFAULT_BAUD

    def __post_init__(self) -> None:
        require_text(self.port, "A serial port's name")
        require_text(self.line, "The line for a serial port")
        if not 0 < self.baud <= MAX_BAUD:
            raise UserError(f"A serial port's speed is from 1 to {MAX_BAUD} baud.")

    @property
    def destination(self) -> Hashable:
        return self.key, self.port


def webhook_address(url: str) -> Address:
    try:
        address = Address.parse(url)
    except AddressError as error:
        raise UserError(f"{error} {_WEBHOOK_HOW}") from None
    if address.scheme not in ("http", "https"):
        raise UserError(_WEBHOOK_HOW)
    return address


def require_text(text: str, subject: str, *, may_break: bool = False, most: int = MAX_TEXT_LETTERS) -> None:
    if not text.strip():
        raise UserError(f"{subject} cannot be empty.")
    if len(text) > most:
        raise UserError(f"{subject} can have at most {most} letters.")
    allowed = "\t\n" if may_break else "\t"
    if any(unicodedata.category(letter) in ("Cc", "Cs") and letter not in allowed for letter in text):
        raise UserError(f"{subject} cannot hold a {'' if may_break else 'line break or '}control character.")
