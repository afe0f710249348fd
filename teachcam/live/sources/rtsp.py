"""RTSP, and the other protocols that FFmpeg speaks for us. It says little of a fault, so the camera is asked again."""

import errno
import socket
import ssl
import sys
from contextlib import suppress
from http.client import HTTPException, parse_headers
from pathlib import Path

import av

from teachcam.live.sources.base import SourceError
from teachcam.live.sources.decoding import open_container
from teachcam.live.sources.feeds import OPEN_TIMEOUT, READ_TIMEOUT
from teachcam.live.sources.web import digest_challenges
from teachcam.system.addresses import Address
from teachcam.system.tls import tls_context

_TLS_PORTS = {"rtsps": 322, "rtmps": 443}
_RTSP_PORT = 554
_KNOWS_SHA_256 = av.library_versions["libavformat"][0] >= 63
# Debian's and SUSE's. PyAV's Linux build looks for the authorities only where Red Hat keeps them.
_AUTHORITIES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/ca-bundle.pem")
_TCP_REFUSALS = (av.InvalidDataError, av.EOFError, ConnectionResetError, av.HTTPBadRequestError, av.HTTPServerError)
_OVER_UDP = {"rtsp_transport": "udp", "buffer_size": str(4 * 2**20)}  # room for a key frame while another is decoded


def open_with_ffmpeg(address: Address, trust_certificate: bool, prefer_udp: bool) -> av.container.InputContainer:
    # FFmpeg answers no challenge for an empty password unless the colon is there.
    url = address.url.replace("@", ":@", 1) if address.user and not address.password else address.url

    def attempt(options: dict[str, str]) -> av.container.InputContainer:
        return open_container(url, options | _tls_options(trust_certificate), timeout=(OPEN_TIMEOUT, READ_TIMEOUT))

    try:
        try:
            return attempt(_OVER_UDP if prefer_udp and address.scheme == "rtsp" else {"rtsp_transport": "tcp"})
        except av.FFmpegError as error:
            if address.scheme != "rtsp" or prefer_udp or not _may_lack_tcp(error):
                raise
            return attempt(_OVER_UDP)
    except av.HTTPUnauthorizedError:
        _check_digest(address, trust_certificate)
        raise
    except av.FFmpegError as error:
        if address.scheme in _TLS_PORTS and not isinstance(error, av.ExitError):
            _connect(address, trust_certificate).close()  # FFmpeg calls a refused certificate "Input/output error"
        raise


def _may_lack_tcp(error: av.FFmpegError) -> bool:
    """A camera refuses it, names UDP in its answer or hangs up. `prefer_tcp` would get past only the first."""
    return isinstance(error, _TCP_REFUSALS) or error.errno == errno.EPROTONOSUPPORT


def _tls_options(trust_any: bool) -> dict[str, str]:
    """Stated outright, as FFmpeg checks by default only from version 9. On Windows and macOS it asks the system."""
    options = {"tls_verify": "0" if trust_any else "1"}
    files = [name for name in (ssl.get_default_verify_paths().cafile, *_AUTHORITIES) if name and Path(name).is_file()]
    return options | {"ca_file": files[0]} if sys.platform == "linux" and files else options


def _connect(address: Address, trust_certificate: bool) -> socket.socket:
    port = address.port or _TLS_PORTS.get(address.scheme, _RTSP_PORT)
    plain = socket.create_connection((address.host, port), READ_TIMEOUT)
    if address.scheme not in _TLS_PORTS:
        return plain
    with plain:
        return tls_context(trust_certificate).wrap_socket(plain, server_hostname=address.host)


def _check_digest(address: Address, trust_certificate: bool) -> None:
    """FFmpeg answers only a camera's last challenge, and sends no password at all if it does not know that digest."""
    if _KNOWS_SHA_256 or not address.user or address.scheme not in ("rtsp", "rtsps"):
        return
    challenges = []
    with suppress(OSError, HTTPException), _connect(address, trust_certificate) as camera:
        camera.sendall(f"DESCRIBE {address.url_without_login} RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
        with camera.makefile("rb") as answer:
            answer.readline(1024)
            challenges = digest_challenges(parse_headers(answer))
    if challenges and challenges[-1].get("algorithm", "").upper().startswith("SHA"):
        raise SourceError(
            f"{address} asks for a SHA-256 digest, which PyAV {av.__version__} cannot give, so the password was not "
            "tried. Install teachcam on Python 3.12 or later with PyAV 19, or set the camera's RTSP digest to MD5."
        )
