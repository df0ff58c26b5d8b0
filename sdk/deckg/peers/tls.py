"""TLS 1.3 contexts that trust one root certificate and nothing else."""

import secrets
import ssl
import tempfile

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.errors import StoreError
from deckg.peers.membership import Membership
from deckg.protocol import certificates

Credentials = tuple[Ed25519PrivateKey, bytes]  # a key and its certificate


def for_listening(root: bytes, own: Credentials, *, strangers: bool = False) -> ssl.SSLContext:
    context = _context(ssl.PROTOCOL_TLS_SERVER, root, own)
    context.verify_mode = ssl.CERT_OPTIONAL if strangers else ssl.CERT_REQUIRED
    context.num_tickets = 0  # nobody resumes a session
    return context


def for_server(root: bytes, own: Credentials | None = None) -> ssl.SSLContext:
    return _context(ssl.PROTOCOL_TLS_CLIENT, root, own)


def for_peers(member: Membership) -> ssl.SSLContext:
    """TLS 1.3 checks the listener first, so a stranger's never sees the device's certificate."""
    root = certificates.authority(Ed25519PrivateKey.from_private_bytes(member.fleet_key))
    context = _context(ssl.PROTOCOL_TLS_CLIENT, root, (member.key, member.certificate))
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
        # ssl reads keys only from files, so the key passes through one under a password used once.
        (key, certificate), password = own, secrets.token_hex().encode()
        sealed = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(password),
        )
        try:
            with tempfile.NamedTemporaryFile(buffering=0) as file:
                file.write(sealed + ssl.DER_cert_to_PEM_cert(certificate).encode())
                context.load_cert_chain(file.name, password=password)
        except OSError as error:
            raise StoreError(f"cannot load the TLS key through a temporary file: {error}") from error
    return context
