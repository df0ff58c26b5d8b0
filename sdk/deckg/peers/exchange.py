"""The exchange of gradients between paired devices (DecKG Eq. 1). Each side asks for the other's."""

import asyncio

from deckg.cache import Cached
from deckg.errors import NetworkError, ProtocolError
from deckg.peers import membership
from deckg.peers.background import Task, log, repeat
from deckg.peers.dialler import RefusedError
from deckg.peers.listener import AnyRoute, Caller, Route
from deckg.peers.node import LivePeer, Node
from deckg.protocol import calls, wire
from deckg.protocol.calls import GradientReply, GradientRequest
from deckg.protocol.gradient import Gradient
from deckg.protocol.link import fingerprint


class Exchange:
    def __init__(self, node: Node) -> None:
        self._node, self._home, self._store = node, node.home, node.home.store
        self._gradient: Cached[Gradient] = Cached()

    def routes(self) -> list[AnyRoute]:
        return [Route(calls.GRADIENT, self._answer)]

    def tasks(self) -> list[Task]:
        return [repeat(self._ask_all, self._node.options.exchange_interval, wake=self._node.met)]

    async def _answer(self, caller: Caller, request: GradientRequest) -> GradientReply:
        # From memory, so that the refusal's timing says nothing.
        if caller.name not in self._node.ever_paired:
            raise RefusedError("it is not paired with this device")
        return await asyncio.to_thread(self._give, caller.name, request)

    def _give(self, name: str, request: GradientRequest) -> GradientReply:
        found = self._store.query(
            "SELECT ended FROM pairings WHERE peer = ? AND id = ?", [name, request.pairing]
        )
        if not found:
            raise RefusedError("it is not paired with this device")
        if found[0][0]:
            return GradientReply(ended=True)
        state = (self._home.engine(), self._store.revisions())
        gradient = self._gradient.get(state, self._node.model.gradient)
        if fingerprint(wire.encode(gradient)) == request.held:
            return GradientReply()
        self._home.ledger.record_gradient(self._home.pack(), gradient, name, name)
        return GradientReply(gradient)

    async def _ask_all(self) -> None:
        pairings = await asyncio.to_thread(membership.pairings, self._home)
        live = [
            (self._node.peers[name], pairing)
            for name, pairing in pairings.items()
            if name in self._node.peers
        ]
        await asyncio.gather(*(self._ask(peer, pairing) for peer, pairing in live))

    async def _ask(self, peer: LivePeer, pairing: bytes) -> None:
        held = await asyncio.to_thread(
            self._store.query, "SELECT body FROM gradients WHERE peer = ?", [peer.name]
        )
        request = GradientRequest(pairing, fingerprint(held[0][0]) if held else "")
        try:
            reply = await self._node.call(peer, calls.GRADIENT, request)
            if reply.ended or reply.gradient:
                await asyncio.to_thread(self._take, peer.name, pairing, reply)
        except (NetworkError, ProtocolError) as error:
            log.debug("no gradient from %s: %s", peer.name, error)

    def _take(self, name: str, pairing: bytes, reply: GradientReply) -> None:
        if reply.gradient and len(reply.gradient.direction) != self._home.pack().embeddings.shape[1]:
            raise ProtocolError("the gradient does not fit this pack's embeddings")
        with self._store.transaction() as db:
            if membership.pairings(self._home).get(name) != pairing:
                return  # unpaired while the answer was on its way
            if reply.ended:
                membership.end_pairing(self._home, self._node.model, name)
                log.info("%s has ended the pairing", name)
            else:
                db.execute("REPLACE INTO gradients VALUES (?, ?)", [name, wire.encode(reply.gradient)])
                log.info("got a gradient from %s", name)
