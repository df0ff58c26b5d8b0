"""Get tallies from the server and from peers, and pass them on."""

import logging
from asyncio import to_thread
from collections.abc import Sequence

import numpy as np

from deckg.arrays import Keys
from deckg.errors import NotReadyError, PackError, ProtocolError
from deckg.home import Home
from deckg.peers import membership
from deckg.peers.circles.abridging import restored, wish_for
from deckg.peers.circles.choices import choices, own_rounds
from deckg.peers.circles.shelf import Shelf
from deckg.peers.updates import Source
from deckg.protocol.tally import GIVE_TALLY, KEPT, TALLIES, TALLY, Listing, Offer, Tally

log = logging.getLogger("deckg")


class Tallies:
    def __init__(self, home: Home) -> None:
        self._home, self._member = home, membership.joined(home)
        self.shelf = Shelf(home.store, self._member.city_key, KEPT, lambda: own_rounds(home.store).keys())
        self._swapped: object = None

    def take(self, tally: Tally, promised: Listing | None = None) -> None:
        """Check a tally from anywhere, and keep it if it earns its room."""
        home, revocations = self._home, membership.revocations(self._home)
        listing = tally.verify(self._member.city_key, set(revocations.names))
        if listing.is_outdated(revocations):
            raise ProtocolError("the tally was endorsed before the latest revocations")
        if promised not in (None, listing):
            raise ProtocolError("the tally is not the one that was listed")
        own_key = self._member.key.public_key().public_bytes_raw()
        if tally.witnesses and own_key in tally.witnesses.proof.survivors.members:
            home.ledger.heard_of("tally", tally.id)
        self.shelf.add_endorsement(tally, listing)
        self.shelf.add(tally, listing)

    def catalogue(self) -> Keys:
        """By which tallies are abridged. Empty while the pack is missing or damaged."""
        try:
            return self._home.pack().catalogue.keys
        except (NotReadyError, PackError):
            return np.zeros(0, np.uint64)

    async def fetch(self, source: Source, listings: Sequence[Listing]) -> bool:
        """Fetch what is new and worth keeping. Says whether all of it was what it claimed to be."""

        def choose() -> list[Listing]:
            minimum, revocations = choices(self._home.store).minimum, membership.revocations(self._home)
            current = [listing for listing in listings if not listing.is_outdated(revocations)]
            new = self.shelf.wanted(listing for listing in current if listing.suits(minimum))
            return new + list({one.id: one for one in current if self.shelf.lacks_endorsement(one)}.values())

        honest = True
        for listing in await to_thread(choose):
            try:
                keys = await to_thread(self.catalogue)
                tally = await source(TALLY, wish_for(listing.id, keys))
                await to_thread(self.take, await to_thread(restored, tally, keys), listing)
                log.info("took the tally of a circle of %d", listing.size)
            except ProtocolError as error:
                log.warning("refused a tally: %s", error)
                honest = False
        return honest

    async def swap(self, server: Source, stamp: int | None = None) -> None:
        """Take the server's tallies, and give it those from LANs that it lacks.

        Given the `stamp` of the server's tallies, it makes no call while neither side has changed.
        """
        store = self._home.store

        def read_state() -> object:
            revocations = membership.revocations(self._home).version
            return stamp, store.revisions()["tallies"], choices(store).minimum, revocations

        state = await to_thread(read_state)
        if stamp is not None and state == self._swapped:
            return
        offered = [listing for listing in await to_thread(self.shelf.listings) if not listing.by_server]
        stock = await server(TALLIES, Offer(tuple(offered)))
        for tag in set(stock.yours) - (await to_thread(own_rounds, store)).keys():
            await to_thread(self._home.ledger.heard_of, "tally", tag)
        for listing in offered:
            if listing.id in stock.wanted:
                await server(GIVE_TALLY, await to_thread(self.shelf.get, listing.id))
        await self.fetch(server, stock.listings)
        self._swapped = state
