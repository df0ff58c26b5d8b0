"""Circles on a local network, with no server.

Every device puts its peers and itself in one order, and signs up with the first that will have it.
So all who are ready for a round end up at the same collector, with no election.
"""

import asyncio
import hashlib
import time
from asyncio import to_thread
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Network

from deckg.circles.collecting import Collecting
from deckg.circles.collector import Result
from deckg.circles.gossip import ask_for_tallies
from deckg.circles.member import CollectorLink, Participant, Participation, sign_up, take_turns
from deckg.errors import NetworkError, ProtocolError
from deckg.fleet.membership import choices, rest_left
from deckg.net import networks
from deckg.net.background import Task, repeat
from deckg.net.listener import AnyRoute, Caller, Route
from deckg.pack.format import Pack
from deckg.peers.node import LivePeer, Node
from deckg.protocol.certificates import Identity
from deckg.protocol.circle import CIRCLE, CircleRequest, Turn
from deckg.protocol.disclosures import MAX_CIRCLE
from deckg.protocol.private_sum import Step
from deckg.protocol.tally import Tally

TRIED = 16  # collectors at one look, so that a LAN of resting devices costs little


def by_precedence(names: Iterable[str], pack_version: int) -> list[str]:
    """The order in which devices are asked to collect. It changes with the pack, so none is always first."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{pack_version} {name}".encode()).digest())


class LanCircles:
    """Both sides: this device as a member, and as the `Host` of rounds when others choose it."""

    def __init__(self, node: Node) -> None:
        self._node, self._pace = node, node.options.schedule.lan
        self._participant = Participant(node.home, "lan")
        self._collecting = Collecting(node.home.folder, node.identity.key, self._pace, self)
        node.cleanup.callback(self._collecting.close)
        self._approved: list[IPv4Network] = []  # of the networks that the device is on
        self._peers: dict[str, LivePeer] = {}  # on those
        self._willing = False
        self._avoided: dict[str, float] = {}  # until when
        self._in_reach = time.monotonic()  # when its collector last was

    def routes(self) -> list[AnyRoute]:
        return [Route(CIRCLE, self._collect, self._collecting.request_limit)]

    def tasks(self) -> list[Task]:
        return [self._collecting.keep_time(), repeat(self._take_part, 0, retry_seconds=self._pace.latest)]

    # As a member

    async def _take_part(self) -> None:
        minimum = await to_thread(self._read_choices)
        self._peers = {
            name: peer for name, peer in self._node.peers.items() if self._is_approved(peer.address.host)
        }
        ready = self._willing and len(self._peers) + 1 >= minimum
        if part := await to_thread(self._participant.current):
            part = await self._take_turns(part, ready)
        if ready and not (part and part.in_circle):
            await self._choose_collector(part)
            part = await to_thread(self._participant.current)
        idle = min(self._pace.latest, self._node.options.peer_interval)
        await asyncio.sleep(await to_thread(self._participant.pause, part, self._pace) if part else idle)

    def _read_choices(self) -> int:
        home, options = self._node.home, self._node.options
        chosen = choices(home.store)
        attached = networks.attached(options.host) if chosen.networks else {}
        self._approved = [network for name, network in attached.items() if name in chosen.networks]
        self._willing = home.has_pack and not rest_left(home.store, options.schedule, time.time())
        return chosen.minimum

    async def _take_turns(self, part: Participation, ready: bool) -> Participation | None:
        link = self._link(part.collector)
        if link:
            self._in_reach = time.monotonic()
        # Until the sign-up has lapsed, a circle may have formed that counts on this device.
        lapsed = not part.in_circle and time.monotonic() - self._in_reach > self._pace.lease
        if lapsed or await to_thread(self._participant.is_overdue, part, self._pace):
            self._avoid(part.collector, self._pace.patience if part.in_circle else 0)
            await to_thread(self._participant.leave)
            return None
        if link is None:
            return part  # the collector may come back
        try:
            after = await take_turns(self._participant, part, link, willing=ready)
        except NetworkError:
            return await to_thread(self._participant.current)
        except ProtocolError:
            self._avoid(part.collector, self._pace.patience)
            await to_thread(self._participant.leave)
            raise
        if after is None:
            await to_thread(self._read_choices)  # if the round has spent our places, it is time to rest
            if peer := self._peers.get(part.collector):
                await ask_for_tallies(self._node, peer)
        return after

    async def _choose_collector(self, part: Participation | None) -> None:
        now, version = time.monotonic(), self._node.versions.pack
        self._avoided = {name: until for name, until in self._avoided.items() if until > now}
        names = {self._node.identity.name, *self._peers} - self._avoided.keys()
        if part:
            names.add(part.collector)  # even while it is out of reach
        for name in by_precedence(names, version)[:TRIED]:
            link = self._link(name)
            if not self._willing or link is None or (part and name == part.collector):
                return
            with suppress(NetworkError, ProtocolError):
                if await sign_up(self._participant, link):
                    self._in_reach = time.monotonic()
                    break
            self._avoid(name, self._pace.quiet if len(names) <= TRIED else self._pace.lease)
        else:
            return
        if part and (former := self._link(part.collector)):
            with suppress(NetworkError, ProtocolError):
                await former.ask(self._participant.request(part, sign_up=False))

    def _link(self, name: str) -> CollectorLink | None:
        node = self._node
        if name == node.identity.name:
            return CollectorLink(name, node.identity.key, partial(self._collecting.answer, node.identity))
        peer = self._peers.get(name)
        return CollectorLink(name, peer.key, partial(node.call, peer, CIRCLE)) if peer else None

    def _avoid(self, name: str, seconds: float) -> None:
        self._avoided[name] = time.monotonic() + seconds

    def _is_approved(self, host: str) -> bool:
        return networks.holds(self._approved, host)

    # As the collector

    async def _collect(self, caller: Caller, request: CircleRequest) -> Turn:
        if self._is_approved(caller.host):
            return await self._collecting.answer(caller, request)
        if request.sign_up:
            return Turn(Step.DONE)
        raise NetworkError("it is not on a network that its owner has approved just now")

    def pack(self) -> Pack:
        return self._node.home.pack()

    def revoked(self) -> Set[str]:
        return self._node.revoked

    def devices(self) -> int:
        return len(self._peers) + 1

    def welcomes(self, device: Identity) -> bool:
        return self._willing

    def group(self, devices: Sequence[Identity], smallest: int) -> list[list[Identity]]:
        circles = -(-len(devices) // MAX_CIRCLE)
        return [list(devices[first::circles]) for first in range(circles)]

    def publish(self, result: Result) -> None:
        node = self._node
        attestation = result.attestation(node.identity.certificate)
        with suppress(ProtocolError):  # too many of the circle were revoked meanwhile
            node.server.tallies.take(Tally.signed(node.member.key, result.proof, result.counts, attestation))
