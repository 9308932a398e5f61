"""Whose certificates are believed, for HTTPS and RTSPS."""

import re
import socket
import ssl
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import certifi

from mien.pipeline.sources.address import safe_name
from mien.stages.errors import InputError

PORTS = {"https": 443, "rtsps": 322}
PEM = re.compile("-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.S)


def tls_options(url: str, certificate: str, timeout_s: float) -> dict[str, str]:
    """FFmpeg's options. Every URL gets them, since a plain one may redirect."""
    options = {"tls_verify": "1"}
    if certificate:
        options["ca_file"] = certificate
        if name := _name_if_pinned(url, certificate, timeout_s):
            options["verifyhost"] = name
    elif sys.platform == "linux":  # PyAV's wheel looks only where the system that built it keeps them
        options["ca_file"] = _system_roots()
    return options


def check_certificate(url: str, certificate: str, timeout_s: float) -> None:
    """Raises if the certificate is why a URL failed. FFmpeg calls that an I/O error."""
    try:
        _handshake(url, ssl.create_default_context(cafile=certificate or _system_roots()), timeout_s)
    except ssl.SSLCertVerificationError as error:
        raise InputError(
            f"the certificate of {safe_name(url)} is not trusted ({error.verify_message.rstrip('.')}); "
            "to trust a camera's own, name its file in capture.certificate"
        ) from None
    except (OSError, ValueError):
        pass


def _system_roots() -> str:
    return ssl.get_default_verify_paths().cafile or certifi.where()


def _name_if_pinned(url: str, certificate: str, timeout_s: float) -> str | None:
    """The name in the host's certificate, if that very one is trusted. It is seldom a camera's address."""
    try:
        trusted = [
            ssl.PEM_cert_to_DER_cert(each) for each in PEM.findall(Path(certificate).read_text("latin-1"))
        ]
        context = ssl.create_default_context(cafile=certificate)
    except (OSError, ValueError):
        raise InputError(f"capture.certificate: {certificate} is not a file of PEM certificates") from None
    context.check_hostname = False
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    with suppress(OSError, ValueError):  # opening it will then say why
        whole, fields = _handshake(url, context, timeout_s)
        names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
        names += [name for part in fields["subject"] for kind, name in part if kind == "commonName"]
        return names[0] if whole in trusted and names else None
    return None


def _handshake(url: str, context: ssl.SSLContext, timeout_s: float) -> tuple[bytes | None, dict]:
    """The host's certificate, as bytes and as fields."""
    parts = urlsplit(url)
    if parts.scheme not in PORTS or not parts.hostname:
        raise ValueError("it does not use TLS")
    with (
        socket.create_connection((parts.hostname, parts.port or PORTS[parts.scheme]), timeout_s) as plain,
        context.wrap_socket(plain, server_hostname=parts.hostname) as secure,
    ):
        return secure.getpeercert(binary_form=True), secure.getpeercert() or {}
