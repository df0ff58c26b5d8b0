"""The one way out for anything derived from the history, outside pairing.

A message is made, stored and paid for in one transaction, before anyone can send it. Asking again
with the same tag gives the stored message, so neither a retry nor a crash spends twice. A device
that may spend nothing (a copy, one at ε = 0, one that forgot everything) speaks like an empty one.
"""

import time
from collections.abc import Callable
from typing import Literal, get_args

import numpy as np

from deckg.arrays import Ints, positions
from deckg.errors import PackError, PrivacyError
from deckg.pack.format import Pack
from deckg.privacy import mechanisms
from deckg.privacy.budget import Budget
from deckg.privacy.marks import Marks
from deckg.privacy.noise import secure_generator
from deckg.privacy.witness import Doubt, Witness
from deckg.protocol import wire
from deckg.protocol.gradient import Gradient
from deckg.store import Store

Kind = Literal["sync", "tally"]
Compose = Callable[[Ints, Budget, np.random.Generator], tuple[Ints, bytes]]

OPEN_ROUNDS = 4  # how many masked inputs are kept for a retry
HEARSAY = 256  # how many messages of other copies are remembered
TICK = 0.1  # seconds; a release takes a whole number of these, however many places it reads


class Ledger:
    def __init__(self, store: Store, generator: Callable[[], np.random.Generator] = secure_generator) -> None:
        self._store = store
        self._generator = generator
        self._witness = Witness(store)
        # A copy of a device that was never used, such as a vendor's card image, is simply a new device.
        if not store.read_only and self._is_unused() and not self._witness.vouches():
            with store.transaction():
                if self._is_unused() and not self._witness.vouches():
                    self._witness.settle()

    # What may be spent

    @property
    def budget(self) -> Budget:
        lowered = self._store.get("epsilon", float)
        return Budget() if lowered is None else Budget().lowered(min(lowered, Budget().total))

    def limit(self, epsilon: float) -> None:
        """From now on, no place pays what would take it past `epsilon` in all."""
        Budget().lowered(epsilon)
        self._store.set("epsilon", float(epsilon))

    @property
    def ended(self) -> bool:
        """Whether the owner has forgotten everything."""
        return self._store.get("spent_at_end", float) is not None

    def epsilon_spent(self) -> float:
        """The most that any one place has paid."""
        (most,) = self._store.query(_MOST_PAID)[0]
        return float(max(most or 0.0, self._store.get("spent_at_end", float) or 0.0))

    def eligible(self, pack: Pack) -> Ints:
        """The rows of places that may influence what is sent. That depends on each place alone."""
        with self._store.transaction():
            if self._store.get("pack_version", int) not in (None, pack.version):
                raise PackError("the pack has just been replaced; try again")
            ids = [] if self.ended else self._store.query(_ELIGIBLE)
            forgotten = Marks(self._store).rows(pack.catalogue)
        rows = pack.catalogue.rows(place_id for (place_id,) in ids if place_id is not None)
        rows = np.setdiff1d(rows[rows >= 0], forgotten)
        return rows[~pack.catalogue.withheld[rows]]

    def unspent(self, pack: Pack, kind: Kind) -> Ints:
        """The rows of the places that would feed a new message of this kind."""
        budget = self.budget
        price = _price(kind, budget)
        if not price or self.doubt():
            return np.zeros(0, np.int64)
        used_up = self._store.query(_USED_UP, [kind, budget.total - price + 1e-9])
        return np.setdiff1d(self.eligible(pack), pack.catalogue.rows(place_id for (place_id,) in used_up))

    # Spending

    def release_sync(self, pack: Pack, tag: bytes, recipient: str, districts: int) -> bytes:
        """An encoded `SyncRequest`."""

        def compose(places: Ints, budget: Budget, rng: np.random.Generator) -> tuple[Ints, bytes]:
            return places, wire.encode(mechanisms.sync_request(pack, places, districts, budget, rng))

        return self._release(pack, "sync", tag, recipient, compose)

    def release_tally(
        self, pack: Pack, tag: bytes, recipient: str, mask: Callable[[Ints, np.random.Generator], bytes]
    ) -> bytes:
        """A masked input. `mask` gets the (P,) zeros and ones, and must add `circle.noise` and the masks.

        It runs inside the transaction, so whatever it writes to the store is kept or lost with the rest.
        """

        def compose(places: Ints, budget: Budget, rng: np.random.Generator) -> tuple[Ints, bytes]:
            included = mechanisms.contribution(places, budget, rng)
            return included, mask(np.bincount(included, minlength=len(pack.catalogue)), rng)

        return self._release(pack, "tally", tag, recipient, compose)

    def close_round(self, tag: bytes) -> None:
        """Drop a masked input that will not be asked for again. Its places stay spent."""
        with self._store.transaction() as db:
            db.execute("UPDATE ledger SET body = NULL WHERE kind = 'tally' AND tag = ?", [tag])

    def contributed(self, pack: Pack) -> dict[bytes, Ints]:
        """For each round's tag, the rows that this device put into its tally."""
        ids: dict[bytes, list[str]] = {tag: [] for (tag,) in self._store.query(_ROUNDS)}
        for tag, place_id in self._store.query(_CONTRIBUTED):
            ids.setdefault(tag, []).append(place_id)
        rows = {tag: pack.catalogue.rows(places) for tag, places in ids.items()}
        return {tag: found[found >= 0] for tag, found in rows.items()}

    def record_gradient(self, pack: Pack, gradient: Gradient, peer: str, name: str) -> None:
        """Call before a paired device gets a gradient. It costs no ε, as none covers it."""
        rows, now = positions(pack.catalogue.keys, gradient.keys), time.time()
        with self._store.transaction() as db:
            db.execute(_COUNT_GRADIENT, [peer, name, now, now])
            places = [(peer, pack.catalogue.ids[row], pack.catalogue.ids[row]) for row in rows[rows >= 0]]
            db.executemany(_CONFIDE, places)

    def end(self) -> None:
        """Erase every mark that names a place. Nothing then says what is spent, so nothing more can be."""
        with self._store.transaction() as db:
            self._store.set("spent_at_end", self.epsilon_spent())
            db.execute(_COUNT_ALL_AS_FORGOTTEN)
            for table in ("spent", "confided", "hidden"):
                db.execute(f"DELETE FROM {table}")
            db.execute("UPDATE ledger SET body = NULL")
            self._witness.renew()

    # Copies

    def doubt(self) -> Doubt | None:
        """Why this device is taken for a copy, if it is."""
        return self._witness.doubt()

    def lineage(self) -> bytes:
        """Changes when the device turns out to be a copy. A round begun under another must be abandoned."""
        return self._witness.lineage()

    def heard_of(self, kind: Kind, tag: bytes) -> None:
        """Someone holds a message of this identity. If the ledger does not, another copy sent it."""
        with self._store.transaction() as db:
            insert = "INSERT OR IGNORE INTO ledger (kind, tag, at) VALUES (?, ?, ?)"
            if db.execute(insert, [kind, tag, time.time()]).rowcount:
                self._witness.raise_doubt(Doubt.BEHIND)
                db.execute(_DROP_OLD_HEARSAY, [HEARSAY])

    def resume(self, *, moved: bool) -> None:
        """Let a copy spend again. Unless it was only `moved`, all its places so far are written off."""
        with self._store.transaction() as db:
            if (doubt := self.doubt()) is None:
                raise PrivacyError("this device is not taken for a copy, so there is nothing to resume")
            if moved and doubt is Doubt.BEHIND:
                raise PrivacyError(f"this device was not only moved: {doubt}; resume it as restored")
            if not moved and not self.ended:
                db.executemany(_WRITE_OFF, [(kind, _price(kind, Budget())) for kind in get_args(Kind)])
            self._witness.settle()

    def _is_unused(self) -> bool:
        return not self._store.query(_SIGNS_OF_USE)

    def _release(self, pack: Pack, kind: Kind, tag: bytes, recipient: str, compose: Compose) -> bytes:
        started = time.monotonic()
        try:
            with self._store.transaction():
                self._witness.renew()
                stored = self._store.query("SELECT body FROM ledger WHERE kind = ? AND tag = ?", [kind, tag])
                if stored and stored[0][0] is not None:
                    return bytes(stored[0][0])
                if stored and kind == "tally":
                    raise PrivacyError(
                        "this device's input to that round is gone, and it makes no second one"
                    )
                # A sync that was forgotten, or that another copy made, is answered as an empty device would.
                places = np.zeros(0, np.int64) if stored else self.unspent(pack, kind)
                return self._charge(pack, kind, tag, recipient, places, compose)
        finally:
            time.sleep((started - time.monotonic()) % TICK)

    def _charge(
        self, pack: Pack, kind: Kind, tag: bytes, recipient: str, places: Ints, compose: Compose
    ) -> bytes:
        budget = self.budget
        included, body = compose(places, budget, self._generator())
        with self._store.transaction() as db:
            ((message,),) = self._store.query(_STORE, [kind, tag, recipient, time.time(), body])
            price, taken = _price(kind, budget), np.isin(places, included).tolist()
            ids = (pack.catalogue.ids[row] for row in places)
            marks = [(place_id, kind, price, message, t) for place_id, t in zip(ids, taken, strict=True)]
            db.executemany("INSERT INTO spent VALUES (?, ?, ?, ?, ?)", marks)
            db.execute(_CLOSE_OLD_ROUNDS, [OPEN_ROUNDS])
        return body


