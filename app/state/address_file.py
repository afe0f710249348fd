"""The list of the addresses that the user asked to have remembered. It holds none of their secrets."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from app.state.settings import locked, set_aside, settings_file
from teachcam.errors import UserError
from teachcam.system.files import write_atomically

FORMAT_VERSION = 1
Role = Literal["stream", "broker", "webhook"]


@dataclass(frozen=True)
class Remembered:
    role: Role
    name: str  # safe to show, and unlike that of any other of its role
    plain: str = ""  # the whole address, if it has no secret
    is_on: bool = True  # whether it opens with the window
    trust_certificate: bool = False  # of a stream
    kinds: tuple[str, ...] = ()  # the events for a broker or webhook

    @property
    def key(self) -> str:
        return f"{self.role} {self.name}"

    @property
    def title(self) -> str:
        """A stream's name ends in a checksum, which only tells one recorder's cameras apart."""
        return self.plain or self.name.partition(" ")[0]


def _file() -> Path:
    return settings_file().with_name("addresses.json")


def read_addresses() -> list[Remembered]:
    if not _file().exists():
        return []
    try:
        content = json.loads(_file().read_bytes())
        entries = [Remembered(**entry | {"kinds": tuple(entry["kinds"])}) for entry in content["addresses"]]
        if content["format_version"] > FORMAT_VERSION or any(type(e.name + e.plain) is not str for e in entries):
            raise ValueError
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UserError(f"{_file()}: damaged, or from a newer teachcam") from None
    return entries


def change_addresses(change: Callable[[list[Remembered]], list[Remembered]]) -> None:
    """The change is made to the file as it is now, so that another window's are kept."""
    with locked(_file()):
        try:
            entries = read_addresses()
        except UserError:
            set_aside(_file())
            entries = []
        content = {"format_version": FORMAT_VERSION, "addresses": [*map(asdict, change(entries))]}
        write_atomically(_file(), json.dumps(content, indent=2))
