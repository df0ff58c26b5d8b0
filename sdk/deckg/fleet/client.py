"""A device's calls to its server: joining, finding it again, fetching news and syncing."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import ip_address
from typing import TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import wire
from deckg.errors import LinkError, NetworkError, ProtocolError
from deckg.fleet import membership
from deckg.fleet.membership import Membership, Synced, start_of_wait
from deckg.fleet.options import Options
from deckg.fleet.updates import Tallies, catch_up
from deckg.home import HomeFolder
from deckg.net import mdns, tls
from deckg.net.background import blocking
from deckg.net.dialler import Dialler, RefusedError
from deckg.pack.subgraph import read_subgraph
from deckg.protocol import calls, certificates
from deckg.protocol.calls import Application, Assignment, Call, Empty, News, Q, R, TaggedSync
from deckg.protocol.certificates import SERVER_NAME
from deckg.protocol.disclosures import SyncRequest
from deckg.protocol.link import Address, Link, fingerprint
from deckg.protocol.schedule import sync_wait
from deckg.store import learning

T = TypeVar("T")


class _WrongServerError(LinkError, NetworkError):
    """A bad link, unless the right server turns up elsewhere."""


class ServerClient:
    """Without `options`, mDNS looks for a lost server on the kind of network that the link named."""

    def __init__(
        self,
        home: HomeFolder,
        member: Membership,
        dialler: Dialler,
        options: Options | None = None,
    ) -> None:
        self._home, self._member = home, member
        self._dialler, self._options = dialler, options
        self._context = tls.for_server(member.authority, member.credentials)
        self._address = membership.server_address(home, member)
        self.tallies = Tallies(home)
        self.asked = False  # by its round, says the latest news

    async def call(self, call: Call[Q, R], request: Q) -> R:
        """The request may arrive twice, if the server has several addresses and one hangs up."""

        async def at(address: Address) -> R:
            try:
                reply = await self._dialler.call(address, self._context, SERVER_NAME, call, request)
            except RefusedError as error:
                raise RefusedError(f"the server refuses: {error}", error.status) from error
            if address != self._address:
                self._address = address
                await asyncio.to_thread(self._home.store.set, "server", address)
            return reply

        known = [self._address, self._member.server]
        return await _wherever(at, known, fingerprint(self._member.city_key), self._options)

    async def update(self) -> News:
        """Fetch a newer pack, revocations and tallies. This says nothing about the history."""
        held = await asyncio.to_thread(membership.versions, self._home)
        try:
            news = await self.call(calls.NEWS, calls.NewsRequest(held.pack))
        except RefusedError as error:
            if error.status == 403:
                await asyncio.to_thread(self._note_revoked, True)
            raise
        await asyncio.to_thread(self._note_revoked, False)
        await asyncio.to_thread(membership.note_news, self._home, news, time.time())
        self.asked = news.asked
        if news.last_sync:
            await asyncio.to_thread(self._home.ledger.heard_of, "sync", news.last_sync)
        await catch_up(self._home, self.call, news.versions, calls.PACK)
        if held.pack < news.versions.pack:
            with suppress(NetworkError):  # or the operator would see the old version until the next call
                await self.call(calls.NEWS, calls.NewsRequest(news.versions.pack))
        await self._give_back_pack(news.versions.pack)
        await self.tallies.swap(self.call, news.tallies)
        return news

    async def sync(self, news: News) -> Synced:
        tag, request = await asyncio.to_thread(self._compose, news)
        assignment = await self.call(calls.SYNC, TaggedSync(tag, request))
        return await asyncio.to_thread(self._keep, tag, assignment)

    async def _give_back_pack(self, served: int) -> None:
        """A server that was restored with an older pack could collect for none of the devices."""
        if served < (await asyncio.to_thread(membership.versions, self._home)).pack:
            with suppress(NetworkError):  # all else works without it
                await self.call(calls.GIVE_PACK, await asyncio.to_thread(self._home.pack_bytes))

    def _note_revoked(self, revoked: bool) -> None:
        if membership.is_revoked(self._home) != revoked:
            self._home.store.set("revoked", revoked)

    def _compose(self, news: News) -> tuple[bytes, SyncRequest]:
        """The tag stays until the answer is stored, so a retry finds its message in the ledger."""
        home = self._home
        tag, _ = _remembered(home, "sync_tag", secrets.token_bytes(16))
        body = home.ledger.release_sync(home.pack(), tag, "the server", news.districts)
        return tag, wire.decode(body, SyncRequest)

    def _keep(self, tag: bytes, assignment: Assignment) -> Synced:
        read_subgraph(assignment.subgraph)
        home = self._home
        with home.store.transaction():
            if home.store.get("sync_tag", bytes) == tag:  # or another process was quicker
                count = membership.synced(home).count + 1
                learning.keep_subgraph(home.store, assignment.subgraph)
                home.store.set(
                    "synced", Synced(count, time.time(), assignment.geographic, assignment.semantic)
                )
                home.store.set("sync_tag", None)
            return membership.synced(home)


def sync_is_due(home: HomeFolder, first_wait: float, now: float) -> bool:
    """The schedule reads only what the server knows too."""
    last = membership.synced(home)
    since = membership.joined(home).since if last.at is None else last.at
    return now - start_of_wait(home.store, "sync", since, now) >= sync_wait(first_wait, last.count)


@blocking
async def join(home: HomeFolder, link: Link) -> None:
    """Joining again is harmless: it uses no invite, and tells the device where the server is now."""
    if home.city_key is not None and fingerprint(home.city_key) != link.fingerprint:
        raise LinkError("the link is for another city than this device's; use another --home for that city")

    async def meet(address: Address) -> tuple[Address, bytes]:
        try:
            root = await dialler.call(address, tls.for_first_contact(), SERVER_NAME, calls.AUTHORITY, Empty())
            city_key = certificates.public_key(root)
        except (RefusedError, ProtocolError) as error:
            raise NetworkError(f"{address} is not a DecKG server, or is too busy: {error}") from error
        if fingerprint(city_key) != link.fingerprint:
            raise _WrongServerError(f"the server at {address} does not have the key that the link names")
        return address, root

    async with Dialler() as dialler:
        address, root = await _wherever(meet, [link.address], link.fingerprint, None)
        member = membership.membership(home) or await _enrol(home, dialler, link, address, root)
        home.store.set("server", address)
        await ServerClient(home, member, dialler).update()


async def _enrol(home: HomeFolder, dialler: Dialler, link: Link, address: Address, root: bytes) -> Membership:
    # The key is on disk before the server hears of it, and the server charges an invite once for each key.
    secret, is_retry = _remembered(home, "applicant", Ed25519PrivateKey.generate().private_bytes_raw())
    key, city_key = Ed25519PrivateKey.from_private_bytes(secret), certificates.public_key(root)
    signature = wire.sign(key, "application", city_key + link.token.encode())
    application = Application(link.token, key.public_key().public_bytes_raw(), signature)
    try:
        enrolment = await dialler.call(address, tls.for_server(root), SERVER_NAME, calls.ENROL, application)
    except RefusedError as error:
        if not is_retry and error.status < 500:
            home.store.set("applicant", None)
        raise LinkError(f"the server refuses the link: {error}") from error
    identity = certificates.identify(enrolment.certificate, city_key)
    if identity.key != application.key:
        raise ProtocolError("the server certified another key than this device's")
    member = Membership(
        identity.name,
        secret,
        identity.certificate,
        root,
        city_key,
        enrolment.fleet_key,
        link.address,
        time.time(),
    )
    with home.store.transaction():
        if home.city_key not in (None, city_key):
            raise LinkError("another city's pack was installed while this device was joining")
        home.store.set("city_key", city_key)
        home.store.set("membership", member)
        home.store.set("applicant", None)
    return member


def _remembered(home: HomeFolder, name: str, fresh: bytes) -> tuple[bytes, bool]:
    """What an unfinished attempt left under `name`, or else `fresh`; and whether it is the former."""
    with home.store.transaction():
        if (earlier := home.store.get(name, bytes)) is not None:
            return earlier, True
        home.store.set(name, fresh)
        return fresh, False


async def _wherever(
    attempt: Callable[[Address], Awaitable[T]], known: list[Address], city: str, options: Options | None
) -> T:
    """Try the known addresses, then those that mDNS offers. If all fail, the first failure is raised."""
    failures: dict[Address, NetworkError] = {}

    async def first_of(addresses: list[Address]) -> list[T]:
        for address in addresses:
            try:
                if address not in failures:
                    return [await attempt(address)]
            except RefusedError:
                raise
            except NetworkError as error:
                failures[address] = error
        return []

    reached = await first_of(known)
    if not reached and (options is None or options.mdns):
        host = options.host if options else "127.0.0.1" if _is_loopback(known[-1].host) else "0.0.0.0"
        deadline = asyncio.get_running_loop().time() + mdns.SEARCH_SECONDS
        with suppress(TimeoutError, mdns.UnavailableError):
            async with mdns.servers(city, host) as heard:
                while not reached and len(failures) < 8:
                    async with asyncio.timeout_at(deadline):
                        address = await heard.get()
                    reached = await first_of([address])
    if not reached:
        raise failures[known[0]]
    return reached[0]


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@blocking
async def sync(home: HomeFolder) -> Synced:
    member = membership.joined(home)
    async with Dialler() as dialler:
        server = ServerClient(home, member, dialler)
        return await server.sync(await server.update())