def _price(kind: Kind, budget: Budget) -> float:
    return budget.tally if kind == "tally" else budget.vote + budget.decoys


_SIGNS_OF_USE = """
    SELECT 1 FROM check_ins UNION ALL SELECT 1 FROM ledger
    UNION ALL SELECT 1 FROM settings WHERE name = 'membership' LIMIT 1"""
_VISITED = "SELECT DISTINCT place_id FROM check_ins WHERE place_id IS NOT NULL"
# That another app calls a home, a workplace or sensitive.
PRIVATE_PLACES = """
    SELECT place_id FROM sources WHERE (private OR sensitive) AND place_id NOT NULL
    UNION SELECT named_place FROM sources WHERE named_place NOT NULL"""
_ELIGIBLE = f"""
    SELECT place_id FROM check_ins WHERE confirmed
    EXCEPT SELECT place_id FROM hidden EXCEPT SELECT * FROM ({PRIVATE_PLACES})"""
_USED_UP = "SELECT place_id FROM spent GROUP BY place_id HAVING max(kind = ?) OR sum(epsilon) > ?"
_MOST_PAID = "SELECT max(paid) FROM (SELECT sum(epsilon) AS paid FROM spent GROUP BY place_id)"
_WRITE_OFF = f"INSERT OR IGNORE INTO spent SELECT place_id, ?, ?, NULL, 0 FROM ({_VISITED})"
_ROUNDS = "SELECT tag FROM ledger WHERE kind = 'tally' AND recipient IS NOT NULL"
_CONTRIBUTED = (
    "SELECT tag, place_id FROM spent JOIN ledger ON message = id WHERE spent.kind = 'tally' AND included"
)
_STORE = """
    INSERT INTO ledger (kind, tag, recipient, at, body) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET body = excluded.body RETURNING id"""
_CLOSE_OLD_ROUNDS = """
    UPDATE ledger SET body = NULL WHERE id IN (
        SELECT id FROM ledger WHERE kind = 'tally' AND typeof(body) = 'blob'
        ORDER BY id DESC LIMIT -1 OFFSET ?
    )"""
_DROP_OLD_HEARSAY = """
    DELETE FROM ledger WHERE id IN (
        SELECT id FROM ledger WHERE recipient IS NULL ORDER BY id DESC LIMIT -1 OFFSET ?
    )"""
_COUNT_GRADIENT = """
    INSERT INTO confidants (peer, name, gradients, first_at, last_at) VALUES (?, ?, 1, ?, ?)
    ON CONFLICT DO UPDATE SET name = excluded.name, gradients = gradients + 1, last_at = excluded.last_at"""
_COUNT_ALL_AS_FORGOTTEN = """
    UPDATE confidants
    SET forgotten = forgotten + (SELECT count(*) FROM confided WHERE peer = confidants.peer)"""
# A place that was forgotten since the gradient was made must not come back in.
_CONFIDE = (
    "INSERT OR IGNORE INTO confided SELECT ?, ? WHERE EXISTS (SELECT 1 FROM check_ins WHERE place_id = ?)"
)
