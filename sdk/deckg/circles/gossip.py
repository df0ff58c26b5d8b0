"""Tallies spread over a LAN by being fetched: each device asks a few peers in turn.

A tally with an attestation shows who shared a network. It goes only to a peer that knows as much already.
"""

import asyncio
import time
from asyncio import to_thread
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from deckg.errors import InputError, NetworkError, ProtocolError
from deckg.net import networks
from deckg.net.background import Task, log, repeat
from deckg.net.listener import AnyRoute, Caller, Route
from deckg.peers.node import LivePeer, Node
from deckg.protocol.tally import KEPT, TALLIES, TALLY, Listing, Offer, Stock, Tally, Wish, abridged
from deckg.store import DEVICE_SCHEMA, Store
from deckg.store.tallies import NOT_HELD, TallyStore

ASKED = 2  # peers in each interval
DISTRUST_SECONDS = 600  # for which a peer that brought a bad tally, or was too slow, is not asked again


class Gossip:
    def __init__(self, node: Node) -> None:
        self._node = node
        # A connection of its own never waits for a writer, so peers cannot time the owner's check-ins.
        reader = Store(node.home.store.path, DEVICE_SCHEMA)
        node.cleanup.callback(reader.close)
        self._held = TallyStore(reader, node.member.city_key, KEPT)
        self._due: dict[str, float] = {}

    def routes(self) -> list[AnyRoute]:
        return [Route(TALLIES, self._list), Route(TALLY, self._give)]

    def tasks(self) -> list[Task]:
        return [self._keep_asking()]

    async def _list(self, caller: Caller, offer: Offer) -> Stock:
        peers = list(self._node.peers.values())

        def shown() -> Iterator[Listing]:
            for listing in self._held.listings():
                seal = self._held.seal(listing.id) if listing.names_devices else None
                if not listing.names_devices or (seal and self._may_see(caller, seal, peers)):
                    yield listing
                elif seal and seal.endorsement:
                    yield replace(listing, endorsed=seal.endorsement.revocations)

        return Stock(await to_thread(tuple, shown()))

    async def _give(self, caller: Caller, wish: Wish) -> Tally:
        peers = list(self._node.peers.values())

        def give() -> Tally:
            tally = self._held.get(wish.id)
            if not self._may_see(caller, tally, peers):
                if not (seal := self._held.seal(wish.id)) or not seal.endorsement:
                    raise InputError(NOT_HELD)
                tally = tally.nameless(seal.endorsement)
            return abridged(tally, wish, self._node.server.tallies.catalogue())

        return await to_thread(give)

    def _may_see(self, caller: Caller, tally: Tally, peers: list[LivePeer]) -> bool:
        """Its attestation: if the caller was in the circle, or has all of the circle on its network now."""
        circle = tally.attestation.devices if tally.attestation else None
        return circle is None or caller.key in circle or circle <= self._present(caller, peers)

    def _present(self, caller: Caller, peers: list[LivePeer]) -> set[bytes]:
        """The keys of the devices on the caller's network, if this one is on it too."""
        for interface in networks.interfaces(self._node.options.host):
            if networks.holds([interface.network], caller.host):
                near = (peer for peer in peers if networks.holds([interface.network], peer.address.host))
                return {self._node.identity.key, *(peer.key for peer in near)}
        return set()

    async def _keep_asking(self) -> None:
        seconds = self._node.options.peer_interval
        # A newcomer asks the first peer that it meets, without waiting out an interval.
        while not self._node.peers:  # noqa: ASYNC110
            await asyncio.sleep(min(seconds, 1))
        await repeat(self._ask_some, seconds)

    async def _ask_some(self) -> None:
        now = time.monotonic()
        self._due = {name: due for name, due in self._due.items() if due > now or name in self._node.peers}
        for peer in sorted(self._node.peers.values(), key=lambda peer: self._due.get(peer.name, 0))[:ASKED]:
            if self._due.get(peer.name, 0) <= now:
                honest = await ask_for_tallies(self._node, peer)
                self._due[peer.name] = time.monotonic() + (0 if honest else DISTRUST_SECONDS)


async def ask_for_tallies(node: Node, peer: LivePeer) -> bool:
    """False if the peer sent something that it should not have, or dawdled."""
    try:
        async with asyncio.timeout(TALLY.seconds):  # what is left is fetched from the next peer
            stock = await node.call(peer, TALLIES, Offer())
            return await node.server.tallies.fetch(partial(node.call, peer), stock.listings)
    except (NetworkError, ProtocolError, TimeoutError) as error:
        log.debug("no tallies from %s: %s", peer.name, error)
        return isinstance(error, NetworkError)
