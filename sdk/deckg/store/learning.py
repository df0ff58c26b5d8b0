"""What a device learns from besides check-ins, and what it has learned.

It owns `subgraph`, `pairings`, `gradients` and `learned`.
"""

from collections.abc import Iterator

from deckg import wire
from deckg.errors import InputError, NotReadyError
from deckg.protocol.disclosures import Counts, Gradient
from deckg.store import Store


def tally_counts(store: Store) -> Iterator[tuple[bytes, Counts]]:
    """By id, and read one at a time, since together they can be large."""
    for tally_id in store.column("SELECT id FROM tally_counts"):
        for body in store.column("SELECT body FROM tally_counts WHERE id = ?", [tally_id]):
            yield tally_id, wire.decode(body, Counts)


def subgraph(store: Store) -> bytes | None:
    model: bytes | None = store.value("SELECT model FROM subgraph")
    return model


def keep_subgraph(store: Store, model: bytes) -> None:
    store.query("REPLACE INTO subgraph (id, model) VALUES (1, ?)", [model])


def pairings(store: Store, *, ended: bool = False) -> dict[str, bytes]:
    """The id of each pairing that is in force, or that has ended, by the peer's name."""
    return dict(store.query("SELECT peer, id FROM pairings WHERE ended = ? ORDER BY peer", [ended]))


def begin_pairing(store: Store, name: str, pairing: bytes) -> None:
    store.query("REPLACE INTO pairings (peer, id, ended) VALUES (?, ?, 0)", [name, pairing])


def end_pairing(store: Store, name: str) -> None:
    """Drop the peer's gradient, and with it all that was learned."""
    with store.transaction() as db:
        _require_pairing(store, name)
        db.execute("UPDATE pairings SET ended = 1 WHERE peer = ?", [name])
        db.execute("DELETE FROM gradients WHERE peer = ?", [name])
        unlearn(store)


def gradients(store: Store) -> dict[str, bytes]:
    """The latest of each paired device, encoded, by its name."""
    return dict(store.query("SELECT peer, body FROM gradients ORDER BY peer"))


def require_gradient(store: Store, name: str) -> None:
    """Refuse a name that is not paired, or whose device has sent nothing yet."""
    if store.value("SELECT 1 FROM gradients WHERE peer = ?", [name]):
        return
    _require_pairing(store, name)
    raise NotReadyError(f"{name} has sent nothing yet; both devices must be online, with `deckg run`")


def keep_gradient(store: Store, name: str, gradient: Gradient) -> None:
    store.query("REPLACE INTO gradients (peer, body) VALUES (?, ?)", [name, wire.encode(gradient)])


def learned(store: Store) -> bytes | None:
    body: bytes | None = store.value("SELECT body FROM learned")
    return body


def learned_from(store: Store) -> bytes | None:
    """The state that `keep_learned` was given."""
    state: bytes | None = store.value("SELECT inputs FROM learned")
    return state


def keep_learned(store: Store, state: bytes, body: bytes) -> None:
    store.query("REPLACE INTO learned (id, inputs, body) VALUES (1, ?, ?)", [state, body])


def unlearn(store: Store) -> None:
    """Drop what was learned. Call it in the transaction that deletes something it was learned from."""
    with store.transaction() as db:
        db.execute("DELETE FROM learned")
        store.set("unlearned", times_unlearned(store) + 1)


def times_unlearned(store: Store) -> int:
    return store.get("unlearned", int) or 0


def clear(store: Store) -> None:
    """The sub-graph shows the voted district, so it goes with the history, and so do the gradients."""
    store.query("DELETE FROM subgraph")
    store.query("DELETE FROM gradients")


def _require_pairing(store: Store, name: str) -> None:
    if name not in (current := pairings(store)):
        raise InputError(f"no paired device is named {name!r}; paired: {', '.join(current) or 'none'}")
