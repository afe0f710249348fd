"""HTTP for network cameras. FFmpeg's own hides an answer's type, and has its own idea of whom to trust."""

import base64
import hashlib
import http.client
import io
import socket
import threading
import time
import urllib.request
from collections.abc import Callable, Iterable
from email.message import Message
from http import HTTPStatus
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from teachcam.system.addresses import Address
from teachcam.system.tls import tls_context

NETWORK_ERRORS = (OSError, http.client.HTTPException, ValueError)  # the last for a bad address in an answer
_DIGESTS = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}


def digest_challenges(headers: Message) -> list[dict[str, str]]:
    """The fields of each offer of Digest authentication. RTSP has them in the same form."""
    offers = (offer.partition(" ") for offer in headers.get_all("WWW-Authenticate", []))
    fields = (urllib.request.parse_http_list(rest) for scheme, _, rest in offers if scheme.lower() == "digest")
    return [urllib.request.parse_keqv_list([field for field in each if field.partition("=")[2]]) for each in fields]


class _SecondTry(urllib.request.Request):
    """After a challenge. There is no third."""


class _Login(urllib.request.HTTPDigestAuthHandler):
    """urllib's own see only the first challenge, forget it, and lock a camera by trying a wrong password six times."""

    def __init__(self, address: Address) -> None:
        super().__init__()
        self._address = address
        self._challenge: dict[str, str] | None = None  # empty for Basic

    def http_request(self, request: urllib.request.Request) -> urllib.request.Request:
        if self._challenge is None or not self._is_for_camera(request):
            return request
        user, password = self._address.user, self._address.password
        if self._challenge:
            self.passwd = urllib.request.HTTPPasswordMgrWithDefaultRealm()
            self.passwd.add_password(None, request.full_url, user, password)
            answer = f"Digest {self.get_authorization(request, self._challenge)}"
        else:
            answer = f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"
        request.add_unredirected_header("Authorization", answer)
        return request

    https_request = http_request

    def http_error_401(self, request: Any, response: Any, code: int, reason: str, headers: Any) -> Any:
        if not self._address.user or not self._is_for_camera(request) or isinstance(request, _SecondTry):
            return None
        response.close()
        known = [each for each in digest_challenges(headers) if self._hash_name(each.get("algorithm", "MD5"))]
        if not known and "basic" not in str(headers.get_all("WWW-Authenticate", "basic")).lower():
            raise URLError("it asks for a kind of login that teachcam does not know")
        self._challenge = known[0] if known else {}
        return self.parent.open(_SecondTry(request.full_url, None, request.headers), timeout=request.timeout)

    def get_algorithm_impls(self, algorithm: str) -> tuple[Callable[[str], str], Callable[[str, str], str]]:
        """urllib knows SHA-256 only from Python 3.14, and the session variants not at all."""

        def digest(text: str) -> str:
            return hashlib.new(self._hash_name(algorithm), text.encode()).hexdigest()

        def keyed_digest(secret: str, data: str) -> str:
            if algorithm.upper().endswith("-SESS"):
                nonce, _, client_nonce, _, _ = data.rsplit(":", 4)
                secret = digest(f"{secret}:{nonce}:{client_nonce}")
            return digest(f"{secret}:{data}")

        return digest, keyed_digest

    @staticmethod
    def _hash_name(algorithm: str) -> str:
        return _DIGESTS.get(algorithm.upper().removesuffix("-SESS"), "")

    def _is_for_camera(self, request: urllib.request.Request) -> bool:
        """A redirection or a playlist may lead elsewhere, or out of TLS."""
        target = urlsplit(request.full_url)
        return target.hostname == self._address.host.lower() and target.scheme in (self._address.scheme, "https")


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self.socket = sock  # whose time-out must follow the deadline


class _Transport(urllib.request.HTTPSHandler, urllib.request.HTTPHandler):
    def do_open(self, http_class: Any, req: Any, **http_conn_args: Any) -> http.client.HTTPResponse:
        connection: Any = type("Connection", (http_class,), {"response_class": _Response})
        return super().do_open(connection, req, **http_conn_args)


