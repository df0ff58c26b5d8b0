"""The one way out for anything derived from the history, outside pairing.

A message is made, stored and paid for in one transaction, before anyone can send it. Asking again
with the same tag gives the stored message, so neither a retry nor a crash spends twice. A device
that may spend nothing (a copy, one at ε = 0, one that forgot everything) speaks like an empty one.
"""

import time
from collections.abc import Callable
from typing import get_args

import numpy as np
from msgspec import Raw

from deckg import wire
from deckg.arrays import Floats, Ints, positions
from deckg.errors import PackError, PrivacyError
from deckg.pack.format import Pack
from deckg.privacy import mechanisms
from deckg.privacy.copies import CopyDetector, CopyReason
from deckg.privacy.mechanisms import Kind
from deckg.protocol.disclosures import Gradient
from deckg.protocol.noise import Budget, secure_generator
from deckg.store import Store, added_places, check_ins, marks, messages, opinions, sources

Compose = Callable[[Ints, Floats, Budget, np.random.Generator], tuple[Ints, bytes]]

TICK = 0.1  # seconds; a release takes a whole number of these, however many places it reads


class Ledger:
    def __init__(self, store: Store, generator: Callable[[], np.random.Generator] = secure_generator) -> None:
        self._store = store
        self._generator = generator
        self._copies = CopyDetector(store)
        # A copy of a device that was never used, such as a vendor's card image, is simply a new device.
        if not store.read_only and self._is_unused() and not self._copies.is_original():
            with store.transaction():
                if self._is_unused() and not self._copies.is_original():
                    self._copies.settle()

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
        return max(messages.most_paid(self._store), self._store.get("spent_at_end", float) or 0.0)

    def eligible(self, pack: Pack) -> Ints:
        """The rows of places that may influence what is sent. That depends on each place alone."""
        with self._store.snapshot():
            if self._store.get("pack_version", int) not in (None, pack.version):
                raise PackError("the pack has just been replaced; try again")
            ids = set() if self.ended else set(check_ins.places(self._store, confirmed=True))
            ids -= {*marks.hidden(self._store), *sources.private_places(self._store)}
            ids -= {*opinions.disliked(self._store), *added_places.by_id(self._store)}
            forgotten = marks.ForgottenMarks(self._store).rows(pack.catalogue)
        rows = pack.catalogue.rows(ids)
        rows = np.setdiff1d(rows[rows >= 0], forgotten)
        return rows[~pack.catalogue.withheld[rows]]

    def unspent(self, pack: Pack, kind: Kind) -> Ints:
        """The rows of the places that could still feed a message of this kind."""
        return self._payers(pack, kind, self.budget.without_vote())[0]

    def _payers(self, pack: Pack, kind: Kind, budget: Budget) -> tuple[Ints, Floats]:
        """The rows of the places that would feed a new message, and what each would pay."""
        rows = np.zeros(0, np.int64) if self.copy_reason() else self.eligible(pack)
        prices = mechanisms.prices(kind, self._paid([pack.catalogue.ids[row] for row in rows]), budget)
        return rows[prices > 0], prices[prices > 0]

    def _paid(self, ids: list[str]) -> dict[Kind, Floats]:
        by_kind = {kind: messages.paid(self._store, kind) for kind in get_args(Kind)}
        return {kind: np.array([paid.get(id_, 0.0) for id_ in ids]) for kind, paid in by_kind.items()}

    # Spending

    def release_sync(self, pack: Pack, tag: bytes, recipient: str, districts: int) -> bytes:
        """An encoded `SyncRequest`."""

        def compose(
            places: Ints, prices: Floats, budget: Budget, rng: np.random.Generator
        ) -> tuple[Ints, bytes]:
            return places, wire.encode(mechanisms.sync_request(pack, places, districts, budget, rng))

        return self._release(pack, "sync", tag, recipient, mechanisms.votable(pack, districts) == 1, compose)

    def release_tally(
        self,
        pack: Pack,
        tag: bytes,
        recipient: str,
        mask: Callable[[Ints, float, np.random.Generator], bytes],
        one_district: bool = False,
    ) -> bytes:
        """A masked input. `mask` gets the (P,) zeros and ones, and the ε of the noise that it must add.

        It runs inside the transaction, so whatever it writes to the store is kept or lost with the rest.
        """

        def compose(
            places: Ints, prices: Floats, budget: Budget, rng: np.random.Generator
        ) -> tuple[Ints, bytes]:
            included = mechanisms.contribution(places, prices, budget, rng)
            ones = np.bincount(included, minlength=len(pack.catalogue))
            return included, mask(ones, budget.tally_noise, rng)

        return self._release(pack, "tally", tag, recipient, one_district, compose)

    def contributed(self, pack: Pack) -> dict[bytes, Ints]:
        """For each round's tag, the rows that this device put into its tally."""
        rows = {tag: pack.catalogue.rows(ids) for tag, ids in messages.contributions(self._store).items()}
        return {tag: found[found >= 0] for tag, found in rows.items()}

    def record_gradient(self, pack: Pack, gradient: Gradient, peer: str, name: str) -> None:
        """Call before a paired device gets a gradient. It costs no ε, as none covers it."""
        rows = positions(pack.catalogue.keys, gradient.keys)
        messages.confide(self._store, peer, name, (pack.catalogue.ids[row] for row in rows[rows >= 0]))

    def end(self) -> None:
        """Erase every mark that names a place. Nothing then says what is spent, so nothing more can be."""
        with self._store.transaction():
            self._store.set("spent_at_end", self.epsilon_spent())
            messages.clear(self._store)
            self._copies.renew()

    # Copies

    def copy_reason(self) -> CopyReason | None:
        """Why this device is taken for a copy, if it is."""
        return self._copies.copy_reason()

    def lineage(self) -> bytes:
        """Changes when the device turns out to be a copy. A round begun under another must be abandoned."""
        return self._copies.lineage()

    def heard_of(self, kind: Kind, tag: bytes) -> None:
        """Someone holds a message of this identity. If the ledger does not, another copy sent it."""
        with self._store.transaction():
            if messages.add_from_copy(self._store, kind, tag):
                self._copies.take_for_copy(CopyReason.BEHIND)

    def resume(self, *, moved: bool) -> None:
        """Let a copy spend again. Unless it was only `moved`, all its places so far are written off."""
        with self._store.transaction():
            if (reason := self.copy_reason()) is None:
                raise PrivacyError("this device is not taken for a copy, so there is nothing to resume")
            if moved and reason is CopyReason.BEHIND:
                raise PrivacyError(f"this device was not only moved: {reason}; resume it as restored")
            for kind in () if moved or self.ended else get_args(Kind):
                self._write_off(kind)
            self._copies.settle()

    def _write_off(self, kind: Kind) -> None:
        """A sync, and then a tally, leave each place with nothing, whatever the districts were."""
        ids = list(check_ins.places(self._store))
        paid = self._paid(ids)
        budgets = Budget(), Budget().without_vote()
        prices = np.maximum(*(mechanisms.prices(kind, paid, budget) for budget in budgets)).tolist()
        owing = ((id_, price, False) for id_, price in zip(ids, prices, strict=True) if price)
        messages.charge(self._store, kind, None, owing)

    def _is_unused(self) -> bool:
        store = self._store
        return not check_ins.last_id(store) and messages.is_empty(store) and not store.get("membership", Raw)

    def _release(
        self, pack: Pack, kind: Kind, tag: bytes, recipient: str, one_district: bool, compose: Compose
    ) -> bytes:
        started = time.monotonic()
        try:
            with self._store.transaction():
                self._copies.renew()
                stored = messages.find(self._store, kind, tag)
                if stored and stored[0] is not None:
                    return stored[0]
                if stored and kind == "tally":
                    raise PrivacyError(
                        "this device's input to that round is gone, and it makes no second one"
                    )
                budget = self.budget.without_vote() if one_district else self.budget
                # A sync that was forgotten, or that another copy made, is answered as an empty device would.
                nothing = np.zeros(0, np.int64), np.zeros(0)
                places, prices = nothing if stored else self._payers(pack, kind, budget)
                included, body = compose(places, prices, budget, self._generator())
                message = messages.add(self._store, kind, tag, recipient, body)
                ids, taken = (pack.catalogue.ids[row] for row in places), np.isin(places, included).tolist()
                messages.charge(self._store, kind, message, zip(ids, prices.tolist(), taken, strict=True))
                return body
        finally:
            time.sleep((started - time.monotonic()) % TICK)
