"""Everything that an online device does, put together."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from deckg.circles.gossip import Gossip
from deckg.circles.lan import LanCircles
from deckg.circles.server import ServerCircles
from deckg.errors import DiskFullError
from deckg.fleet import membership, presence
from deckg.fleet.client import sync_is_due
from deckg.fleet.membership import Membership
from deckg.fleet.options import Options
from deckg.home import HomeFolder
from deckg.learner import Learner
from deckg.net.background import Task, log, repeat, running
from deckg.net.dialler import Dialler
from deckg.net.listener import Activity, AnyRoute
from deckg.pairing.exchange import Exchange
from deckg.pairing.handshake import Pairing
from deckg.peers.finder import PeerFinder
from deckg.peers.node import Node
from deckg.protocol.calls import News
from deckg.protocol.link import Address
from deckg.store import learning

LOOKS = 60  # between refinements that nothing from outside has asked for
RETRY_SECONDS = 60  # while the server cannot be reached
EXPIRY_SECONDS = 600  # between looks for fixes that have waited their time
WORKERS = 4  # threads

_FROM_OUTSIDE = ("subgraph", "tally_counts")


class Refining:
    """Refining slows the device's answers enough for a peer to notice, so a check-in must not set it off.

    Nor must a paired device's, so only its first gradient counts as an arrival. Refining happens when
    something has arrived, and otherwise at a fixed pace, whether or not it is needed.
    """

    def __init__(self, home: HomeFolder, learner: Learner) -> None:
        self._home, self._learner = home, learner
        self._arrived: object = None
        self._looks = 0

    def look(self) -> None:
        if not self._home.has_pack:
            return
        revisions = self._home.store.revisions()
        senders = list(learning.gradients(self._home.store))
        arrived = self._home.pack().version, senders, [revisions[table] for table in _FROM_OUTSIDE]
        self._looks += 1
        if arrived != self._arrived or self._looks >= LOOKS:
            self._learner.refine()
            self._arrived, self._looks = arrived, 0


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
    PeerFinder,
    Pairing,
    Exchange,
    Syncing,
    Gossip,
    LanCircles,
    ServerCircles,
]


@asynccontextmanager
async def online(home: HomeFolder, learner: Learner, options: Options) -> AsyncIterator[Address | None]:
    """Gives the listener's address, or None while the device waits to be joined or for room on its disk."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(WORKERS, "deckg"))
    with presence.claim(home.folder) as claim:
        networking = partial(_networking, home, learner, options, claim)

        async def once_able() -> None:
            if member := await asyncio.to_thread(membership.membership, home):
                async with networking(member):
                    await asyncio.Event().wait()

        refining = partial(asyncio.to_thread, Refining(home, learner).look)
        expiring = partial(asyncio.to_thread, home.expire_fixes)
        jobs = [repeat(refining, options.refine_interval), repeat(expiring, EXPIRY_SECONDS)]
        async with running(jobs), AsyncExitStack() as stack:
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
    home: HomeFolder, learner: Learner, options: Options, claim: presence.Presence, member: Membership
) -> AsyncIterator[Address]:
    async with Dialler() as dialler, AsyncExitStack() as stack:
        node = Node(home, learner, member, options, dialler, claim)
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
