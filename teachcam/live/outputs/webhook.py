"""Each event as an HTTP POST. The address is often the secret itself, so only its host is ever shown."""

import base64
import http.client
import json
import ssl
import urllib.error
import urllib.request
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import quote, unquote, urlsplit

import truststore

from teachcam.errors import UserError
from teachcam.live.events import Event
from teachcam.live.outputs.event_output import ALL_KINDS, EventOutput
from teachcam.live.sources.base import without_password

TIMEOUT_SECONDS = 5.0
RETRY_SECONDS = 2.0
_PASSING_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(502, 505))


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would drop the event from the request, and take the password to another host."""

    def redirect_request(self, *_: object) -> None:
        return None


class Webhook(EventOutput):
    def __init__(self, url: str, kinds: frozenset[str] = ALL_KINDS) -> None:
        super().__init__(f"webhook at {without_password(url)}", kinds)
        self._headers = {"Content-Type": "application/json", "User-Agent": "teachcam"}
        self._url = self._split_off_login(url)
        secure = urllib.request.HTTPSHandler(context=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        self._opener = urllib.request.build_opener(secure, _NoRedirects)
        self._has_given_up = False

    @property
    def is_stalled(self) -> bool:
        return False  # every request has a time-out, whose fault says more

    def send(self, event: Event) -> None:
        """It tries until the server is back, so that events keep their order."""
        while not (self._has_given_up or self.is_overdue):
            is_last_try = self._is_ending
            if self._post(event):
                return
            self._has_given_up = is_last_try
            self._stopping.wait(RETRY_SECONDS)

    def finish(self) -> None:
        if self.unsent:
            raise UserError(f"{self.unsent} events were not delivered. {self.fault}".strip())

    def _post(self, event: Event) -> bool:
        """Returns whether the event is done with: taken, or refused for good."""
        request = urllib.request.Request(self._url, json.dumps(event.record()).encode(), self._headers)
        try:
            self._opener.open(request, timeout=TIMEOUT_SECONDS).close()
        except urllib.error.HTTPError as error:
            error.close()
            self.fault = f"The {self.name} refused an event, with HTTP status {error.code}."
            return error.code not in _PASSING_STATUSES
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error) if isinstance(error, urllib.error.URLError) else error
            # Other errors' own words may quote the address.
            words = getattr(cause, "strerror", None) or type(cause).__name__
            self.fault = f"The {self.name} does not answer ({words})."
            return False
        self.fault = ""
        self.sent += 1
        return True

    def _split_off_login(self, url: str) -> str:
        with suppress(ValueError):
            parts = urlsplit(url.strip())
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                parts.hostname.encode("idna")
                if parts.username:
                    login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
                    self._headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
                path, query = (quote(text, safe="%/:?=&@+,;$!*'()") for text in (parts.path, parts.query))
                return parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, query=query).geturl()
        raise UserError("A webhook's address looks like https://host/path or http://user:password@host:port/path.")
