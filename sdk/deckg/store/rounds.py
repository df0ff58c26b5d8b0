"""What a round needs to survive a restart.

A member has the table `participations`, a collector has `records`, and both have `places`.
"""

from collections.abc import Iterator, MutableMapping

import numpy as np

from deckg.arrays import Keys
from deckg.pack.format import Pack
from deckg.store import Store


def participation(store: Store, kind: str) -> bytes | None:
    body: bytes | None = store.value("SELECT body FROM participations WHERE kind = ?", [kind])
    return body


def keep_participation(store: Store, kind: str, pack_version: int, body: bytes) -> None:
    replace = "REPLACE INTO participations (kind, pack_version, body) VALUES (?, ?, ?)"
    store.query(replace, [kind, pack_version, body])
    drop_places(store, store.column("SELECT pack_version FROM participations"))


def drop_participation(store: Store, kind: str) -> None:
    store.query("DELETE FROM participations WHERE kind = ?", [kind])


def keep_places(store: Store, pack: Pack) -> None:
    """The keys that a round sums over, since it can outlast its pack."""
    if pack.version not in place_counts(store):
        # As a parameter, a large city's keys would be copied twice, and one copy kept with the statement.
        insert = "INSERT INTO places (pack_version, keys) VALUES (?, zeroblob(?))"
        with store.transaction() as db:
            db.execute(insert, [pack.version, pack.catalogue.keys.nbytes])
            with db.blobopen("places", "keys", pack.version) as keys:
                keys.write(pack.catalogue.keys.data)


def kept_places(store: Store, pack_version: int) -> Keys:
    """Empty if they were not kept."""
    with store.snapshot() as db:
        if pack_version not in place_counts(store):
            return np.zeros(0, np.uint64)
        with db.blobopen("places", "keys", pack_version, readonly=True) as keys:
            return np.frombuffer(keys.read(), np.uint64)


def place_counts(store: Store) -> dict[int, int]:
    """By pack version."""
    return dict(store.query("SELECT pack_version, length(keys) / 8 FROM places"))


def drop_places(store: Store, but_for: list[int]) -> None:
    for version in place_counts(store).keys() - but_for:
        store.query("DELETE FROM places WHERE pack_version = ?", [version])


class Records(MutableMapping[str, bytes]):
    """The private sum's state in one round, so that an answer costs a collector one small write."""

    def __init__(self, store: Store, round_id: int) -> None:
        self._store, self._round = store, round_id

    def __getitem__(self, name: str) -> bytes:
        select = "SELECT value FROM records WHERE round = ? AND name = ?"
        if (value := self._store.value(select, [self._round, name])) is None:
            raise KeyError(name)
        return bytes(value)

    def __setitem__(self, name: str, value: bytes) -> None:
        self._store.query(
            "REPLACE INTO records (round, name, value) VALUES (?, ?, ?)", [self._round, name, value]
        )

    def __delitem__(self, name: str) -> None:
        self._store.query("DELETE FROM records WHERE round = ? AND name = ?", [self._round, name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._store.column("SELECT name FROM records WHERE round = ?", [self._round]))

    def __len__(self) -> int:
        return sum(1 for _ in self)
