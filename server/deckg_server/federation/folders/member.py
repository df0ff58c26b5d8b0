"""A member's folder: its keys, its ledger and a journal for each run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from deckg.errors import InputError, NotReadyError, PrivacyError
from deckg.files import make_folder, write_atomically, writing
from deckg.store import Store
from deckg_server.federation.folders.documents import write_document
from deckg_server.federation.folders.invitation import Card
from deckg_server.federation.folders.ledger import MemberLedger
from deckg_server.federation.folders.lock import exclusively
from deckg_server.federation.inputs.plan import Plan, Privacy
from deckg_server.federation.rounds.journal import Journal

SCHEMA = Path(__file__).with_name("schema")


class MemberFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.card_path = folder / "card.json"
        self.node_key_path = folder / "node.key"
        # The signing key is in the same file as the ledger, so that nobody can lose one and keep the other.
        self._store_path = folder / "member.db"

    def create(self, name: str) -> None:
        if self.card_path.exists():
            raise InputError(f"{self.folder} is a member's folder already")
        fresh, node = Ed25519PrivateKey.generate(), ec.generate_private_key(ec.SECP384R1())
        with closing(Store(self._store_path, SCHEMA)) as store:
            identity = Ed25519PrivateKey.from_private_bytes(_adopt(store, fresh.private_bytes_raw()))
        write_atomically(
            self.node_key_path, node.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
        )
        node_key = node.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
        write_document(self.card_path, Card(1, name, identity.public_key().public_bytes_raw(), node_key))

    @contextmanager
    def opened(self) -> Iterator[tuple[Ed25519PrivateKey, MemberLedger]]:
        """The signing key and the ledger, for this process alone."""
        no_keys = NotReadyError(f"{self.folder} has no keys; run `deckg-server federate init` on it first")
        if not (self._store_path.exists() or (self.folder / "identity").exists()):
            raise no_keys
        with exclusively(self.folder), closing(Store(self._store_path, SCHEMA)) as store:
            self._upgrade(store)
            if not (secret := store.get("identity", bytes)):
                raise no_keys
            yield Ed25519PrivateKey.from_private_bytes(secret), MemberLedger(store)

    def journal(self, plan: Plan, ledger: MemberLedger, limit: Privacy) -> Journal:
        """A run's journal. A new run is charged to the ledger first."""
        run = self.folder / plan.fingerprint
        if plan not in ledger:
            with writing(run):
                make_folder(run)
            ledger.charge(plan, limit)
        elif not run.exists():
            raise PrivacyError(f"{run} is gone, and running its plan afresh would spend the budget twice")
        return Journal(run)

    def _upgrade(self, store: Store) -> None:
        """The first format had the key and the ledger in a file each."""
        files = Journal(self.folder)
        if secret := files.get("identity", bytes):
            with store.transaction():
                _adopt(store, secret)
                for fingerprint, privacy in (files.get("ledger", dict[str, Privacy]) or {}).items():
                    MemberLedger(store).enter(fingerprint, privacy)
            with writing(self.folder):
                (self.folder / "identity").unlink()
                (self.folder / "ledger").unlink(missing_ok=True)


def _adopt(store: Store, secret: bytes) -> bytes:
    """The store's signing key. One that has none takes `secret`, and begins its ledger."""
    with store.transaction():
        if stored := store.get("identity", bytes):
            return stored
        store.set("identity", secret)
        MemberLedger(store).begin()
    return secret
