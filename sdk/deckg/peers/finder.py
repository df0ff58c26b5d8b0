"""Find peers, keep track of which are alive, and pass packs and revocations between them."""

import asyncio
import dataclasses
import math
import time
from functools import partial
from pathlib import Path

from deckg.errors import DecKGError, NetworkError, PackError, ProtocolError
from deckg.fleet import membership
from deckg.fleet.updates import catch_up
from deckg.net import mdns, networks
from deckg.net.background import Task, log, repeat, running
from deckg.net.listener import AnyRoute, Caller, Route
from deckg.peers.node import LivePeer, Node
from deckg.protocol import calls
from deckg.protocol.calls import Empty, Greeting, Introduction, Versions
from deckg.protocol.certificates import Revocations
from deckg.protocol.link import Address

MAX_ADDRESSES = 1024
VISITS = 8  # in each interval, besides new addresses: an idle device's cost does not grow with its LAN
ASK_AGAIN = 15  # intervals between questions by mDNS, which find those who came while a link was down
MISSES = 3  # after which an address is forgotten, unless it is static or still announced
DISTRUST_SECONDS = 3600  # for which a peer that brought a bad pack or list is not asked again


@dataclasses.dataclass
class _Contact:
    """What is known of an address at which a peer may listen."""

    visited: float = -math.inf
    misses: int = 0
    peer: LivePeer | None = None


