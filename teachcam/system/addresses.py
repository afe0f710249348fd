"""The address of a camera, broker or webhook, read as people type it and shown without its secrets.

Secrets stand before the host, in the path and in the query, so only the scheme, host and port are safe to show.
People do not encode their passwords, and `urlsplit` would take a piece of one for the host.
"""

import ipaddress
import itertools
import os
import re
import string
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from teachcam.errors import UserError

MAX_LENGTH = 8000  # what web servers accept
HIDDEN = "…"

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{1,30}"
_PLACE = re.compile(r"(?:\[(?P<ipv6>[\w:.%]+)\]|(?P<name>[\w.-]*))(?::(?P<port>[0-9]{0,5}))?(?=[/?]|\Z)")
_NEED_NO_HOST = {"file", "rtp", "srt", "tcp", "udp"}  # FFmpeg listens, or reads a file
_WITH_SCHEME = re.compile(r"\w\w://|^(?:https?|rtsps?|rtmps?|mqtts?)(?::[/\\]|//)", re.IGNORECASE)  # or mistyped
_WITH_LOGIN_OR_QUERY = re.compile(r"(?![A-Za-z]:[/\\])[^/\\:]+:.*@|[\w.-]+(?::\d+)?(?:/[^?]*)?\?\w+=", re.DOTALL)
_HOST_AND_PATH = re.compile(r"(?:\d+\.\d+\.\d+\.\d+(?::\d+)?|[\w.-]+:\d+)/.")  # which a folder's name may be too
_ADDRESS_OPTIONS = ("--source", "--mqtt", "--webhook")
# What the common cameras' paths are made of. Any other word may be a password or a token.
_PATH_WORDS = re.compile(
    r"\d{1,3}|action|amp|api|av|axis|bin|cam|camera|capture|cgi|ch|channels?|feed|h|image|index|isapi|live|m3u8|main"
    r"|media|m?jpe?g|mp4|onvif|picture|playlist|preview|profile|realmonitor|sdp|shot|snap|snapshot|stream|streaming"
    r"|sub|subtype|unicast|video|webcam|[/?&=._-]"
)
_ENCODING = "write / ? # @ and % in a password as %2F %3F %23 %40 and %25"


class AddressError(UserError):
    """It never quotes the address, as a mistyped one may have its password anywhere."""


