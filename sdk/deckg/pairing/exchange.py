"""The exchange of gradients between paired devices (DecKG Eq. 1). Each side asks for the other's.

A listener on the network must not see that an owner has been somewhere new. So requests come at a fixed
pace, and every reply has the same length and takes the same time.
"""

import asyncio

from deckg import wire
from deckg.cache import Cached
from deckg.errors import NetworkError, ProtocolError
from deckg.net.background import Task, log, repeat
from deckg.net.dialler import RefusedError
from deckg.net.listener import AnyRoute, Caller, Route
from deckg.peers.node import LivePeer, Node
from deckg.protocol import calls
from deckg.protocol.calls import GradientReply, GradientRequest
from deckg.protocol.disclosures import Gradient
from deckg.protocol.link import fingerprint
from deckg.store import learning

ANSWER_SECONDS = 1


class Exchange:
    def __init__(self, node: Node) -> None:
        self._node, self._home, self._store = node, node.home, node.home.store
        self._gradient: Cached[Gradient] = Cached()
        self._replies: dict[str, tuple[bytes, GradientReply]] = {}  # to be stored, with their pairings
        self._replied = asyncio.Event()

    def routes(self) -> list[AnyRoute]:
        return [Route(calls.GRADIENT, self._answer)]

    def tasks(self) -> list[Task]:
        seconds = self._node.options.exchange_interval
        return [
            repeat(self._ask_all, seconds, wake=self._node.met),
            repeat(self._take_all, seconds, wake=self._replied),
        ]

    async def _answer(self, caller: Caller, request: GradientRequest) -> GradientReply:
        # From memory, so that the refusal's timing says nothing.
        if caller.name not in self._node.ever_paired:
            raise RefusedError("it is not paired with this device")
        reply = asyncio.create_task(asyncio.to_thread(self._give, caller.name, request))
        try:
            await asyncio.sleep(ANSWER_SECONDS)
            # If it is late, its thread still finishes the gradient, which the next request then finds.
            return (reply.result() if reply.done() else GradientReply()).padded()
        finally:
            reply.cancel()

    def _give(self, name: str, request: GradientRequest) -> GradientReply:
        if learning.pairings(self._store, ended=True).get(name) == request.pairing:
            return GradientReply(ended=True)
        if learning.pairings(self._store).get(name) != request.pairing:
            raise RefusedError("it is not paired with this device")
        state = (self._home.indexed(), self._store.revisions())
        gradient = self._gradient.get(state, self._node.learner.gradient)
        if fingerprint(wire.encode(gradient)) == request.held:
            return GradientReply()
        self._home.ledger.record_gradient(self._home.pack(), gradient, name, name)
        return GradientReply(gradient)

    async def _ask_all(self) -> None:
        pairings = await asyncio.to_thread(learning.pairings, self._store)
        live = [
            (self._node.peers[name], pairing)
            for name, pairing in pairings.items()
            if name in self._node.peers
        ]
        await asyncio.gather(*(self._ask(peer, pairing) for peer, pairing in live))

    async def _ask(self, peer: LivePeer, pairing: bytes) -> None:
        held = await asyncio.to_thread(learning.gradients, self._store)
        request = GradientRequest(pairing, fingerprint(held.get(peer.name, b"")))
        try:
            reply = await self._node.call(peer, calls.GRADIENT, request)
        except (NetworkError, ProtocolError) as error:
            log.debug("no gradient from %s: %s", peer.name, error)
            return
        if reply.ended or reply.gradient:  # storing it here would put off the next request
            self._replies[peer.name] = pairing, reply
            self._replied.set()

    async def _take_all(self) -> None:
        while self._replies:
            name, (pairing, reply) = self._replies.popitem()
            await asyncio.to_thread(self._take, name, pairing, reply)

    def _take(self, name: str, pairing: bytes, reply: GradientReply) -> None:
        if reply.gradient and len(reply.gradient.direction) != self._home.pack().embeddings.shape[1]:
            log.debug("no gradient from %s: it does not fit this pack's embeddings", name)
            return
        with self._store.transaction():
            if learning.pairings(self._store).get(name) != pairing:
                return  # unpaired while the answer was on its way
            if reply.ended:
                learning.end_pairing(self._store, name)
                log.info("%s has ended the pairing", name)
            elif reply.gradient:
                learning.keep_gradient(self._store, name, reply.gradient)
                log.info("got a gradient from %s", name)
