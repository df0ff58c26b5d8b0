"""Start and stop a server."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from deckg.fleet import presence
from deckg.fleet.options import check_listening
from deckg.net.background import BackgroundService, log, repeat, running
from deckg.net.listener import Activity
from deckg.net.mdns import SERVERS, open_mdns, until_changed
from deckg.net.networks import interfaces
from deckg.protocol.link import SERVER_PORT, Address, fingerprint
from deckg.protocol.schedule import Schedule
from deckg_server.city import City
from deckg_server.service.circles import CircleService
from deckg_server.service.monitoring import Monitoring
from deckg_server.service.registry import INVITE_DAYS, Registry
from deckg_server.service.routes import DeviceRoutes
from deckg_server.service.state import ServerState

INTERFACE_SECONDS = 10
WORKERS = 3


@dataclass(frozen=True)
class Server:
    address: Address  # as links give it
    registry: Registry

    def invite(self, uses: int = 1, days: float = INVITE_DAYS) -> str:
        return self.registry.invite(uses, days)


@contextmanager
def serve(
    city: City | Path | str,
    *,
    host: str = "127.0.0.1",
    port: int = SERVER_PORT,
    public_url: str | None = None,
    mdns: bool = True,
    schedule: Schedule | None = None,
) -> Iterator[Server]:
    """Serve a built city, on threads of its own, while the block lasts. Port 0 takes a free one."""
    check_listening(host, port)
    public = Address.parse(public_url, port or None) if public_url else None
    with Registry(city if isinstance(city, City) else City(city)) as registry:
        background = BackgroundService(
            partial(_serving, registry, host, port, public, mdns, schedule or Schedule())
        )
        try:
            yield Server(background.started.result(), registry)
        finally:
            background.stop().result()


@asynccontextmanager
async def _serving(
    registry: Registry, host: str, port: int, public: Address | None, mdns: bool, schedule: Schedule
) -> AsyncIterator[Address]:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(WORKERS, "deckg-server"))
    with presence.claim(registry.city.folder), (state := ServerState(registry, schedule)).cleanup:
        activities: list[Activity] = [DeviceRoutes(state), CircleService(state)]
        routes = [route for activity in activities for route in activity.routes()]
        async with state.listener.listening(host, port, routes, Monitoring(state).pages()) as bound:
            address = public or Address(str(interfaces(host)[0].ip), bound.port)
            registry.store.set("address", address)
            tasks = [task for activity in activities for task in activity.tasks()]
            if mdns:
                announce = partial(_announce, bound, fingerprint(registry.city_key))
                tasks.append(repeat(announce, 0, retry_seconds=INTERFACE_SECONDS))
            pack = state.build.pack
            log.info("serving %s, version %d, at https://%s", pack.city, pack.version, address)
            async with running(tasks):
                yield address


async def _announce(bound: Address, city: str) -> None:
    on = interfaces(bound.host)
    async with open_mdns(on) as network:
        await network.announce(SERVERS, bound.port, city)
        await until_changed(bound.host, on, INTERFACE_SECONDS)
