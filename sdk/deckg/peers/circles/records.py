"""A round's records in SQLite, so that an answer costs a collector one small write."""

from collections.abc import Iterator, MutableMapping

from deckg.store import Store


class Records(MutableMapping[str, bytes]):
    def __init__(self, store: Store, round_id: int) -> None:
        self._store, self._round = store, round_id

    def __getitem__(self, name: str) -> bytes:
        rows = self._store.query(
            "SELECT value FROM records WHERE round = ? AND name = ?", [self._round, name]
        )
        if not rows:
            raise KeyError(name)
        return bytes(rows[0][0])

    def __setitem__(self, name: str, value: bytes) -> None:
        with self._store.transaction() as db:
            db.execute("REPLACE INTO records VALUES (?, ?, ?)", [self._round, name, value])

    def __delitem__(self, name: str) -> None:
        with self._store.transaction() as db:
            db.execute("DELETE FROM records WHERE round = ? AND name = ?", [self._round, name])

    def __iter__(self) -> Iterator[str]:
        return (
            name for (name,) in self._store.query("SELECT name FROM records WHERE round = ?", [self._round])
        )

    def __len__(self) -> int:
        return sum(1 for _ in self)
