"""Checking servers' certificates. The FFmpeg in PyAV 18 checks none, and that in PyAV 19 finds no authorities."""

import re
import socket
import ssl
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import certifi

from streamdet.errors import StreamdetError

PORTS = {"https": 443, "rtsps": 322, "rtmps": 443, "rtmpts": 443, "tls": 443}
_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)


def authorities(ca_file: str | None) -> str:
    """The file of certificates to trust: the user's, or the system's, or else Mozilla's."""
    if ca_file is None:
        return ssl.get_default_verify_paths().cafile or certifi.where()
    path = str(Path(ca_file).expanduser().absolute())
    try:
        ssl.create_default_context(cafile=path)
    except ssl.SSLError:
        raise StreamdetError(f"cannot read {ca_file}: it holds no certificate in PEM format") from None
    except OSError as error:
        raise StreamdetError(f"cannot read {ca_file}: {error.strerror}") from None
    return path


class Pin(NamedTuple):
    """A server's own certificate, which the user trusts whatever name is on it. A camera's seldom has its address."""

    name: str
    der: bytes


def context(trusted: str | Pin) -> ssl.SSLContext:
    is_pin = isinstance(trusted, Pin)
    made = ssl.create_default_context(**{"cadata": trusted.der} if is_pin else {"cafile": trusted})  # type: ignore[arg-type,union-attr]
    made.verify_flags, made.check_hostname = ssl.VERIFY_X509_PARTIAL_CHAIN, not is_pin
    return made


def refusal(error: ssl.SSLCertVerificationError) -> str:
    cause = error.verify_message.rstrip(".")
    return f"its certificate is not trusted ({cause}); if it is your own, give it with --ca-file"


def find_pin(url: str, trusted: str, timeout: float) -> Pin | None:
    """The server's certificate, if it is itself in the file. Raises the OSError that says why none can be had."""
    any_name = context(trusted)
    any_name.check_hostname = False
    certificate, der = _handshake(url, any_name, timeout)
    if not der or der not in map(ssl.PEM_cert_to_DER_cert, _PEM.findall(Path(trusted).read_text("ascii", "ignore"))):
        _handshake(url, context(trusted), timeout)
        return None
    names = [name for kind, name in certificate.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in certificate["subject"] for kind, name in part if kind == "commonName"]
    return Pin(names[0].replace("*", "any") if names else "", der)


def _handshake(url: str, context: ssl.SSLContext, timeout: float) -> tuple[dict, bytes | None]:
    parts = urlsplit(url)
    with (
        socket.create_connection((parts.hostname, parts.port or PORTS[parts.scheme]), timeout) as plain,
        context.wrap_socket(plain, server_hostname=parts.hostname) as secure,
    ):
        return secure.getpeercert() or {}, secure.getpeercert(binary_form=True)
