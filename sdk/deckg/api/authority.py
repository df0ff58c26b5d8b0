"""The device's own certificate authority, which can vouch for the device's names and for nothing else.

The phone trusts a root whose key is thrown away. The key that is kept belongs to an issuer below that root,
because some phones check name constraints in a chain but not in a root. Browsers take no Ed25519.
"""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address, ip_network
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from msgspec import Struct, structs

from deckg.api.site import is_address

# Apple's devices refuse a server's certificate that lasts over 825 days, whoever issued it.
BEFORE, AFTER, RENEWAL = timedelta(days=30), timedelta(days=790), timedelta(days=90)
EARLIEST = datetime(2025, 1, 1, tzinfo=UTC)  # a clock that is behind this has not been set

_ALWAYS = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


class Authority(Struct, frozen=True):
    """Certificates and keys are PEM."""

    names: tuple[str, ...]
    root: bytes
    issuer: bytes
    issuer_key: bytes
    server: bytes = b""
    server_key: bytes = b""

    @classmethod
    def create(cls, names: tuple[str, ...]) -> Self:
        root_key, issuer_key, limit = _new_key(), _new_key(), _constraints(names)
        root_name, issuer_name = _name("DecKG", root_key), _name("DecKG issuer", issuer_key)
        root = _sign(root_name, root_key, root_name, root_key, _ALWAYS, _may_issue(1), limit)
        issuer = _sign(root_name, root_key, issuer_name, issuer_key, _ALWAYS, _may_issue(0), limit)
        return cls(names, root, issuer, _pem(issuer_key))

    def renewed(self, now: datetime) -> Self:
        """With a server's certificate that is good at `now`. A Pi has no clock until it finds a network."""
        if self.server:
            start = x509.load_pem_x509_certificate(self.server).not_valid_before_utc
            if now < EARLIEST or start <= now < start + BEFORE + RENEWAL:
                return self
        now, key = max(now, EARLIEST), _new_key()
        issuer_key = serialization.load_pem_private_key(self.issuer_key, None)
        assert isinstance(issuer_key, ec.EllipticCurvePrivateKey)
        server = _sign(
            x509.load_pem_x509_certificate(self.issuer).subject,
            issuer_key,
            _name("DecKG device", key),
            key,
            (now - BEFORE, now + AFTER),
            x509.BasicConstraints(ca=False, path_length=None),
            x509.SubjectAlternativeName(
                x509.IPAddress(ip_address(name)) if is_address(name) else x509.DNSName(name)
                for name in self.names
            ),
        )
        return structs.replace(self, server=server, server_key=_pem(key))

    @property
    def root_der(self) -> bytes:
        return ssl.PEM_cert_to_DER_cert(self.root.decode())

    @property
    def fingerprint(self) -> str:
        """The root's SHA-256, as phones show it."""
        return x509.load_pem_x509_certificate(self.root).fingerprint(hashes.SHA256()).hex(" ").upper()


def _constraints(names: tuple[str, ...]) -> x509.NameConstraints:
    """A type of name that is not mentioned would be free, so both types always are."""
    hosts = [x509.DNSName(name) for name in names if not is_address(name)] or [x509.DNSName("deckg.invalid")]
    addresses = [x509.IPAddress(ip_network(name)) for name in names if is_address(name)]
    everywhere = [x509.IPAddress(ip_network(network)) for network in ("0.0.0.0/0", "::/0")]
    return x509.NameConstraints([*hosts, *addresses], None if addresses else everywhere)


def _may_issue(below: int) -> x509.BasicConstraints:
    return x509.BasicConstraints(ca=True, path_length=below)


def _sign(
    issuer: x509.Name,
    issuer_key: ec.EllipticCurvePrivateKey,
    subject: x509.Name,
    key: ec.EllipticCurvePrivateKey,
    validity: tuple[datetime, datetime],
    role: x509.BasicConstraints,
    names: x509.NameConstraints | x509.SubjectAlternativeName,
) -> bytes:
    usage = x509.KeyUsage(
        digital_signature=not role.ca,
        key_cert_sign=role.ca,
        crl_sign=role.ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    certificate = (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(validity[0])
        .not_valid_after(validity[1])
        .add_extension(role, critical=True)
        .add_extension(usage, critical=True)
        .add_extension(names, critical=role.ca)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False)
        .sign(issuer_key, hashes.SHA256())
    )
    return certificate.public_bytes(serialization.Encoding.PEM)


def _name(title: str, key: ec.EllipticCurvePrivateKey) -> x509.Name:
    """Unique, since a phone may trust several devices."""
    mark = x509.SubjectKeyIdentifier.from_public_key(key.public_key()).digest[:4].hex()
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"{title} {mark}")])


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
