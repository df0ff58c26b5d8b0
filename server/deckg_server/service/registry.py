"""The server's records: invites, devices, their syncs, and revocations.

The commands that administer a city use it while the server runs.
"""

import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from deckg import wire
from deckg.cache import Cached
from deckg.errors import InputError, LinkError
from deckg.protocol import certificates
from deckg.protocol.calls import Application, Enrolment, TaggedSync
from deckg.protocol.certificates import MAX_REVOKED, Identity, Revocations
from deckg.protocol.disclosures import SyncRequest
from deckg.protocol.link import SERVER_PORT, TOKEN_BYTES, Address, Link, fingerprint, spell
from deckg.store import Store
from deckg_server.city import City

SCHEMA = Path(__file__).with_name("schema")
DATABASE = "server.db"
INVITE_DAYS = 7
MAX_USES = 10_000_000
SYNCS_KEPT = 64  # for each device: five years of the automatic schedule


@dataclass(frozen=True)
class Enrolled:
    name: str
    joined: str  # a date
    syncs: int
    last_sync: str | None
    revoked: bool


class Registry:
    def __init__(self, city: City) -> None:
        self.city, self.key = city, city.key()
        self.city_key = self.key.public_key().public_bytes_raw()
        self.store = Store(city.folder / DATABASE, SCHEMA)
        self._revocations: Cached[Revocations] = Cached()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @property
    def address(self) -> Address | None:
        """Where devices reach the server, as of its latest start."""
        return self.store.get("address", Address)

    def invite(self, uses: int = 1, days: float = INVITE_DAYS, address: Address | None = None) -> str:
        """A join link."""
        if not 1 <= uses <= MAX_USES or not 0 < days <= 3650:
            raise InputError(f"an invite has from 1 to {MAX_USES:,} uses, and lasts up to 3,650 days")
        token = spell(secrets.token_bytes(TOKEN_BYTES))
        insert = "INSERT INTO invites (fingerprint, uses, expires) VALUES (?, ?, ?)"
        self.store.query(insert, [_digest(token), uses, time.time() + days * 86400])
        address = address or self.address or Address("127.0.0.1", SERVER_PORT)
        return str(Link(address, fingerprint(self.city_key), token))

    def withdraw(self, link: str) -> None:
        """End an invite. Devices that have used it stay."""
        digest = _digest(Link.parse(link).token)
        if not self.store.value("DELETE FROM invites WHERE fingerprint = ? RETURNING 1", [digest]):
            raise LinkError("this city has no such invite")

    def enrol(self, application: Application) -> Enrolment:
        """A key that is enrolled already gets the same certificate again, and uses no invite."""
        key = application.key
        wire.verify(key, "application", self.city_key + application.token.encode(), application.signature)
        with self.store.transaction() as db:
            if name := self.store.value("SELECT name FROM devices WHERE key = ?", [key]):
                if self.is_revoked(name):
                    raise LinkError("the operator has revoked this device")
            else:
                self._redeem(application.token)
                name = certificates.random_name()
                while self._knows(name) or self.is_revoked(name):
                    name = certificates.random_name()
                db.execute("INSERT INTO devices (name, key) VALUES (?, ?)", [name, key])
        fleet_key = certificates.fleet_key(self.key).private_bytes_raw()
        return Enrolment(certificates.for_device(self.key, key, name), fleet_key)

    def _knows(self, name: str) -> bool:
        return bool(self.store.query("SELECT 1 FROM devices WHERE name = ?", [name]))

    def _redeem(self, token: str) -> None:
        """Use an invite once. Call it inside a transaction, which a refusal then rolls back."""
        update = "UPDATE invites SET uses = uses - 1 WHERE fingerprint = ? RETURNING uses, expires"
        match self.store.query(update, [_digest(token)]):
            case []:
                cause = "is unknown"
            case [(left, _)] if left < 0:
                cause = "is used up"
            case [(_, expires)] if expires < time.time():
                cause = "has expired"
            case _:
                return
        raise LinkError(f"the invite {cause}; ask the operator for a new link")

    def number(self, device: Identity) -> int:
        """The device's row. A restored server takes in devices that joined after its backup."""
        insert = """
            INSERT INTO devices (name, key) VALUES (?, ?)
            ON CONFLICT DO UPDATE SET name = excluded.name RETURNING number"""
        known = self.store.value("SELECT number FROM devices WHERE name = ?", [device.name])
        return int(known or self.store.value(insert, [device.name, device.key]))

    def names(self, numbers: Sequence[int]) -> tuple[str, ...]:
        marks = ", ".join("?" * len(numbers))
        names = dict(self.store.query(f"SELECT number, name FROM devices WHERE number IN ({marks})", numbers))
        return tuple(names[number] for number in numbers)

    def size(self) -> int:
        """How many devices have ever joined, found without counting them."""
        return int(self.store.value("SELECT max(number) FROM devices") or 0)

    def devices(self) -> list[Enrolled]:
        rows = self.store.query(
            "SELECT name, joined, count(id), max(day), name IN revoked "
            "FROM devices LEFT JOIN syncs ON device = number GROUP BY number"
        )
        return [Enrolled(name, joined, syncs, last, bool(out)) for name, joined, syncs, last, out in rows]

    def record_sync(self, number: int, sync: TaggedSync) -> None:
        with self.store.transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO syncs (device, tag, request) VALUES (?, ?, ?)",
                [number, sync.tag, wire.encode(sync.request)],
            )
            db.execute(
                "DELETE FROM syncs WHERE id IN "
                "(SELECT id FROM syncs WHERE device = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                [number, SYNCS_KEPT],
            )

    def syncs(self, number: int) -> list[SyncRequest]:
        """Oldest first."""
        bodies = self.store.column("SELECT request FROM syncs WHERE device = ? ORDER BY id", [number])
        return [wire.decode(body, SyncRequest) for body in bodies]

    def latest_sync(self) -> int:
        """Its id, or 0 before the first."""
        return int(self.store.value("SELECT max(id) FROM syncs") or 0)

    def synced_after(self, sync_id: int) -> list[tuple[int, int]]:
        """The latest sync of each device that has synced since, oldest first: its id and the device."""
        return self.store.query(
            "SELECT id, device FROM syncs AS one WHERE id > ? "
            "AND id = (SELECT max(id) FROM syncs WHERE device = one.device) ORDER BY id",
            [sync_id],
        )

    def last_tag(self, number: int) -> bytes | None:
        """Of a device's latest sync."""
        rows = self.store.query("SELECT tag FROM syncs WHERE device = ? ORDER BY id DESC LIMIT 1", [number])
        return rows[0][0] if rows else None

    def is_revoked(self, name: str) -> bool:
        return bool(self.store.query("SELECT 1 FROM revoked WHERE name = ?", [name]))

    def revoked_numbers(self) -> list[int]:
        return self.store.column("SELECT number FROM revoked JOIN devices USING (name)")

    def revocations(self) -> Revocations:
        def sign() -> Revocations:
            with self.store.snapshot():
                names = self.store.column("SELECT name FROM revoked")
                version = self._revocations_version()
            return Revocations.signed(self.key, version, names) if version else Revocations()

        return self._revocations.get(self._revocations_version(), sign)

    def revoke(self, names: Iterable[str]) -> None:
        """For good. Their syncs are deleted."""
        names = {name.strip().lower() for name in names}
        with self.store.transaction():
            for name in sorted(names):
                if not self._knows(name):
                    raise InputError(f"no device is named {name!r}; `deckg-server devices` lists them")
            self._extend_revocations(names, 0)

    def merge(self, offered: Revocations) -> Revocations:
        """Take back what devices know and a restored server has lost."""
        offered.verify(self.city_key)
        self._extend_revocations(set(offered.names), offered.version)
        return self.revocations()

    def _extend_revocations(self, names: set[str], seen_version: int) -> None:
        with self.store.transaction() as db:
            held = self.revocations()
            added = names.difference(held.names)
            if not added and seen_version <= held.version:
                return
            if len(held.names) + len(added) > MAX_REVOKED:
                raise InputError(f"a city can revoke at most {MAX_REVOKED:,} devices")
            for name in added:
                db.execute("INSERT INTO revoked (name) VALUES (?)", [name])
                db.execute(
                    "DELETE FROM syncs WHERE device = (SELECT number FROM devices WHERE name = ?)", [name]
                )
            # By the clock, so that a restored server does not use a version twice.
            version = max(held.version + 1, seen_version + 1, time.time_ns() // 1000)
            self.store.set("revocations_version", version)

    def _revocations_version(self) -> int:
        return self.store.get("revocations_version", int) or 0


def _digest(token: str) -> str:
    """What is stored of an invite, so that a copy of the database admits nobody."""
    return fingerprint(token.encode())
