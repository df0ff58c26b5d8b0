"""Tallies spread over a LAN by being fetched: each device asks a few peers in turn."""

import asyncio
import time
from asyncio import to_thread
from functools import partial

from deckg.errors import NetworkError, ProtocolError
from deckg.home import SCHEMA
from deckg.peers.background import Task, log, repeat
from deckg.peers.circles.abridging import abridged
from deckg.peers.circles.shelf import Shelf
from deckg.peers.listener import AnyRoute, Caller, Route
from deckg.peers.node import LivePeer, Node
from deckg.protocol.tally import KEPT, TALLIES, TALLY, Offer, Stock, Tally, Wish
from deckg.store import Store

ASKED = 2  # peers in each interval
DISTRUST_SECONDS = 600  # for which a peer that brought a bad tally, or was too slow, is not asked again


class Gossip:
    def __init__(self, node: Node) -> None:
        self._node = node
        # A connection of its own never waits for a writer, so peers cannot time the owner's check-ins.
        reader = Store(node.home.store.path, SCHEMA)
        node.cleanup.callback(reader.close)
        self._shelf = Shelf(reader, node.member.city_key, KEPT)
        self._due: dict[str, float] = {}

    def routes(self) -> list[AnyRoute]:
        return [Route(TALLIES, self._list), Route(TALLY, self._give)]

    def tasks(self) -> list[Task]:
        return [self._keep_asking()]

    async def _list(self, caller: Caller, offer: Offer) -> Stock:
        return Stock(tuple(await to_thread(self._shelf.listings)))

    async def _give(self, caller: Caller, wish: Wish) -> Tally:
        tallies = self._node.server.tallies
        return await to_thread(lambda: abridged(self._shelf.get(wish.id), wish, tallies.catalogue()))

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
