"""A city's certificates, and the signed list of those that it has revoked."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID, SignatureAlgorithmOID
from msgspec import Meta, Struct

from deckg import wire
from deckg.errors import ProtocolError

SERVER_NAME = "server.deckg.invalid"
PEER_NAME = "peer.deckg.invalid"

_AUTHORITY = "DecKG"
_CONSONANTS, _VOWELS = "bdfghjklmnprstvz", "aiou"
_UNREADABLE = (ValueError, TypeError, LookupError, UnsupportedAlgorithm, x509.InvalidVersion)


@dataclass(frozen=True)
class Identity:
    """A device of the city."""

    name: str
    key: bytes  # Ed25519, public
    certificate: bytes


def random_name() -> str:
    """Thirty-two random bits that can be said aloud, such as "lusab-tirog"."""
    letters = (_CONSONANTS, _VOWELS, _CONSONANTS, _VOWELS, _CONSONANTS)
    return "-".join("".join(map(secrets.choice, letters)) for _ in range(2))


def authority(key: Ed25519PrivateKey) -> bytes:
    """The root certificate of `key`. It is the same every time, so nobody needs to store it."""
    return _issue(key, key.public_key(), _AUTHORITY, x509.BasicConstraints(ca=True, path_length=0))


def for_device(city: Ed25519PrivateKey, key: bytes, name: str) -> bytes:
    """Good for dialling only, so that no device can pose as the server."""
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
    return _issue(city, Ed25519PublicKey.from_public_bytes(key), name, usage)


def throwaway(issuer: Ed25519PrivateKey, host_name: str) -> tuple[Ed25519PrivateKey, bytes]:
    """A fresh key and its certificate, for one run of a listener."""
    key = Ed25519PrivateKey.generate()
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    names = x509.SubjectAlternativeName([x509.DNSName(host_name)])
    return key, _issue(issuer, key.public_key(), host_name, usage, names)


def fleet_key(city: Ed25519PrivateKey) -> Ed25519PrivateKey:
    """The key that all devices share. It shows that a listener belongs to the fleet, and nothing more."""
    derive = HKDF(hashes.SHA256(), 32, salt=None, info=b"deckg/1/fleet key").derive
    return Ed25519PrivateKey.from_private_bytes(derive(city.private_bytes_raw()))


def public_key(root: bytes) -> bytes:
    """The key of a root certificate. A link names only the key, so the rest must bear its signature."""
    return _read(root, None)[1]


def identify(certificate: bytes, city_key: bytes) -> Identity:
    """The device that the city issued `certificate` to. Whether it is revoked is a separate question."""
    name, key = _read(certificate, city_key)
    if name in (_AUTHORITY, SERVER_NAME):
        raise ProtocolError("the certificate is not a device's")
    return Identity(name, key, certificate)


def _read(certificate: bytes, issuer: bytes | None) -> tuple[str, bytes]:
    """The name and key in a certificate that `issuer` signed, or else its own key."""
    try:
        parsed = x509.load_der_x509_certificate(certificate)
        if not isinstance(key := parsed.public_key(), Ed25519PublicKey):
            raise ProtocolError("the certificate has no Ed25519 key")
        if parsed.signature_algorithm_oid != SignatureAlgorithmOID.ED25519:
            raise InvalidSignature
        signer = key if issuer is None else Ed25519PublicKey.from_public_bytes(issuer)
        signer.verify(parsed.signature, parsed.tbs_certificate_bytes)
        return str(
            parsed.subject.get_attributes_for_oid(NameOID.COMMON_NAME)[0].value
        ), key.public_bytes_raw()
    except InvalidSignature as error:
        raise ProtocolError("the certificate was not issued by this city") from error
    except _UNREADABLE as error:
        raise ProtocolError("the certificate is malformed") from error


def _issue(
    issuer: Ed25519PrivateKey, key: Ed25519PublicKey, name: str, *extensions: x509.ExtensionType
) -> bytes:
    builder = x509.CertificateBuilder(
        issuer_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, _AUTHORITY)]),
        subject_name=x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)]),
        public_key=key,
        serial_number=1 + int.from_bytes(key.public_bytes_raw()[:16]),
        not_valid_before=datetime(1970, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC),
    )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    return builder.sign(issuer, None).public_bytes(Encoding.DER)


MAX_REVOKED = 100_000
MAX_LIST_BYTES = 16 * MAX_REVOKED

_PURPOSE = "revocation list"


class Revocations(Struct, frozen=True):
    """Version 0 is the empty list that everyone starts with."""

    version: int = 0
    names: Annotated[tuple[str, ...], Meta(max_length=MAX_REVOKED)] = ()
    signature: bytes = b""

    @classmethod
    def signed(cls, city: Ed25519PrivateKey, version: int, names: Iterable[str]) -> Self:
        ordered = tuple(sorted(names))
        return cls(version, ordered, wire.sign(city, _PURPOSE, wire.encode((version, ordered))))

    def verify(self, city_key: bytes) -> None:
        if self != Revocations():
            wire.verify(city_key, _PURPOSE, wire.encode((self.version, self.names)), self.signature)