@dataclass(frozen=True)
class Address:
    scheme: str  # in lower case
    host: str  # IPv6 has no brackets
    port: int | None
    user: str = field(default="", repr=False)  # decoded, like the password; alone, it may be a token
    password: str = field(default="", repr=False)
    tail: str = field(default="", repr=False)  # the path and the query, as typed
    typed: str = field(default="", repr=False, compare=False)  # all of it

    @classmethod
    def parse(cls, text: str, default_scheme: str = "") -> "Address":
        if len(text := text.strip()) > MAX_LENGTH:
            raise AddressError(f"The address is longer than {MAX_LENGTH} characters.")
        if re.search(r"[\x00-\x1f\ud800-\udfff]", text):
            raise AddressError("The address holds a line break or another character that cannot be typed.")
        if start := re.match(f"({_SCHEME})://", text):
            scheme, rest = start[1].lower(), text[start.end() :]
        elif default_scheme and not re.match(f"{default_scheme}s?:/", text, re.IGNORECASE):
            scheme, rest = default_scheme, text
        else:
            raise AddressError("The address must start with its kind and two slashes, such as rtsp:// or https://.")
        place = _find_place(rest)
        host, port = place["ipv6"] or place["name"], int(place["port"]) if place["port"] else None
        if not (_is_host(host) or (not host and scheme in _NEED_NO_HOST)):
            raise AddressError(f"The address has no valid host. Put it after the last @, and {_ENCODING}.")
        if port is not None and not 0 < port < 65536:
            raise AddressError("The address has a port that is not between 1 and 65535.")
        user, _, password = rest[: max(place.start() - 1, 0)].partition(":")
        return cls(scheme, host, port, _decoded(user), _decoded(password), rest[place.end() :], text)

    def __str__(self) -> str:
        """Safe to show and to save."""
        return f"{self.scheme}://{self.place}"

    @property
    def place(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def is_loopback(self) -> bool:
        number = _ip_address(self.host)
        return number.is_loopback if number else self.host.lower() == "localhost"

    @property
    def has_secrets(self) -> bool:
        return bool(self.user or self.password) or not self._has_plain_tail

    @property
    def template(self) -> str:
        """With words in capitals for the user to fill in, where a secret may stand."""
        login = "USER:PASSWORD@" if self.user or self.password else ""
        return f"{self.scheme}://{login}{self.place}{self.tail if self._has_plain_tail else '/PATH'}"

    @property
    def _has_plain_tail(self) -> bool:
        words = re.findall(r"m3u8|mp4|[a-z]+|\d+|.", self.tail.lower())
        return all(map(_PATH_WORDS.fullmatch, words)) and not (self.password and self.password in self.tail)

    @property
    def target(self) -> str:
        """The path and the query, as a request names them."""
        if self.scheme not in ("http", "https"):
            return self.tail if self.scheme == "file" else self.tail.replace(" ", "%20")
        # A # in a value belongs to a password. Any other starts a fragment, which is never sent.
        tail = re.sub(r"^([^=#]*)#.*", r"\1", self.tail).replace("#", "%23")
        return quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", tail), safe=string.punctuation)

    @property
    def url_without_login(self) -> str:
        return f"{self}{self.target}"

    @property
    def url(self) -> str:
        """With all its secrets, encoded so that every library reads it alike."""
        login = quote(self.user, safe="") + (f":{quote(self.password, safe='')}" if self.password else "")
        return f"{self.scheme}://{login}{'@' if login else ''}{self.place}{self.target}"


def looks_like_address(text: str) -> bool:
    """Also a mistyped one, or one with no scheme."""
    text = text.strip()[:MAX_LENGTH]
    return bool(_WITH_SCHEME.search(text) or _WITH_LOGIN_OR_QUERY.match(text) or _HOST_AND_PATH.match(text))


def refuse_misplaced(words: Sequence[str], takes_addresses: bool) -> None:
    """Before argparse sees a command line: it would repeat an address in an error, or hand it on as a path."""
    for before, word in itertools.pairwise(["", *words]):
        option, _, text = word.partition("=") if re.match(r"--[\w-]+=", word) else (before, "", word)
        shortest = 3 if text == word else 4  # argparse takes the start of a name, and repeats an unclear --s=…
        if takes_addresses and len(option) >= shortest and any(name.startswith(option) for name in _ADDRESS_OPTIONS):
            continue
        is_region = re.search(r"=(?:[\d. ]+,){3}[\d., ]+$", text)
        if _WITH_SCHEME.search(text) or (_WITH_LOGIN_OR_QUERY.match(text) and not (is_region or os.path.lexists(text))):
            where = "" if takes_addresses else " of teachcam or teachcam watch"
            raise AddressError(f"{redact(text)}: an address goes only after --source, --mqtt or --webhook{where}")


def redact(text: str) -> str:
    """One thing that the user typed. An address shrinks to its host, and anything else is left alone."""
    if not looks_like_address(text):
        return text
    start = re.match(f"{_SCHEME}://", text.strip())
    with suppress(AddressError):
        if start:
            return str(Address.parse(text))
        if not re.search(r"://|^\w+(:[/\\]|//)", text.strip()):  # or the first word is no host
            return f"{Address.parse(text, 'any').place}/{HIDDEN}"
    return f"{start[0] if start else ''}{HIDDEN}"


def redact_text(text: str) -> str:
    """A library's message, which may quote an address. One runs past any spaces to the last @ of its line."""
    return re.sub(rf"{_SCHEME}://(?:.*@(?=\S))?\S*?(?=['\")]?[.,:;]?(?:\s|\Z))", lambda found: redact(found[0]), text)


def _find_place(rest: str) -> re.Match[str]:
    """The host stands at the start, or after an @ that may end a login: one whose user name has no / ? or #."""
    logins = [at.end() for at in re.finditer("@", rest) if not re.match("[^:]*[/?#]", rest[: at.start()])]
    for start in (0, *logins):
        place = _PLACE.match(rest, start)
        is_last = not logins or start == logins[-1]
        if not place or (place["ipv6"] and not _ip_address(place["ipv6"])):
            continue
        host = place["ipv6"] or place["name"]
        if is_last or _ip_address(host) or host == "localhost":  # no user name or password looks like these
            return place
        if host:
            raise AddressError(
                "The address can be read in two ways, as an @ follows a / or a ?. Write an @ in the path as %40, "
                f"or {_ENCODING}."
            )
    raise AddressError(f"The address has no valid host and port. Put them after the last @, and {_ENCODING}.")


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def _is_host(host: str) -> bool:
    with suppress(UnicodeError):
        return bool(host.encode("idna"))
    return False


def _decoded(text: str) -> str:
    """A % is itself, unless all of the text reads as encoded."""
    with suppress(UnicodeDecodeError):
        plain = unquote(text, errors="strict")
        if not re.search("[/?#]|%(?![2-9A-F][0-9A-F])", text, re.IGNORECASE):  # below %20 is nothing to type
            return plain
    return text