class WebClient:
    """Every request and read ends by the deadline that `allow` sets."""

    def __init__(self, address: Address, trust_certificate: bool, stopping: threading.Event) -> None:
        self.stopping = stopping
        self.fault: Exception | None = None  # met inside a call from FFmpeg, which cannot pass it on
        self._deadline = 0.0
        self._opener = urllib.request.OpenerDirector()  # `build_opener` would let a playlist read files
        proxies = {} if address.is_loopback else urllib.request.getproxies_environment()
        handlers: Iterable[urllib.request.BaseHandler] = (
            _Transport(context=tls_context(trust_certificate)),
            _Login(address),
            urllib.request.ProxyHandler(proxies),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPErrorProcessor(),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.UnknownHandler(),
        )
        self._opener.addheaders = [("User-Agent", "teachcam"), ("Accept", "*/*"), ("Cache-Control", "no-cache")]
        for handler in handlers:
            self._opener.add_handler(handler)

    def allow(self, seconds: float) -> None:
        self._deadline, self.fault = time.perf_counter() + seconds, None

    def seconds_left(self) -> float:
        if (seconds := self._deadline - time.perf_counter()) <= 0 or self.stopping.is_set():
            raise TimeoutError
        return seconds

    def get(self, url: str, start: int = 0, end: int | None = None) -> _Response:
        """The bytes from `start` up to `end`."""
        headers = {"Range": f"bytes={start}-{end - 1 if end else ''}"} if start or end else {}
        try:
            response: _Response = self._opener.open(
                urllib.request.Request(url, None, headers), None, self.seconds_left()
            )
        except HTTPError as error:
            error.close()
            raise
        except URLError as error:
            raise error.reason if isinstance(error.reason, OSError) else OSError(0, error.reason) from None
        if start and response.status != HTTPStatus.PARTIAL_CONTENT:
            response.close()
            raise OSError(0, "the server cannot send a part of the file, which this video needs")
        return response


class Body:
    """An answer, as a file that FFmpeg can read. A fault ends it, and is left in the client's `fault`."""

    def __init__(self, client: WebClient, url: str, start: int = 0, end: int | None = None) -> None:
        self._client, self._response = client, client.get(url, start, end)
        self.url = self._response.url  # after any redirection
        self.content_type = self._response.headers.get_content_type()
        self.size = None if start or end else self._response.length
        self._position, self._peeked = 0, b""
        self.is_cut_off = False

    def peek(self, size: int) -> bytes:
        while len(self._peeked) < size and (piece := self._receive(size - len(self._peeked))):
            self._peeked += piece
        return self._peeked

    def read(self, size: int) -> bytes:
        """What has come so far, as a live picture must not wait for the next."""
        piece, self._peeked = self._peeked[:size] or self._receive(size), self._peeked[size:]
        self._position += len(piece)
        return piece

    def read_all(self, limit: int) -> bytes:
        content = bytearray()
        while piece := self.read(io.DEFAULT_BUFFER_SIZE):
            content += piece
            if len(content) > limit:
                raise OSError(0, f"its answer is larger than {limit // 2**20} MB")
        if self._client.fault:
            raise self._client.fault
        return bytes(content)

    def seekable(self) -> bool:
        return self.size is not None and self._response.headers.get("Accept-Ranges") == "bytes"

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position, self._peeked = offset + (0, self._position, self.size or 0)[whence], b""
        self._response.close()
        return self._position

    def close(self) -> None:
        self.size = None
        self._response.close()

    def _receive(self, size: int) -> bytes:
        try:
            if self._response.isclosed():
                if not self.seekable() or self._position + len(self._peeked) >= (self.size or 0):
                    return b""
                self._response = self._client.get(self.url, self._position + len(self._peeked), self.size)
            self._response.socket.settimeout(self._client.seconds_left())
            if not (piece := self._response.read1(size)) and self._response.length:
                raise ConnectionResetError
            return piece
        except NETWORK_ERRORS as error:
            self._client.fault, self.is_cut_off = error, True
            self.close()
            return b""
