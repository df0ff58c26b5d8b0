"""What a deployment keeps on disk: each member's keys and ledger, and the coordinator's invitation."""

import fcntl
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from msgspec import Meta, Struct

from deckg.errors import InputError, NotReadyError, PrivacyError, StoreError
from deckg.files import write_atomically
from deckg.protocol.private_sum.messages import Key
from deckg_server.federation.documents import write_document
from deckg_server.federation.fields import Fields
from deckg_server.federation.journal import Journal
from deckg_server.federation.plan import Plan, Privacy, Settings, Stars


class Card(Struct, frozen=True):
    """A member's name and public keys."""

    format: Literal[1]
    name: Annotated[str, Meta(min_length=1, max_length=100)]
    key: Key  # signs its part in each private sum
    node_key: str  # authenticates its SuperNode; PEM


class Invitation(Struct, frozen=True):
    """The plan, and how to reach its coordinator."""

    plan: Plan
    address: str
    certificate: str  # PEM
    node_keys: dict[str, str]


class MemberFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.card_path = folder / "card.json"
        self.node_key_path = folder / "node.key"
        self._own = Journal(folder)

    def create(self, name: str) -> None:
        if self.card_path.exists():
            raise InputError(f"{self.folder} is a member's folder already")
        _make(self.folder)
        identity, node = Ed25519PrivateKey.generate(), ec.generate_private_key(ec.SECP384R1())
        self._own.put("identity", identity.private_bytes_raw())
        write_atomically(
            self.node_key_path, node.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
        )
        node_key = node.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
        write_document(self.card_path, Card(1, name, identity.public_key().public_bytes_raw(), node_key))

    def identity(self) -> Ed25519PrivateKey:
        if not (secret := self._own.get("identity", bytes)):
            raise NotReadyError(f"{self.folder} has no keys; run `deckg-server federate init` on it first")
        return Ed25519PrivateKey.from_private_bytes(secret)

    def charge(self, plan: Plan, limit: Privacy) -> Journal:
        """Enter a run in the ledger, unless all runs together would pass `limit`, and open its journal."""
        ledger = self._own.get("ledger", dict[str, Privacy]) or {}
        run = self.folder / plan.fingerprint
        if plan.fingerprint in ledger and not run.exists():
            raise PrivacyError(f"{run} is gone, and running its plan afresh would spend the budget twice")
        if plan.privacy:
            ledger[plan.fingerprint] = plan.privacy
            if (spent := sum(one.epsilon for one in ledger.values())) > limit.epsilon + 1e-9:
                raise PrivacyError(
                    f"this member's runs would add up to ε {spent:g}; agree with --epsilon {spent:g}"
                )
        _make(run)
        self._own.put("ledger", ledger)
        return Journal(run)


class CoordinatorFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.invitation_path = folder / "plan.json"
        self.prior_path = folder / "prior.json"
        self.certificate_path = folder / "tls.crt"
        self.key_path = folder / "tls.key"
        self.journal = Journal(folder)

    def create(
        self,
        address: str,
        cards: Sequence[Card],
        fields: Fields,
        privacy: Privacy | None,
        stars: Stars | None,
        settings: Settings,
    ) -> Plan:
        if self.invitation_path.exists():
            raise InputError(f"{self.folder} has a plan already; a new run needs a new folder")
        members = {card.name: card.key for card in cards}
        if len(members) < len(cards):
            raise InputError("two cards have the same name")
        plan = Plan(1, secrets.token_hex(16), fields.fingerprint, members, privacy, stars, settings)
        key, certificate = _self_signed(host_and_port(address)[0])
        _make(self.folder)
        write_atomically(self.key_path, key)
        write_atomically(self.certificate_path, certificate, public=True)
        self.journal.put("catalogue", fields)
        node_keys = {card.name: card.node_key for card in cards}
        write_document(self.invitation_path, Invitation(plan, address, certificate.decode(), node_keys))
        return plan


def host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and address.isascii():
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f"{address!r} is not an address such as federation.example.org:9092")


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """Two processes on one folder could each answer the same round."""
    with (folder / "lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(f"another process is using {folder}") from None
        yield


def _make(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"cannot make the folder {folder}: {error.strerror}") from error


def _self_signed(host: str) -> tuple[bytes, bytes]:
    """A key and a certificate for `host`, and for the coordinator's own connection to its SuperLink."""
    names: list[x509.GeneralName] = [x509.IPAddress(ip_address(own)) for own in ("127.0.0.1", "::1")]
    try:
        names.append(x509.IPAddress(ip_address(host)))
    except ValueError:
        names.append(x509.DNSName(host))
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "DecKG federation")])
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(365)
    )
    certificate = builder.add_extension(x509.SubjectAlternativeName(names), False).sign(key, hashes.SHA256())
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()), certificate.public_bytes(
        Encoding.PEM
    )
