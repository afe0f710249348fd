"""Checking a stream's certificate, and saying what is wrong with it. FFmpeg reports only "Input/output error"."""

import socket
import ssl
import sys
from pathlib import Path
from urllib.parse import urlsplit

_TLS_PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}
_DEBIAN_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"


def tls_options(trust_any: bool) -> dict[str, str]:
    """Stated outright, as FFmpeg checks by default only from version 9."""
    options = {"tls_verify": "0" if trust_any else "1"}
    # PyAV's Linux build looks for the authorities only where Red Hat keeps them.
    authorities = ssl.get_default_verify_paths().cafile or _DEBIAN_AUTHORITIES
    if sys.platform == "linux" and Path(authorities).is_file():
        options["ca_file"] = authorities
    return options


def certificate_fault(url: str, timeout: float) -> str:
    """Why the host's certificate is refused, if it is. Nothing is sent but the handshake."""
    try:
        parts = urlsplit(url)
        if parts.scheme in _TLS_PORTS and parts.hostname:
            with socket.create_connection((parts.hostname, parts.port or _TLS_PORTS[parts.scheme]), timeout) as plain:
                ssl.create_default_context().wrap_socket(plain, server_hostname=parts.hostname).close()
    except ssl.SSLCertVerificationError as error:
        return error.verify_message.rstrip(".")
    except (OSError, ValueError):  # some other fault, which FFmpeg's own error names
        pass
    return ""
