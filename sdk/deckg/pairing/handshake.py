"""Pairing: one owner shows a code and the other types it, so both consent."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from deckg.errors import InputError
from deckg.fleet import presence
from deckg.fleet.presence import Addresses, OfferState, PairingOffer
from deckg.net.background import Task, log
from deckg.net.dialler import RefusedError
from deckg.net.listener import AnyRoute, Caller, Route
from deckg.peers.node import LivePeer, Node
from deckg.protocol import calls
from deckg.protocol.calls import Call, Empty, PairingStep, Q, R
from deckg.protocol.pairing import ATTEMPTS, OFFER_SECONDS, Handshake, random_code
from deckg.store import learning

MAX_PAIRINGS = 16
SEARCH_SECONDS = 5  # for a device that has only just come online
CONFIRM_SECONDS = 5  # for the last attempt to finish


@dataclass
class _Offer:
    """It lives in memory only, so the code is never on disk."""

    code: str = ""
    expires: float = 0
    attempts: int = 0
    handshakes: dict[str, Handshake] = field(default_factory=dict)
    taken_by: str | None = None

    @property
    def is_open(self) -> bool:
        return self.taken_by is None and time.monotonic() < self.expires


class Pairing:
    def __init__(self, node: Node) -> None:
        self._node, self._home = node, node.home
        self._offer = _Offer()

    def routes(self) -> list[AnyRoute]:
        return [
            self._for_owner(presence.LIVE_PEERS, self._live_peers),
            self._for_owner(presence.OFFER, self._make_offer),
            self._for_owner(presence.OFFER_STATE, self._offer_state),
            self._for_owner(presence.WITHDRAW, self._withdraw),
            self._for_owner(presence.ACCEPT, self._accept),
            Route(calls.PAIR, self._attempt),
            Route(calls.CONFIRM, self._confirm),
        ]

    def tasks(self) -> list[Task]:
        return []

    def _for_owner(self, call: Call[Q, R], answer: Callable[[Q], Awaitable[R]]) -> Route[Q, R]:
        async def guarded(caller: Caller, request: Q) -> R:
            if caller.key != self._node.identity.key:
                raise RefusedError("only the device's owner may ask this")
            return await answer(request)

        return Route(call, guarded)

    async def _live_peers(self, request: Empty) -> Addresses:
        return Addresses({name: str(peer.address) for name, peer in self._node.peers.items()})

    def _check_room(self) -> None:
        if len(learning.pairings(self._home.store)) >= MAX_PAIRINGS:
            raise InputError(f"a device pairs with at most {MAX_PAIRINGS} others; unpair one first")

    # The side that shows a code.

    async def _make_offer(self, request: Empty) -> PairingOffer:
        await asyncio.to_thread(self._check_room)
        self._offer = _Offer(random_code(), time.monotonic() + OFFER_SECONDS)
        return PairingOffer(self._node.identity.name, self._offer.code)

    async def _offer_state(self, request: Empty) -> OfferState:
        return OfferState(self._offer.is_open, self._offer.taken_by)

    async def _withdraw(self, request: Empty) -> Empty:
        self._offer = _Offer()
        return Empty()

    async def _attempt(self, caller: Caller, step: PairingStep) -> PairingStep:
        offer = self._offer
        if not offer.is_open or offer.attempts >= ATTEMPTS:
            raise RefusedError("it is not waiting to pair; run `deckg pair` on it for a new code")
        offer.attempts += 1  # now, because the proof below tells the caller whether its guess was right
        if offer.attempts == ATTEMPTS:
            offer.expires = time.monotonic() + CONFIRM_SECONDS
        own = self._node.identity.certificate
        handshake = await asyncio.to_thread(Handshake, offer.code, caller.certificate, own, asking=False)
        proof = await asyncio.to_thread(handshake.finish, step.message)
        offer.handshakes[caller.name] = handshake
        return PairingStep(handshake.message, proof)

    async def _confirm(self, caller: Caller, step: PairingStep) -> Empty:
        offer = self._offer
        handshake = offer.handshakes.pop(caller.name, None)
        if not (offer.is_open and handshake and handshake.accepts(step.proof)):
            raise RefusedError("the code is wrong or has expired")
        offer.handshakes.clear()
        offer.attempts = ATTEMPTS  # a code pairs one device
        await self._begin(caller.name, handshake)
        offer.taken_by = caller.name
        return Empty()

    # The side that types it.

    async def _accept(self, offer: PairingOffer) -> Empty:
        node = self._node
        await asyncio.to_thread(self._check_room)
        peer = await self._find(offer.name)
        own = node.identity.certificate
        handshake = await asyncio.to_thread(Handshake, offer.code, own, peer.certificate, asking=True)
        reply = await node.call(peer, calls.PAIR, PairingStep(handshake.message))
        proof = await asyncio.to_thread(handshake.finish, reply.message)
        if not handshake.accepts(reply.proof):
            raise InputError(f"the code is wrong; {peer.name} allows {ATTEMPTS} attempts for each code")
        await node.call(peer, calls.CONFIRM, PairingStep(proof=proof))
        await self._begin(peer.name, handshake)
        return Empty()

    async def _find(self, name: str) -> LivePeer:
        if name == self._node.identity.name:
            raise InputError(f"{name} is this device; give its name and code to the other one")
        deadline = time.monotonic() + SEARCH_SECONDS
        while name not in self._node.peers:
            if time.monotonic() > deadline:
                raise InputError(f"no device named {name!r} is on this network; `deckg peers` lists them")
            await asyncio.sleep(0.05)
        return self._node.peers[name]

    async def _begin(self, name: str, handshake: Handshake) -> None:
        await asyncio.to_thread(learning.begin_pairing, self._home.store, name, handshake.id)
        log.info("paired with %s", name)
        self._node.ever_paired.add(name)
        # By then the other side has stored the pairing too.
        asyncio.get_running_loop().call_later(1, self._node.met.set)
