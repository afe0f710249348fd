"""The address of an MQTT broker."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from teachcam.errors import UserError
from teachcam.system.addresses import Address, AddressError

PASSWORD_VARIABLE = "TEACHCAM_MQTT_PASSWORD"
DEFAULT_TOPIC = "teachcam"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_HOW = "An MQTT broker's address looks like mqtt://host, or mqtts://user:password@host:port/topic."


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
        try:
            address = Address.parse(url, "mqtt")
        except AddressError as error:
            raise UserError(f"{error} {_HOW}") from None
        topic = unquote(address.tail).strip("/") or DEFAULT_TOPIC
        if address.scheme not in _PORTS or not re.fullmatch(r"[\w./-]{1,200}", topic):
            raise UserError(f"{_HOW} The topic may hold letters, digits, - _ . and /.")
        password = password or address.password or os.environ.get(PASSWORD_VARIABLE, "")
        return cls(address.scheme, address.host, address.port or _PORTS[address.scheme], topic, address.user, password)

    @property
    def place(self) -> str:
        return Address(self.scheme, self.host, self.port).place

    @property
    def url_without_password(self) -> str:
        user = f"{quote(self.user, safe='')}@" if self.user else ""
        return f"{self.scheme}://{user}{self.place}/{self.topic}"
