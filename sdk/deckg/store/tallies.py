"""The tallies that a device or a server holds: the tables `tallies` and `tally_counts`."""

from collections.abc import Callable, Iterable, Set

from msgspec.structs import replace

from deckg import wire
from deckg.cache import Cached
from deckg.errors import InputError
from deckg.protocol.certificates import Revocations
from deckg.protocol.tally import Listing, Tally
from deckg.store import Store

NOT_HELD = "no such tally is held here"


def keep_counts(store: Store, tally_id: bytes, encoded: bytes) -> None:
    store.query("REPLACE INTO tally_counts (id, body) VALUES (?, ?)", [tally_id, encoded])


def number_held(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM tallies"))


class TallyStore:
    """Holds each tally once, and at most `capacity`: first those of `own` circles, then by their rank.

    Who was in which circle is no secret, so what is kept depends on public data only.
    """

    def __init__(
        self, store: Store, city_key: bytes, capacity: int, own: Callable[[], Set[bytes]] = set
    ) -> None:
        self._store, self._city_key, self._capacity, self._own = store, city_key, capacity, own
        self._listings: Cached[list[Listing]] = Cached()

    def listings(self) -> list[Listing]:
        """By rank, the best first."""

        def load() -> list[Listing]:
            held = (
                wire.decode(body, Listing) for (body,) in self._store.query("SELECT listing FROM tallies")
            )
            return sorted(held, key=lambda listing: listing.rank, reverse=True)

        return self._listings.get(self._store.revisions()["tallies"], load)

    def get(self, tally_id: bytes) -> Tally:
        rows = self._store.query(
            "SELECT seal, body FROM tallies JOIN tally_counts USING (id) WHERE id = ?", [tally_id]
        )
        if not rows:
            raise InputError(NOT_HELD)
        tally = replace(wire.decode(rows[0][0], Tally), counts=rows[0][1])
        return replace(tally, endorsement=None) if tally.attestation else tally

    def seal(self, tally_id: bytes) -> Tally | None:
        """A held tally without its counts. Here, an attested one may have an endorsement as well."""
        rows = self._store.query("SELECT seal FROM tallies WHERE id = ?", [tally_id])
        return wire.decode(rows[0][0], Tally) if rows else None

    def wanted(self, offered: Iterable[Listing]) -> list[Listing]:
        """Those of `offered` that are new, and would be kept."""
        held = {listing.id: listing for listing in self.listings()}
        merged = {listing.id: listing for listing in offered} | held
        return [listing for listing in self._keepers(merged.values()) if listing.id not in held]

    def lacks_endorsement(self, offered: Listing) -> bool:
        """Whether the tally is held with its attestation, and with no endorsement as new as that offered."""
        if offered.endorsed is None or not (seal := self.seal(offered.id)) or not seal.attestation:
            return False
        return seal.endorsement is None or seal.endorsement.revocations < offered.endorsed

    def add(self, tally: Tally, listing: Listing) -> None:
        """`listing` is what verifying the tally gave. Of two tallies with one id, the first stays."""
        with self._store.transaction() as db:
            if not self.wanted([listing]):
                return
            seal = wire.encode(replace(tally, counts=b""))
            db.execute(
                "INSERT INTO tallies (id, listing, seal) VALUES (?, ?, ?)",
                [tally.id, wire.encode(listing), seal],
            )
            keep_counts(self._store, tally.id, tally.counts)
            held = self.listings()
            self._remove({one.id for one in held} - {one.id for one in self._keepers(held)})

    def add_endorsement(self, endorsed: Tally, listing: Listing) -> None:
        """Keep it beside the attestation. Of two sets of counts with one id, the endorsed one stays."""
        with self._store.transaction() as db:
            if not self.lacks_endorsement(listing):
                return
            if (held := self.get(endorsed.id)).counts == endorsed.counts:
                seal = replace(held, counts=b"", endorsement=endorsed.endorsement)
                db.execute("UPDATE tallies SET seal = ? WHERE id = ?", [wire.encode(seal), held.id])
            else:
                self._remove([held.id])
                self.add(endorsed, listing)

    def purge(self, revocations: Revocations) -> bool:
        """Drop what revoked devices made or may have made, and say whether there was any."""
        revoked = set(revocations.names)

        def is_void(listing: Listing) -> bool:
            if listing.names_devices:
                seal = self.seal(listing.id)
                return seal is not None and seal.is_tainted(self._city_key, revoked)
            return listing.is_outdated(revocations)

        void = [listing.id for listing in self.listings() if is_void(listing)]
        self._remove(void)
        return bool(void)

    def _keepers(self, listings: Iterable[Listing]) -> list[Listing]:
        own = self._own()
        return sorted(listings, key=lambda one: (one.id in own, one.rank), reverse=True)[: self._capacity]

    def _remove(self, ids: Iterable[bytes]) -> None:
        for tally_id in ids:
            with self._store.transaction() as db:
                db.execute("DELETE FROM tallies WHERE id = ?", [tally_id])
                db.execute("DELETE FROM tally_counts WHERE id = ?", [tally_id])
