"""The one way out for anything derived from the history, outside pairing.

A message is made, stored and paid for in one transaction, before anyone can send it. Asking again
with the same tag gives the stored message, so neither a retry nor a crash spends twice.
"""

import time
from collections.abc import Callable
from typing import Literal

import numpy as np

from deckg.arrays import Ints
from deckg.pack.format import Pack
from deckg.privacy import mechanisms
from deckg.privacy.budget import Budget
from deckg.privacy.noise import secure_generator
from deckg.protocol import wire
from deckg.store import Store

Kind = Literal["sync", "tally"]


class Ledger:
    def __init__(self, store: Store, generator: Callable[[], np.random.Generator] = secure_generator) -> None:
        self._store = store
        self._generator = generator

    @property
    def budget(self) -> Budget:
        lowered = self._store.get("epsilon", float)
        return Budget() if lowered is None else Budget().lowered(lowered)

    def release_sync(self, pack: Pack, tag: bytes, recipient: str, districts: int) -> bytes:
        """An encoded `SyncRequest`."""
        budget = self.budget

        def compose(places: Ints, rng: np.random.Generator) -> tuple[Ints, bytes]:
            return places, wire.encode(mechanisms.sync_request(pack, places, districts, budget, rng))

        return self._release(pack, "sync", tag, recipient, budget.vote + budget.decoys, compose)

    def release_tally(
        self, pack: Pack, tag: bytes, recipient: str, mask: Callable[[Ints, np.random.Generator], bytes]
    ) -> bytes:
        """A masked input. `mask` gets the (P,) zeros and ones, and must add this member's noise and masks.

        It runs inside the transaction, so whatever it writes to the store is kept or lost with the rest.
        """
        budget = self.budget

        def compose(places: Ints, rng: np.random.Generator) -> tuple[Ints, bytes]:
            included = mechanisms.contribution(places, budget, rng)
            return included, mask(np.bincount(included, minlength=len(pack.catalogue)), rng)

        return self._release(pack, "tally", tag, recipient, budget.tally, compose)

    def eligible(self, pack: Pack) -> Ints:
        """The rows of places that may influence what is sent: confirmed, not hidden and not sensitive."""
        ids = self._store.query(
            "SELECT place_id FROM check_ins WHERE confirmed EXCEPT SELECT place_id FROM hidden"
        )
        rows = pack.catalogue.rows(place_id for (place_id,) in ids if place_id is not None)
        rows = np.sort(rows[rows >= 0])
        return rows[~pack.catalogue.sensitive[rows]]

    def contributed(self, pack: Pack) -> dict[bytes, Ints]:
        """For each round's tag, the rows that this device put into its tally."""
        ids: dict[bytes, list[str]] = {tag: [] for (tag,) in self._store.query(_ROUNDS)}
        for tag, place_id in self._store.query(_CONTRIBUTED):
            ids.setdefault(tag, []).append(place_id)
        rows = {tag: pack.catalogue.rows(places) for tag, places in ids.items()}
        return {tag: found[found >= 0] for tag, found in rows.items()}

    def _release(
        self,
        pack: Pack,
        kind: Kind,
        tag: bytes,
        recipient: str,
        epsilon: float,
        compose: Callable[[Ints, np.random.Generator], tuple[Ints, bytes]],
    ) -> bytes:
        with self._store.transaction() as db:
            if stored := self._store.query("SELECT body FROM ledger WHERE kind = ? AND tag = ?", [kind, tag]):
                return bytes(stored[0][0])
            spent = self._store.query("SELECT place_id FROM spent WHERE kind = ?", [kind])
            places = np.setdiff1d(self.eligible(pack), pack.catalogue.rows(place_id for (place_id,) in spent))
            included, body = compose(places, self._generator())
            entry = {"kind": kind, "tag": tag, "recipient": recipient, "epsilon": epsilon, "at": time.time()}
            message = db.table("ledger").insert({**entry, "body": body}).last_rowid
            db.table("spent").insert_all(
                {
                    "place_id": pack.catalogue.ids[row],
                    "kind": kind,
                    "message": message,
                    "included": bool(taken),
                }
                for row, taken in zip(places, np.isin(places, included), strict=True)
            )
            return body


_ROUNDS = "SELECT tag FROM ledger WHERE kind = 'tally'"
_CONTRIBUTED = (
    "SELECT tag, place_id FROM spent JOIN ledger ON message = id WHERE spent.kind = 'tally' AND included"
)
