"""mDNS. It only suggests addresses: TLS decides who is there."""

import asyncio
import math
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from ipaddress import IPv4Interface

from zeroconf import DNSQuestionType, Error, IPVersion, ServiceStateChange, Zeroconf
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from deckg.errors import NetworkError
from deckg.net import networks
from deckg.net.background import log, running
from deckg.protocol.link import Address

DEVICES = "_deckg._tcp.local."
SERVERS = "_deckg-server._tcp.local."
SEARCH_SECONDS = 3
MAX_INTERFACES = 20  # Linux lets a socket join no more multicast groups, and zeroconf does not say so

_MOST_PENDING = 512

Found = Callable[[str, list[Address], str | None], None]  # a service's name, addresses and city


class UnavailableError(NetworkError):
    """This machine cannot use mDNS just now."""


class Mdns:
    def __init__(self, zeroconf: AsyncZeroconf, on: list[IPv4Interface]) -> None:
        self._zeroconf, self._on = zeroconf, on

    async def announce(self, kind: str, port: int, city: str | None = None) -> None:
        """Under a random name, which also stands in for the host's."""
        name = secrets.token_hex(8)
        service = AsyncServiceInfo(
            kind,
            f"{name}.{kind}",
            port=port,
            properties={"city": city} if city else {},
            server=f"{name}.local.",
            addresses=[interface.ip.packed for interface in self._on],
        )
        # A random name needs no probing for conflicts, which would take a second.
        await self._zeroconf.async_register_service(service, cooperating_responders=True)

    async def browse(self, kind: str, found: Found, again_seconds: float = math.inf) -> None:
        """Report services until cancelled. One that has left is reported with no addresses."""
        pending: set[str] = set()
        resolved: set[str] = set()

        async def resolve(name: str) -> None:
            with suppress(Error):
                service = AsyncServiceInfo(kind, name)
                answered = await service.async_request(self._zeroconf.zeroconf, 3000, DNSQuestionType.QM)
                if answered and service.port:
                    # Anyone can announce anything, so an address beyond the local networks is never dialled.
                    hosts = networks.nearest(service.parsed_addresses(IPVersion.V4Only), self._on)
                    addresses = [Address(host, service.port) for host in hosts]
                    resolved.add(name)
                    found(name, addresses[:4], service.decoded_properties.get("city"))
            pending.discard(name)

        def changed(
            zeroconf: Zeroconf, service_type: str, name: str, state_change: ServiceStateChange
        ) -> None:
            if state_change is ServiceStateChange.Removed:
                resolved.discard(name)
                found(name, [], None)
                return
            is_news = state_change is ServiceStateChange.Updated or name not in resolved
            if is_news and name not in pending and len(pending) < _MOST_PENDING:
                pending.add(name)
                lookups.create_task(resolve(name))

        async with asyncio.TaskGroup() as lookups:
            # A browser asks in its first seconds only, so it never finds those who were out of reach then.
            while True:
                async with AsyncServiceBrowser(
                    self._zeroconf.zeroconf, kind, [changed], question_type=DNSQuestionType.QM
                ):
                    await asyncio.sleep(again_seconds)


@asynccontextmanager
async def open_mdns(on: list[IPv4Interface]) -> AsyncIterator[Mdns]:
    on, left_out = on[:MAX_INTERFACES], ", ".join(map(str, on[MAX_INTERFACES:]))
    if left_out:
        log.warning("mDNS works on at most %d networks, so it leaves out %s", MAX_INTERFACES, left_out)
    try:
        zeroconf = AsyncZeroconf([str(interface.ip) for interface in on], ip_version=IPVersion.V4Only)
    except (OSError, RuntimeError) as error:
        raise UnavailableError(f"mDNS is not available: {error}") from error
    async with zeroconf:
        await zeroconf.zeroconf.async_wait_for_start()
        yield Mdns(zeroconf, on)


async def until_changed(host: str, on: list[IPv4Interface], seconds: float) -> None:
    """Return when `host` has other interfaces than `on`. zeroconf does not notice that by itself."""
    while set(networks.interfaces(host)) == set(on):  # noqa: ASYNC110
        await asyncio.sleep(seconds)


@asynccontextmanager
async def servers(city: str, host: str) -> AsyncIterator[asyncio.Queue[Address]]:
    """The addresses at which a server with the fingerprint `city` announces itself, as they are heard."""
    heard: asyncio.Queue[Address] = asyncio.Queue()

    def found(_: str, addresses: list[Address], its_city: str | None) -> None:
        for address in addresses if its_city == city else ():
            heard.put_nowait(address)

    async with open_mdns(networks.interfaces(host)) as network, running([network.browse(SERVERS, found)]):
        yield heard