class PeerFinder:
    """mDNS lists a crashed device for over an hour, so only an answer counts as a sign of life."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._static = {Address.parse(peer) for peer in node.options.peers}
        self._announced: dict[str, list[Address]] = {}
        self._contacts = {address: _Contact() for address in self._static}
        self._distrusted: dict[str, float] = {}
        self._offers: dict[str, tuple[LivePeer, Versions]] = {}
        self._news, self._offered = asyncio.Event(), asyncio.Event()
        self._visiting = asyncio.Semaphore(VISITS)

    def routes(self) -> list[AnyRoute]:
        return [
            Route(calls.INTRODUCE, self._introduce),
            Route(calls.GREET, self._greet),
            Route(calls.PACK, self._pack),
            Route(calls.REVOCATIONS, self._revocations),
        ]

    def tasks(self) -> list[Task]:
        seconds = self._node.options.peer_interval
        return [
            repeat(self._node.refresh, seconds),
            repeat(self._stay_on_network, 0, retry_seconds=seconds),
            repeat(self._visit_new, seconds, wake=self._news),
            repeat(self._visit_oldest, seconds),
            repeat(self._take_offers, seconds, wake=self._offered),
        ]

    async def _introduce(self, caller: Caller, request: Empty) -> Introduction:
        return self._node.introduction

    async def _greet(self, caller: Caller, greeting: Greeting) -> Versions:
        address, peer = Address(caller.host, greeting.port), self._node.peers.get(caller.name)
        if caller.name != self._node.identity.name and (peer is None or peer.address.port != greeting.port):
            self._suggest(address)
        return self._node.versions

    async def _pack(self, caller: Caller, request: Empty) -> Path:
        return self._node.home.pack_path

    async def _revocations(self, caller: Caller, offered: Revocations) -> Revocations:
        node = self._node
        if offered.version > node.revocations.version:
            await asyncio.to_thread(membership.take_revocations, node.home, offered)
            await node.refresh()
        return node.revocations

    async def _stay_on_network(self) -> None:
        """Announce and browse until the interfaces change. The next network sees a new name, port and key."""
        node, options = self._node, self._node.options
        on = networks.interfaces(options.host)
        if options.mdns:
            async with (
                mdns.open_mdns(on) as network,
                running([network.browse(mdns.DEVICES, self._heard, ASK_AGAIN * options.peer_interval)]),
            ):
                await network.announce(mdns.DEVICES, node.port)
                await mdns.until_changed(options.host, on, options.peer_interval)
        else:
            await mdns.until_changed(options.host, on, options.peer_interval)
        log.info("the network has changed")
        await node.change_certificate()
        self._announced.clear()
        on = networks.interfaces(options.host)
        for address, contact in list(self._contacts.items()):
            if address in self._static or networks.nearest([address.host], on):
                self._suggest(address)
            else:  # dialling it would tell this network where the device has been
                del self._contacts[address]
                if contact.peer:
                    node.lose(contact.peer)

    def _heard(self, service: str, addresses: list[Address], _: str | None) -> None:
        earlier = self._announced.pop(service, [])
        if addresses and len(self._announced) < MAX_ADDRESSES:
            self._announced[service] = addresses
        for address in set(earlier) ^ set(addresses):  # a goodbye can be forged, so it is checked too
            self._suggest(address)

    def _suggest(self, address: Address) -> None:
        if address not in self._contacts and len(self._contacts) >= MAX_ADDRESSES:
            silent = (address for address, one in self._contacts.items() if one.peer is None)
            dead = (address for address in silent if address not in self._static)
            if (oldest := next(dead, None)) is None:
                return
            del self._contacts[oldest]
        self._contacts.setdefault(address, _Contact()).visited = -math.inf
        self._news.set()

    async def _visit_new(self) -> None:
        new = [address for address, contact in self._contacts.items() if contact.visited == -math.inf]
        await self._visit_all(new)

    async def _visit_oldest(self) -> None:
        """Addresses that did not answer take turns of their own, so that they cannot crowd out live ones."""
        by_age = sorted(self._contacts, key=lambda address: self._contacts[address].visited)
        live = [address for address in by_age if self._contacts[address].peer]
        silent = [address for address in by_age if self._contacts[address].misses]
        await self._visit_all(live[:VISITS] + silent[: VISITS // 2])

    async def _visit_all(self, addresses: list[Address]) -> None:
        for address in addresses:
            self._contacts[address].visited = time.monotonic()
        await asyncio.gather(*[self._visit(address, self._contacts[address]) for address in addresses])

    async def _visit(self, address: Address, contact: _Contact) -> None:
        node = self._node
        try:
            async with self._visiting:
                peer, offered = await self._greet_at(address, contact.peer)
        except (NetworkError, ProtocolError) as error:
            log.debug("%s", error)
            if contact.peer:
                node.lose(contact.peer)
            contact.peer, contact.misses = None, contact.misses + 1
            wanted = address in self._static or any(address in some for some in self._announced.values())
            if contact.misses >= MISSES and not wanted:
                self._contacts.pop(address, None)
            return
        if self._contacts.get(address) is not contact:
            return  # forgotten during the call
        if peer.name == node.identity.name or peer.name in node.revoked:
            self._contacts.pop(address, None)
            return
        if contact.peer and contact.peer.name != peer.name:
            node.lose(contact.peer)
        if peer.name not in node.peers:
            log.info("found %s", peer.name)
            if peer.name in node.ever_paired:
                node.met.set()
        node.peers[peer.name], contact.peer, contact.misses = peer, peer, 0
        if offered.pack > node.versions.pack or offered.revocations != node.versions.revocations:
            self._offers[peer.name] = peer, offered
            self._offered.set()

    async def _greet_at(self, address: Address, known: LivePeer | None) -> tuple[LivePeer, Versions]:
        node = self._node
        greeting = Greeting(node.versions, node.port)
        if known:
            try:
                return known, await node.call(known, calls.GREET, greeting)
            except NetworkError:
                pass  # it may have restarted, with a new throwaway certificate
        peer = await node.meet(address)
        return peer, await node.call(peer, calls.GREET, greeting)

    async def _take_offers(self) -> None:
        while self._offers:
            name, (peer, offered) = self._offers.popitem()
            if time.monotonic() >= self._distrusted.get(name, 0):
                await self._update_from(peer, offered)
                await self._node.refresh()

    async def _update_from(self, peer: LivePeer, offered: Versions) -> None:
        node = self._node
        # A pack is checked only once it is in memory, so a peer may not send one of just any size.
        held = node.home.pack_path.stat().st_size if node.home.has_pack else 0
        limit = min(max(2 * held, 16 << 20), calls.PACK.reply_limit)
        fetch = dataclasses.replace(calls.PACK, reply_limit=limit, seconds=120)
        try:
            await catch_up(node.home, partial(node.call, peer), offered, fetch)
        except DecKGError as error:
            log.warning("took no update from %s: %s", peer.name, error)
            bad = isinstance(error, PackError | ProtocolError)
            wait = DISTRUST_SECONDS if bad else 10 * node.options.peer_interval
            self._distrusted[peer.name] = time.monotonic() + wait
