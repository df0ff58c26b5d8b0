"""Newer packs, revocations and tallies. All are signed, so it does not matter who brings them."""

import asyncio
from asyncio import to_thread
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from deckg.arrays import Keys
from deckg.errors import NotReadyError, PackError, ProtocolError
from deckg.fleet import membership
from deckg.fleet.membership import choices
from deckg.home import HomeFolder
from deckg.net.background import log
from deckg.pack.format import unseal
from deckg.protocol import calls
from deckg.protocol.calls import Call, Empty, Q, R, Versions
from deckg.protocol.tally import GIVE_TALLY, KEPT, TALLIES, TALLY, Listing, Offer, Tally, restored, wish_for
from deckg.store import messages
from deckg.store.tallies import TallyStore


class Callee(Protocol):
    async def __call__(self, call: Call[Q, R], request: Q, /) -> R: ...


async def catch_up(home: HomeFolder, source: Callee, offered: Versions, fetch: Call[Empty, bytes]) -> None:
    held = await asyncio.to_thread(membership.versions, home)
    if offered.revocations != held.revocations:
        theirs = await source(calls.REVOCATIONS, await asyncio.to_thread(membership.revocations, home))
        await asyncio.to_thread(membership.take_revocations, home, theirs)
    if offered.pack > held.pack:
        await asyncio.to_thread(_install, home, await source(fetch, Empty()), held.pack)


def _install(home: HomeFolder, data: bytes, held: int) -> None:
    if unseal(data).version <= held:
        raise PackError("the pack that was offered as newer is not")
    log.info("installed version %d of the pack", home.install(data).version)


class Tallies:
    def __init__(self, home: HomeFolder) -> None:
        self._home, self._member = home, membership.joined(home)
        self.held = TallyStore(
            home.store, self._member.city_key, KEPT, lambda: messages.rounds(home.store).keys()
        )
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
        if tally.attestation and own_key in tally.attestation.proof.survivors.members:
            home.ledger.heard_of("tally", tally.id)
        self.held.add_endorsement(tally, listing)
        self.held.add(tally, listing)

    def catalogue(self) -> Keys:
        """By which tallies are abridged. Empty while the pack is missing or damaged."""
        try:
            return self._home.pack().catalogue.keys
        except (NotReadyError, PackError):
            return np.zeros(0, np.uint64)

    async def fetch(self, source: Callee, listings: Sequence[Listing]) -> bool:
        """Fetch what is new and worth keeping. Says whether all of it was what it claimed to be."""

        def choose() -> list[Listing]:
            minimum, revocations = choices(self._home.store).minimum, membership.revocations(self._home)
            current = [listing for listing in listings if not listing.is_outdated(revocations)]
            new = self.held.wanted(listing for listing in current if listing.suits(minimum))
            return new + list({one.id: one for one in current if self.held.lacks_endorsement(one)}.values())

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

    async def swap(self, server: Callee, stamp: int | None = None) -> None:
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
        offered = [listing for listing in await to_thread(self.held.listings) if not listing.by_server]
        stock = await server(TALLIES, Offer(tuple(offered)))
        for tag in set(stock.yours) - (await to_thread(messages.rounds, store)).keys():
            await to_thread(self._home.ledger.heard_of, "tally", tag)
        for listing in offered:
            if listing.id in stock.wanted:
                await server(GIVE_TALLY, await to_thread(self.held.get, listing.id))
        await self.fetch(server, stock.listings)
        self._swapped = state
