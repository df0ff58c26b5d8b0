"""The server and other devices."""

import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING, Any

import deckg
from deckg.device import arguments
from deckg.device.base import DeviceBase
from deckg.errors import NetworkError
from deckg.protocol.link import Address, Link

if TYPE_CHECKING:
    from deckg.protocol.calls import Call, R


class NetworkPart(DeviceBase):
    def join(self, link: str) -> None:
        """Get a certificate and the pack. This sends nothing about the history, and is safe to repeat."""
        from deckg.peers import background, server

        parsed = Link.parse(arguments.text("link", link))
        background.spawn(server.join(self._home, self._model, parsed)).result()

    def sync(self) -> "deckg.Synced":
        """Send decoys and a vote for the places that have fed no sync; get a sub-graph and neighbours."""
        from deckg.peers import background, errands

        return background.spawn(errands.sync(self._home, self._model)).result()

    @asynccontextmanager
    async def online(self, options: "deckg.Options | None" = None) -> AsyncIterator[Address | None]:
        """Find peers, sync, exchange and refine while the block lasts, on threads of their own.

        Gives the address at which it starts to listen, or None if it has not joined or its disk is full.
        """
        import asyncio

        from deckg.peers.allocator import share_freed_memory
        from deckg.peers.background import Background
        from deckg.peers.options import Options

        chosen = arguments.of_type("options", options or Options(), Options, "a deckg.Options")

        def start() -> AbstractAsyncContextManager[Address | None]:
            from deckg.peers.online import online  # slow to load, so not on the host's loop

            return online(self._home, self._model, chosen)

        share_freed_memory()  # before the first thread gets a heap of its own
        background = Background(start)
        try:
            yield await asyncio.wrap_future(background.started)
        finally:
            await asyncio.wrap_future(background.stop())

    def peers(self) -> "list[deckg.Peer]":
        """The devices within reach, if this one is online in any process, and all that are paired."""
        from deckg.peers import membership, owner, presence

        home, live = self._home, {}
        if membership.membership(home) and presence.is_online(home.folder):
            live = self._ask_online_process(owner.LIVE_PEERS).by_name
        paired, synced = membership.pairings(home), membership.synced(home)
        exchanged = {name for (name,) in home.store.query("SELECT peer FROM gradients")}
        neighbours = {*synced.geographic, *synced.semantic}
        return [
            owner.Peer(name, live.get(name), name in paired, name in exchanged, name in neighbours)
            for name in sorted({*live, *paired})
        ]

    def offer_pairing(self) -> "deckg.PairingOffer":
        """Consent to pair with whoever gives the code to `pair`: one device, within ten minutes."""
        from deckg.peers import owner

        return self._ask_online_process(owner.OFFER)

    def wait_for_pairing(self) -> str:
        """The name of the device that takes the offer. An interrupt withdraws the offer."""
        from deckg.peers import owner

        try:
            while (state := self._ask_online_process(owner.OFFER_STATE)).open:
                time.sleep(0.3)
        except KeyboardInterrupt:
            self._ask_online_process(owner.WITHDRAW)
            raise
        if state.taken_by is None:
            raise NetworkError("the code has expired, or was given wrong too often; nothing was paired")
        return state.taken_by

    def pair(self, name: str, code: str) -> None:
        """Take another device's offer. Paired devices show each other their owners' places."""
        from deckg.peers import owner

        self._ask_online_process(owner.ACCEPT, owner.PairingOffer(_name(name), arguments.text("code", code)))

    def unpair(self, name: str) -> None:
        """Stop the exchange, and drop the peer's gradient and what was learned from it."""
        from deckg.peers import membership

        membership.end_pairing(self._home, self._model, _name(name))

    def _ask_online_process(self, call: "Call[Any, R]", request: object = None) -> "R":
        from deckg.peers import background, errands
        from deckg.protocol.calls import Empty

        return background.spawn(errands.ask_online_process(self._home, call, request or Empty())).result()


def _name(name: str) -> str:
    return arguments.text("name", name).strip().lower()
