"""One HTTP POST that can be given up at any moment. A socket's time-out starts again with each byte that comes."""

import base64
import http.client
import socket
import threading
import urllib.error
import urllib.request
from contextlib import suppress
from functools import partial
from typing import Any

from teachcam.system.addresses import Address
from teachcam.system.tls import tls_context

CONNECT_SECONDS = 5.0


class Post(urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
    """It runs on a thread of its own. A redirect is not followed, as that would take the password to another host."""

    def __init__(self, address: Address, body: bytes) -> None:
        self._tls = tls_context()
        super().__init__(context=self._tls)
        self.status = 0  # once there is an answer
        self.cause = ""  # why there will be none
        self.finished = threading.Event()
        self._socket: socket.socket | None = None
        self._is_abandoned = False
        headers = {"Content-Type": "application/json", "User-Agent": "teachcam"}
        if address.user or address.password:
            login = f"{address.user}:{address.password}"
            headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        request = urllib.request.Request(address.url_without_login, body, headers)
        opener = urllib.request.OpenerDirector()
        opener.add_handler(self)
        opener.add_handler(urllib.request.UnknownHandler())
        if not address.is_loopback:  # which to a proxy would be its own machine
            opener.add_handler(urllib.request.ProxyHandler())
        threading.Thread(target=self._run, args=(opener, request), name="webhook request", daemon=True).start()

    @property
    def has_connected(self) -> bool:
        return self._socket is not None

    def abandon(self) -> None:
        self._is_abandoned = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(partial(self._connection, http.client.HTTPConnection), request)

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(partial(self._connection, http.client.HTTPSConnection, context=self._tls), request)

    def _connection(self, kind: type[http.client.HTTPConnection], host: str, **options: Any) -> Any:
        post = self

        class Connection(kind):  # type: ignore[valid-type, misc]
            def connect(self) -> None:
                super().connect()
                self.sock.settimeout(None)  # `abandon` ends it
                post._socket = self.sock
                if post._is_abandoned:
                    raise ConnectionAbortedError

        return Connection(host, **options)

    def _run(self, opener: urllib.request.OpenerDirector, request: urllib.request.Request) -> None:
        try:
            with opener.open(request, timeout=CONNECT_SECONDS) as answer:
                self.status = answer.status
        except Exception as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            self.cause = getattr(cause, "strerror", None) or type(cause).__name__  # other words may quote the address
        self.finished.set()
