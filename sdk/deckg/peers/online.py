"""Everything that an online device does, put together."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from deckg.errors import DiskFullError
from deckg.home import Home
from deckg.model import Model
from deckg.peers import membership, presence
from deckg.peers.background import Task, log, repeat, running
from deckg.peers.circles.gossip import Gossip
from deckg.peers.circles.lan import LanCircles
from deckg.peers.circles.remote import ServerCircles
from deckg.peers.dialler import Dialler
from deckg.peers.exchange import Exchange
from deckg.peers.listener import Activity, AnyRoute
from deckg.peers.membership import Membership
from deckg.peers.nearby import Nearby
from deckg.peers.node import Node
from deckg.peers.options import Options
from deckg.peers.pairing import Pairing
from deckg.peers.refining import Refining
from deckg.peers.server import sync_is_due
from deckg.protocol.calls import News
from deckg.protocol.link import Address

RETRY_SECONDS = 60  # while the server cannot be reached
WORKERS = 4


class Syncing:
    def __init__(self, node: Node) -> None:
        self._node, self._updating = node, asyncio.Lock()

    def routes(self) -> list[AnyRoute]:
        return []

    def tasks(self) -> list[Task]:
        asking, syncing = self._node.options.server_interval, self._node.options.sync_interval
        return [
            repeat(self._update, asking, retry_seconds=min(asking, RETRY_SECONDS)),
            repeat(self._sync_if_due, min(syncing, RETRY_SECONDS)),
        ]

    async def _update(self) -> News:
        async with self._updating:  # or both tasks could fetch the same pack
            news = await self._node.server.update()
        await self._node.refresh()
        return news

    async def _sync_if_due(self) -> None:
        node = self._node
        if await asyncio.to_thread(sync_is_due, node.home, node.options.sync_interval, time.time()):
            await node.server.sync(await self._update())
            log.info("synced")


ACTIVITIES: list[Callable[[Node], Activity]] = [
    Nearby,
    Pairing,
    Exchange,
    Syncing,
    Gossip,
    LanCircles,
    ServerCircles,
]


@asynccontextmanager
async def online(home: Home, model: Model, options: Options) -> AsyncIterator[Address | None]:
    """Gives the listener's address, or None while the device waits to be joined or for room on its disk."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(WORKERS, "deckg"))
    with presence.claim(home.folder) as claim:
        networking = partial(_networking, home, model, options, claim)

        async def once_able() -> None:
            if member := await asyncio.to_thread(membership.membership, home):
                async with networking(member):
                    await asyncio.Event().wait()

        refining = partial(asyncio.to_thread, Refining(home, model).look)
        async with running([repeat(refining, options.refine_interval)]), AsyncExitStack() as stack:
            address = None
            if member := membership.membership(home):
                with suppress(DiskFullError):  # the next try logs it
                    address = await stack.enter_async_context(networking(member))
            if address is None:
                trying = repeat(once_able, min(options.peer_interval, 1), retry_seconds=options.peer_interval)
                await stack.enter_async_context(running([trying]))
            yield address


@asynccontextmanager
async def _networking(
    home: Home, model: Model, options: Options, claim: presence.Presence, member: Membership
) -> AsyncIterator[Address]:
    async with Dialler() as dialler, AsyncExitStack() as stack:
        node = Node(home, model, member, options, dialler, claim)
        stack.enter_context(node.cleanup)
        await node.refresh()
        activities = [make(node) for make in ACTIVITIES]
        routes = [route for activity in activities for route in activity.routes()]
        async with node.listener.listening(options.host, options.port, routes) as address:
            node.port = address.port
            node.publish()
            log.info("%s is online at %s", member.name, address)
            async with running([task for activity in activities for task in activity.tasks()]):
                yield address
