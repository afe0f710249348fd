"""The one TLS context, for streams, brokers, webhooks and downloads."""

import ssl

import truststore


def tls_context(trust_any: bool = False) -> ssl.SSLContext:
    """Python's own builds for macOS know no authorities, and a school's proxy is known only to the system."""
    if not trust_any:
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # truststore would load the authorities for every connection
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context
