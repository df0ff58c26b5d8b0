"""The server as a collector for neighbours who are not on one LAN, and as a relay for tallies."""

from asyncio import to_thread
from collections.abc import Sequence, Set

import numpy as np
from msgspec.structs import replace

from deckg.errors import ProtocolError
from deckg.pack.format import Pack
from deckg.peers.background import Task, repeat
from deckg.peers.circles.abridging import abridged
from deckg.peers.circles.collecting import Collecting
from deckg.peers.circles.rounds import Result
from deckg.peers.circles.shelf import Shelf
from deckg.peers.listener import AnyRoute, Caller, Route
from deckg.protocol.certificates import Identity
from deckg.protocol.circle import CIRCLE
from deckg.protocol.counts import MAX_CIRCLE
from deckg.protocol.private_sum import Proof
from deckg.protocol.tally import (
    GIVE_TALLY,
    KEPT,
    TALLIES,
    TALLY,
    Listing,
    Offer,
    Stock,
    Tally,
    Wish,
)
from deckg_server.service.hub import Hub
from deckg_server.service.registry import Registry

CAPACITY = 4096  # tallies, of at most 450 KiB each
PURGE_SECONDS = 1


def shelf_of(registry: Registry) -> Shelf:
    return Shelf(registry.store, registry.city_key, CAPACITY)


class Circles:
    """The `Host` of the server's rounds."""

    def __init__(self, hub: Hub) -> None:
        self._hub, self._registry, self._store = hub, hub.registry, hub.registry.store
        self._shelf = shelf_of(hub.registry)
        self._collecting = Collecting(
            hub.registry.city.folder, hub.registry.city_key, hub.schedule.server, self
        )
        hub.cleanup.callback(self._collecting.close)
        self._purged = 0  # the version of the revocation list

    def routes(self) -> list[AnyRoute]:
        return [
            Route(CIRCLE, self._collecting.answer, self._collecting.request_limit),
            Route(TALLIES, self._list),
            Route(TALLY, self._give),
            Route(GIVE_TALLY, self._take),
        ]

    def tasks(self) -> list[Task]:
        return [self._collecting.keep_time(), repeat(lambda: to_thread(self._purge), PURGE_SECONDS)]

    # Collecting

    def pack(self) -> Pack:
        return self._hub.edition.pack

    def revoked(self) -> Set[str]:
        return set(self._registry.revocations().names)

    def devices(self) -> int:
        return self._registry.size() - len(self._registry.revocations().names)

    def welcomes(self, device: Identity) -> bool:
        """Devices sign up once they have synced. A restored server may have lost that sync."""
        return True

    def group(self, devices: Sequence[Identity], smallest: int) -> list[list[Identity]]:
        by_number = {self._registry.number(device): device for device in devices}
        circles = self._hub.edition.circles(np.array(list(by_number)), smallest, MAX_CIRCLE)
        return [[by_number[number] for number in circle.tolist()] for circle in circles]

    def publish(self, result: Result) -> None:
        self._keep(Tally.signed(self._registry.key, result.proof, result.counts, None), result.proof)

    # Relaying

    async def _list(self, caller: Caller, offer: Offer) -> Stock:
        def stock() -> Stock:
            rows = self._store.query("SELECT tally FROM tallied WHERE key = ? LIMIT ?", [caller.key, KEPT])
            yours = {tally_id for (tally_id,) in rows}
            self._purge()
            version = self._registry.revocations().version
            listings = (
                replace(one, endorsed=version) if one.names_devices else one
                for rank, one in enumerate(self._shelf.listings())
                if rank < KEPT or one.id in yours
            )
            wanted = self._shelf.wanted(offer.listings) if offer.listings else ()
            return Stock(tuple(listings), tuple(listing.id for listing in wanted), tuple(yours))

        return await to_thread(stock)

    async def _give(self, caller: Caller, wish: Wish) -> Tally:
        def give() -> Tally:
            tally = self._shelf.get(wish.id)
            if tally.witnesses:  # they stay here, to be checked against later revocations
                tally = tally.nameless(tally.endorse(self._registry.key, self._registry.revocations()))
            return abridged(tally, wish, self.pack().catalogue.keys)

        return await to_thread(give)

    async def _take(self, caller: Caller, tally: Tally) -> Listing:
        return await to_thread(self._keep, tally, tally.witnesses.proof if tally.witnesses else None)

    def _keep(self, tally: Tally, proof: Proof | None) -> Listing:
        listing = tally.verify(self._registry.city_key, self.revoked())
        if listing.is_outdated(self._registry.revocations()):
            raise ProtocolError("the tally was endorsed before the latest revocations")
        with self._store.transaction() as db:
            self._shelf.add(tally, listing)
            db.executemany(
                "INSERT OR IGNORE INTO tallied SELECT ?, id FROM tallies WHERE id = ?",
                [(key, tally.id) for key in (proof.survivors.members if proof else ())],
            )
        return listing

    def _purge(self) -> None:
        if (revocations := self._registry.revocations()).version != self._purged:
            self._shelf.purge(revocations)
            self._purged = revocations.version
