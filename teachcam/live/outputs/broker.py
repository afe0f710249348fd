"""The address of an MQTT broker."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from teachcam.errors import UserError

PASSWORD_VARIABLE = "TEACHCAM_MQTT_PASSWORD"
DEFAULT_TOPIC = "teachcam"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_HOW = (
    "An MQTT broker's address looks like mqtt://host, or mqtts://user:password@host:port/topic. The topic may hold "
    "letters, digits, - _ . and /. In a password, write / ? # and % as %2F %3F %23 and %25."
)


@dataclass(frozen=True)
class Broker:
    scheme: str
    host: str
    port: int
    topic: str
    user: str = ""
    password: str = field(default="", repr=False)

    @classmethod
    def parse(cls, url: str, password: str = "") -> "Broker":
        """The error never quotes the address, as a mistyped one may have its password anywhere."""
        with suppress(ValueError):
            parts = urlsplit(url.strip() if "://" in url else f"mqtt://{url.strip()}")
            topic = unquote(parts.path).strip("/") or DEFAULT_TOPIC
            is_plain = re.fullmatch(r"[\w./-]{1,200}", topic) and not (parts.query or parts.fragment)
            if parts.scheme in _PORTS and parts.hostname and is_plain:
                parts.hostname.encode("idna")
                password = password or unquote(parts.password or "") or os.environ.get(PASSWORD_VARIABLE, "")
                port = parts.port or _PORTS[parts.scheme]
                return cls(parts.scheme, parts.hostname, port, topic, unquote(parts.username or ""), password)
        raise UserError(_HOW)

    @property
    def place(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url_without_password(self) -> str:
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        return f"{self.scheme}://{user}{self.place}/{self.topic}"
