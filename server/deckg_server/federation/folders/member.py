"""A member's folder: its keys, its ledger and a journal for each run."""

from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from deckg.errors import InputError, NotReadyError, PrivacyError
from deckg.files import make_folder, write_atomically, writing
from deckg_server.federation.folders.documents import write_document
from deckg_server.federation.folders.invitation import Card
from deckg_server.federation.inputs.plan import Plan, Privacy
from deckg_server.federation.rounds.journal import Journal


class MemberFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.card_path = folder / "card.json"
        self.node_key_path = folder / "node.key"
        self._own = Journal(folder)

    def create(self, name: str) -> None:
        if self.card_path.exists():
            raise InputError(f"{self.folder} is a member's folder already")
        with writing(self.folder):
            make_folder(self.folder)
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
        with writing(run):
            make_folder(run)
        self._own.put("ledger", ledger)
        return Journal(run)
