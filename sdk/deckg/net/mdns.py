"""mDNS. It only suggests addresses: TLS decides who is there."""

import asyncio
import math
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from ipaddress import IPv4Address, IPv4Interface

import ifaddr
from zeroconf import DNSQuestionType, Error, IPVersion, ServiceStateChange, Zeroconf
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

from deckg.errors import NetworkError
from deckg.net.background import running
from deckg.protocol.link import Address

DEVICES = "_deckg._tcp.local."
SERVERS = "_deckg-server._tcp.local."
LOOPBACK = IPv4Interface("127.0.0.1/8")
SEARCH_SECONDS = 3

_MOST_PENDING = 512

Found = Callable[[str, list[Address], str | None], None]  # a service's name, addresses and city


class UnavailableError(NetworkError):
    """This machine cannot use mDNS just now."""


def interfaces(host: str) -> list[IPv4Interface]:
    """Where a listener on `host` can be reached. Tunnels are left out: their addresses are stable."""
    wanted = IPv4Address(host)
    if wanted.is_loopback:
        return [IPv4Interface(f"{host}/8")]
    every = sorted(
        IPv4Interface(f"{ip.ip}/{ip.network_prefix}")
        for adapter in ifaddr.get_adapters()
        for ip in adapter.ips
        if ip.is_IPv4
    )
    if not wanted.is_unspecified:
        return [interface for interface in every if interface.ip == wanted]
    return [i for i in every if not i.is_loopback and i.network.prefixlen < 32] or [LOOPBACK]


def is_near(host: str, on: list[IPv4Interface]) -> bool:
    return any(IPv4Address(host) in interface.network for interface in on)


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
                    hosts = service.parsed_addresses(IPVersion.V4Only)
                    addresses = [Address(host, service.port) for host in hosts if is_near(host, self._on)]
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
    try:
        zeroconf = AsyncZeroconf([str(interface.ip) for interface in on], ip_version=IPVersion.V4Only)
    except (OSError, RuntimeError) as error:
        raise UnavailableError(f"mDNS is not available: {error}") from error
    async with zeroconf:
        await zeroconf.zeroconf.async_wait_for_start()
        yield Mdns(zeroconf, on)


async def until_changed(host: str, on: list[IPv4Interface], seconds: float) -> None:
    """Return when `host` has other interfaces than `on`. zeroconf does not notice that by itself."""
    while interfaces(host) == on:  # noqa: ASYNC110
        await asyncio.sleep(seconds)


@asynccontextmanager
async def servers(city: str, host: str) -> AsyncIterator[asyncio.Queue[Address]]:
    """The addresses at which a server with the fingerprint `city` announces itself, as they are heard."""
    heard: asyncio.Queue[Address] = asyncio.Queue()

    def found(_: str, addresses: list[Address], its_city: str | None) -> None:
        for address in addresses if its_city == city else ():
            heard.put_nowait(address)

    async with open_mdns(interfaces(host)) as network, running([network.browse(SERVERS, found)]):
        yield heard
