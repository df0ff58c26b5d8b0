"""A coordinator's folder: the plan, the TLS key and the run's progress."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from deckg.errors import InputError
from deckg.files import make_folder, write_atomically, writing
from deckg_server.federation.folders.documents import write_document
from deckg_server.federation.folders.invitation import Card, Invitation, host_and_port
from deckg_server.federation.inputs.fields import Fields, PlaceMap
from deckg_server.federation.inputs.plan import ModelSettings, Plan, Privacy, Stars
from deckg_server.federation.rounds.journal import Journal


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
        settings: ModelSettings,
    ) -> Plan:
        if self.invitation_path.exists():
            raise InputError(f"{self.folder} has a plan already; a new run needs a new folder")
        fields.check_some_may_be_sent()
        members = {card.name: card.key for card in cards}
        if len(members) < len(cards):
            raise InputError("two cards have the same name")
        plan = Plan(1, secrets.token_hex(16), fields.fingerprint, members, privacy, stars, settings)
        key, certificate = _self_signed(host_and_port(address)[0])
        with writing(self.folder):
            make_folder(self.folder)
        write_atomically(self.key_path, key)
        write_atomically(self.certificate_path, certificate, public=True)
        self.journal.put("catalogue", PlaceMap(fields.ids, fields.points, fields.withheld))
        node_keys = {card.name: card.node_key for card in cards}
        write_document(self.invitation_path, Invitation(plan, address, certificate.decode(), node_keys))
        return plan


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
