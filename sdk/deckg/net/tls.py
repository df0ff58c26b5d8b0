"""TLS 1.3 contexts that trust one root certificate and nothing else."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.protocol import certificates

Credentials = tuple[Ed25519PrivateKey, bytes]  # a key and its certificate


def for_listening(root: bytes, own: Credentials, *, strangers: bool = False) -> ssl.SSLContext:
    context = _context(ssl.PROTOCOL_TLS_SERVER, root, own)
    context.verify_mode = ssl.CERT_OPTIONAL if strangers else ssl.CERT_REQUIRED
    context.num_tickets = 0  # nobody resumes a session
    return context


def for_server(root: bytes, own: Credentials | None = None) -> ssl.SSLContext:
    return _context(ssl.PROTOCOL_TLS_CLIENT, root, own)


def for_peers(fleet_key: bytes, own: Credentials) -> ssl.SSLContext:
    """TLS 1.3 checks the listener first, so a stranger's never sees the device's certificate."""
    root = certificates.authority(Ed25519PrivateKey.from_private_bytes(fleet_key))
    context = _context(ssl.PROTOCOL_TLS_CLIENT, root, own)
    context.check_hostname = False  # any member could issue any name; `Dialler` checks the pin
    return context


def for_first_contact() -> ssl.SSLContext:
    """Trusts anyone. It serves to fetch a root certificate, which the link's fingerprint then checks."""
    context = _context(ssl.PROTOCOL_TLS_CLIENT, None, None)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _context(side: "ssl._SSLMethod", root: bytes | None, own: Credentials | None) -> ssl.SSLContext:
    context = ssl.SSLContext(side)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    if root:
        context.load_verify_locations(cadata=root)
    if own:
        key, certificate = own
        secret = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        with as_file(ssl.DER_cert_to_PEM_cert(certificate).encode()) as chain, as_file(secret) as key_file:
            context.load_cert_chain(chain, key_file)
    return context


@contextmanager
def as_file(data: bytes) -> Iterator[str]:
    """ssl reads keys only from files. A pipe needs no room on a disk, and a kill leaves nothing of it."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"):
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(data)  # far less than a pipe holds
        yield f"/dev/fd/{reading}"
