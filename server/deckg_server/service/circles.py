"""The server as a collector for neighbours who are not on one LAN, and as a relay for tallies."""

import dataclasses
from asyncio import to_thread
from collections.abc import Sequence, Set

import numpy as np
from msgspec.structs import replace

from deckg.circles.collecting import Collecting
from deckg.circles.collector import Result
from deckg.errors import ProtocolError
from deckg.net.background import Task, repeat
from deckg.net.listener import AnyRoute, Caller, Route
from deckg.pack.format import Pack
from deckg.protocol.certificates import Identity, identify
from deckg.protocol.circle import CIRCLE
from deckg.protocol.disclosures import MAX_CIRCLE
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
    abridged,
)
from deckg.store.tallies import TallyStore
from deckg_server.service.registry import Registry
from deckg_server.service.state import ServerState

CAPACITY = 4096  # tallies, of at most 450 KiB each
PURGE_SECONDS = 1


def tallies_of(registry: Registry) -> TallyStore:
    return TallyStore(registry.store, registry.city_key, CAPACITY)


class CircleService:
    """The `Host` of the server's rounds."""

    def __init__(self, state: ServerState) -> None:
        self._state, self._registry, self._store = state, state.registry, state.registry.store
        self._held = tallies_of(state.registry)
        self._collecting = Collecting(
            state.registry.city.folder, state.registry.city_key, state.schedule.server, self
        )
        state.cleanup.callback(self._collecting.close)
        state.has_question_for = self._collecting.has_question_for
        self._purged = 0  # the version of the revocation list

    def routes(self) -> list[AnyRoute]:
        return [
            Route(CIRCLE, self._collecting.answer, self._collecting.request_limit),
            Route(TALLIES, self._list),
            Route(TALLY, self._give),
            Route(GIVE_TALLY, self._take),
        ]

    def tasks(self) -> list[Task]:
        return [
            self._collecting.keep_time(self._state.epochs.advance),
            repeat(lambda: to_thread(self._purge), PURGE_SECONDS),
        ]

    # Collecting

    def pack(self) -> Pack:
        return self._state.build.pack

    def revoked(self) -> Set[str]:
        return set(self._registry.revocations().names)

    def devices(self) -> int:
        return self._state.epochs.recently_seen()

    def welcomes(self, device: Identity) -> bool:
        """Devices sign up once they have synced. A restored server may have lost that sync."""
        return True

    def group(self, devices: Sequence[Identity], smallest: int) -> list[list[Identity]]:
        by_number = {self._registry.number(device): device for device in devices}
        circles = self._state.build.circles(np.array(list(by_number)), smallest, MAX_CIRCLE)
        return [[by_number[number] for number in circle.tolist()] for circle in circles]

    def publish(self, result: Result) -> None:
        counts, registry = result.counts, self._registry
        if counts.district is None:
            members = [registry.number(identify(one, registry.city_key)) for one in result.roster.values()]
            counts = dataclasses.replace(counts, district=self._state.build.district(np.array(members)))
        self._keep(Tally.signed(registry.key, result.proof, counts, None), result.proof)

    # Relaying

    async def _list(self, caller: Caller, offer: Offer) -> Stock:
        def stock() -> Stock:
            select = "SELECT tally FROM tallied WHERE key = ? LIMIT ?"
            yours = set(self._store.column(select, [caller.key, KEPT]))
            self._purge()
            version = self._registry.revocations().version
            listings = (
                replace(one, endorsed=version) if one.names_devices else one
                for rank, one in enumerate(self._held.listings())
                if rank < KEPT or one.id in yours
            )
            wanted = self._held.wanted(offer.listings) if offer.listings else ()
            return Stock(tuple(listings), tuple(listing.id for listing in wanted), tuple(yours))

        return await to_thread(stock)

    async def _give(self, caller: Caller, wish: Wish) -> Tally:
        def give() -> Tally:
            tally = self._held.get(wish.id)
            if tally.attestation:  # the members' names stay here, to be checked against later revocations
                tally = tally.nameless(tally.endorse(self._registry.key, self._registry.revocations()))
            return abridged(tally, wish, self.pack().catalogue.keys)

        return await to_thread(give)

    async def _take(self, caller: Caller, tally: Tally) -> Listing:
        return await to_thread(self._keep, tally, tally.attestation.proof if tally.attestation else None)

    def _keep(self, tally: Tally, proof: Proof | None) -> Listing:
        listing = tally.verify(self._registry.city_key, self.revoked())
        if listing.is_outdated(self._registry.revocations()):
            raise ProtocolError("the tally was endorsed before the latest revocations")
        with self._store.transaction() as db:
            self._held.add(tally, listing)
            db.executemany(
                "INSERT OR IGNORE INTO tallied (key, tally) SELECT ?, id FROM tallies WHERE id = ?",
                [(key, tally.id) for key in (proof.survivors.members if proof else ())],
            )
        return listing

    def _purge(self) -> None:
        if (revocations := self._registry.revocations()).version != self._purged:
            self._held.purge(revocations)
            self._purged = revocations.version
