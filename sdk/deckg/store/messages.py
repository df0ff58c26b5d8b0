"""What has left the device: the tables `ledger` and `spent`, and for pairing `confidants` and `confided`."""

import json
import time
from collections.abc import Iterable
from typing import Any

from deckg.store import Store

PLACE_IDS = [("spent", "place_id"), ("confided", "place_id")]

OPEN_ROUNDS = 4  # how many masked inputs are kept for a retry
FROM_COPIES = 256  # how many messages of other copies are remembered


def find(store: Store, kind: str, tag: bytes) -> list[bytes | None]:
    """The message's body, or None if that has been dropped. Empty if there was no such message."""
    return store.column("SELECT body FROM ledger WHERE kind = ? AND tag = ?", [kind, tag])


def add(store: Store, kind: str, tag: bytes, recipient: str, body: bytes) -> int:
    insert = """
        INSERT INTO ledger (kind, tag, recipient, at, body) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET body = excluded.body RETURNING id"""
    close_old_rounds = """
        UPDATE ledger SET body = NULL WHERE id IN (
            SELECT id FROM ledger WHERE kind = 'tally' AND typeof(body) = 'blob'
            ORDER BY id DESC LIMIT -1 OFFSET ?)"""
    message = store.value(insert, [kind, tag, recipient, time.time(), body])
    store.query(close_old_rounds, [OPEN_ROUNDS])
    return int(message)


def add_from_copy(store: Store, kind: str, tag: bytes) -> bool:
    """Record a message that another copy sent. False if it is known already."""
    insert = "INSERT OR IGNORE INTO ledger (kind, tag, at) VALUES (?, ?, ?) RETURNING 1"
    drop_old = """
        DELETE FROM ledger WHERE id IN (
            SELECT id FROM ledger WHERE recipient IS NULL ORDER BY id DESC LIMIT -1 OFFSET ?)"""
    if is_new := bool(store.value(insert, [kind, tag, time.time()])):
        store.query(drop_old, [FROM_COPIES])
    return is_new


def close_round(store: Store, tag: bytes) -> None:
    """Drop a masked input that will not be asked for again. Its places stay spent."""
    store.query("UPDATE ledger SET body = NULL WHERE kind = 'tally' AND tag = ?", [tag])


def listed(store: Store) -> list[Any]:
    """The id, kind, time and recipient of each message, and a sync's body."""
    return store.query(
        "SELECT id, kind, at, recipient, iif(kind = 'sync', body, NULL) FROM ledger ORDER BY id"
    )


def is_empty(store: Store) -> bool:
    return not store.value("SELECT 1 FROM ledger LIMIT 1")


def rounds(store: Store) -> dict[bytes, float]:
    """When each masked input was made, by round, the oldest first. Whoever collected knows as much."""
    return dict(store.query("SELECT tag, at FROM ledger WHERE kind = 'tally' ORDER BY id"))


def contributions(store: Store) -> dict[bytes, list[str]]:
    """For each round that this very store took part in, the places that it put in."""
    select = "SELECT tag FROM ledger WHERE kind = 'tally' AND recipient IS NOT NULL"
    places: dict[bytes, list[str]] = {tag: [] for tag in store.column(select)}
    select = (
        "SELECT tag, place_id FROM spent JOIN ledger ON message = id WHERE spent.kind = 'tally' AND included"
    )
    for tag, place_id in store.query(select):
        places.setdefault(tag, []).append(place_id)
    return places


def charge(store: Store, kind: str, message: int | None, places: Iterable[tuple[str, float, bool]]) -> None:
    """Each place with its ε, and whether it was included. Without a `message`, they are written off."""
    with store.transaction() as db:
        db.executemany(
            "INSERT INTO spent (place_id, kind, epsilon, message, included) VALUES (?, ?, ?, ?, ?)",
            [(place_id, kind, price, message, taken) for place_id, price, taken in places],
        )


def inherit(store: Store, place_id: str, others: Iterable[str]) -> None:
    """A place that has paid nothing is charged as much as the one of `others` that has paid most."""
    insert = """
        INSERT INTO spent (place_id, kind, epsilon, message, included)
        SELECT ?1, kind, epsilon, NULL, 0 FROM spent WHERE place_id = (
            SELECT place_id FROM spent WHERE place_id IN (SELECT value FROM json_each(?2))
            GROUP BY place_id ORDER BY sum(epsilon) DESC LIMIT 1)"""
    if not is_spent(store, place_id):
        store.query(insert, [place_id, json.dumps(sorted(others))])


def charges(store: Store) -> list[tuple[str, int | None, float]]:
    """The place, message and ε of each."""
    return store.query("SELECT place_id, message, epsilon FROM spent ORDER BY 1")


def paid(store: Store, kind: str) -> dict[str, float]:
    """The ε of each place that has fed a message of this kind."""
    return dict(store.query("SELECT place_id, epsilon FROM spent WHERE kind = ?", [kind]))


def most_paid(store: Store) -> float:
    return float(store.value("SELECT sum(epsilon) FROM spent GROUP BY place_id ORDER BY 1 DESC LIMIT 1") or 0)


def is_spent(store: Store, place_id: str) -> bool:
    return bool(store.value("SELECT 1 FROM spent WHERE place_id = ?", [place_id]))


def confide(store: Store, peer: str, name: str, place_ids: Iterable[str]) -> None:
    count = """
        INSERT INTO confidants (peer, name, gradients, first_at, last_at) VALUES (?1, ?2, 1, ?3, ?3)
        ON CONFLICT DO UPDATE SET name = ?2, gradients = gradients + 1, last_at = ?3"""
    # A place that was forgotten since the gradient was made must not come back in.
    insert = """
        INSERT OR IGNORE INTO confided (peer, place_id)
        SELECT ?1, ?2 WHERE EXISTS (SELECT 1 FROM check_ins WHERE place_id = ?2)"""
    with store.transaction() as db:
        db.execute(count, [peer, name, time.time()])
        db.executemany(insert, [(peer, place_id) for place_id in place_ids])


def confidants(store: Store) -> list[Any]:
    return store.query(
        "SELECT peer, name, gradients, first_at, last_at, forgotten FROM confidants ORDER BY first_at"
    )


def confided(store: Store, peer: str) -> list[str]:
    return store.column("SELECT place_id FROM confided WHERE peer = ? ORDER BY 1", [peer])


def forget_confided(store: Store, place_id: str | None) -> list[str]:
    """Keep only a count of a place, or of all for None. Returns the names of those who got it."""
    which = "confided WHERE place_id = ifnull(?1, place_id)"
    count = f"""
        UPDATE confidants SET forgotten = forgotten + (
            SELECT count(*) FROM {which} AND peer = confidants.peer)
        WHERE ?1 IS NULL OR peer IN (SELECT peer FROM {which}) RETURNING name"""
    names = store.column(count, [place_id])
    store.query("DELETE FROM confided WHERE place_id = ifnull(?1, place_id)", [place_id])
    return sorted(names)


def clear(store: Store) -> None:
    """Erase all that names a place, and keep when and to whom messages went."""
    store.query("DELETE FROM spent")
    store.query("UPDATE ledger SET body = NULL")
