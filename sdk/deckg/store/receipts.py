"""The table `receipts`: the latest writes over HTTP, so that a repeated one counts once."""

from typing import NamedTuple

from deckg.store import Store

KEPT = 2_000
DOUBLE_TAP_SECONDS = 60

_LAST = "id = (SELECT max(id) FROM receipts)"
_SELECT = f"SELECT request, reply, {_LAST} FROM receipts"


class Receipt(NamedTuple):
    request: bytes | None  # a digest, until it is erased
    reply: bytes | None
    is_last: bool


def find(store: Store, key: bytes | None, request: bytes, now: float) -> Receipt | None:
    """That of the write with this key. With no key, that of the last write, if the same and just now."""
    if key is None:
        same = f"{_LAST} AND request = ? AND abs(? - at) < ?"
        rows = store.query(f"{_SELECT} WHERE {same}", [request, now, DOUBLE_TAP_SECONDS])
    else:
        rows = store.query(f"{_SELECT} WHERE key = ?", [key])
    return Receipt(*rows[0]) if rows else None


def add(store: Store, key: bytes | None, request: bytes | None, reply: bytes | None, now: float) -> None:
    with store.transaction():
        insert = "INSERT INTO receipts (key, at, request, reply) VALUES (?, ?, ?, ?) RETURNING id"
        number = store.value(insert, [key, now, request, reply])
        store.query("DELETE FROM receipts WHERE id <= ?", [number - KEPT])


def erase(store: Store) -> None:
    """Requests and replies name places. The keys stay, or a late retry would bring a deleted visit back."""
    store.query("DELETE FROM receipts WHERE key IS NULL")
    store.query("UPDATE receipts SET at = 0, request = NULL, reply = NULL WHERE at")
