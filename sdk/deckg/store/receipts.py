"""The table `receipts`: the latest writes over HTTP, so that a repeated one counts once."""

from typing import NamedTuple

from deckg.store import Store

KEPT = 2_000
DOUBLE_TAP_SECONDS = 60


class Receipt(NamedTuple):
    """Both are None once they are erased."""

    request: bytes | None  # a digest
    reply: bytes | None


def find(store: Store, key: bytes | None, request: bytes, now: float) -> Receipt | None:
    """That of the write with this key. With no key, that of the last write, if the same and just now."""
    if key is None:
        last = "id = (SELECT max(id) FROM receipts) AND request = ? AND abs(? - at) < ?"
        rows = store.query(
            f"SELECT request, reply FROM receipts WHERE {last}", [request, now, DOUBLE_TAP_SECONDS]
        )
    else:
        rows = store.query("SELECT request, reply FROM receipts WHERE key = ?", [key])
    return Receipt(*rows[0]) if rows else None


def add(store: Store, key: bytes | None, receipt: Receipt, now: float) -> None:
    with store.transaction():
        insert = "INSERT INTO receipts (key, at, request, reply) VALUES (?, ?, ?, ?) RETURNING id"
        number = store.value(insert, [key, now, *receipt])
        store.query("DELETE FROM receipts WHERE id <= ?", [number - KEPT])


def erase(store: Store) -> None:
    """Requests and replies name places. The keys stay, or a late retry would bring a deleted visit back."""
    store.query("DELETE FROM receipts WHERE key IS NULL")
    store.query("UPDATE receipts SET at = 0, request = NULL, reply = NULL WHERE at")
