"""Answer calls over TLS, within limits of size, rate and number. Devices and the server share this."""

import asyncio
import logging
import os
import socket
import ssl
import time
from collections import Counter, OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, Protocol

from aiohttp import web

from deckg.errors import DecKGError, InputError, NetworkError, ProtocolError, StoreError
from deckg.peers.background import Task, log, running
from deckg.peers.dialler import RefusedError, from_body, to_body
from deckg.protocol.calls import Call, Q, R
from deckg.protocol.certificates import Identity
from deckg.protocol.link import Address

BURST = 2000  # what one caller may spend at once, in the units of `Call.cost`
RATE = 50  # and then each second
HANDSHAKE_SECONDS = 10
GRACE_SECONDS = 30  # a full listener drops its oldest connection after this long

_CALLERS_REMEMBERED = 65_536
_CHUNK = 64 << 10
_SILENT = logging.Logger("deckg.http", logging.CRITICAL + 1)  # aiohttp's own messages name addresses


@dataclass(frozen=True)
class Caller(Identity):
    """A device that has proved its identity and is not revoked."""

    host: str


@dataclass(frozen=True)
class Route(Generic[Q, R]):
    """An answer for the city's devices. It refuses by raising a DecKGError, whose message the caller gets.

    A reply of type `bytes` may be given as the file that holds them.
    """

    call: Call[Q, R]
    answer: Callable[[Caller, Q], Awaitable[R | Path]]
    request_limit: Callable[[], int] | None = None  # in place of the call's, if it depends on the pack


@dataclass(frozen=True)
class OpenRoute(Generic[Q, R]):
    """An answer for anyone whom TLS lets in."""

    call: Call[Q, R]
    answer: Callable[[Q], Awaitable[R]]


AnyRoute = Route[Any, Any] | OpenRoute[Any, Any]


class Activity(Protocol):
    """One subject of an online device or a server: the calls that it answers, and what it does unasked."""

    def routes(self) -> list[AnyRoute]: ...

    def tasks(self) -> list[Task]: ...


class RateLimit:
    """A token bucket for each caller, kept as the time at which it will be full again."""

    def __init__(self) -> None:
        self._full_at: OrderedDict[str, float] = OrderedDict()

    def allows(self, caller: str, cost: int, now: float) -> bool:
        full_at = max(self._full_at.get(caller, now), now) + cost / RATE
        if full_at > now + BURST / RATE:
            return False
        self._full_at[caller] = full_at
        self._full_at.move_to_end(caller)
        if len(self._full_at) > _CALLERS_REMEMBERED:
            self._full_at.popitem(last=False)
        return True


class Listener:
    """`admit` turns a certificate that TLS has checked into an identity, or raises ProtocolError."""

    def __init__(
        self, context: ssl.SSLContext, admit: Callable[[bytes], Awaitable[Identity]], connections: int
    ) -> None:
        self.context = context  # may be replaced while listening
        self.answered: Counter[tuple[str, int]] = Counter()  # by call and HTTP status
        self._admit, self._most = admit, connections
        self._rates = RateLimit()
        self._opened: dict[socket.socket, float] = {}
        self._door = AsyncExitStack()

    @asynccontextmanager
    async def listening(
        self, host: str, port: int, routes: Iterable[AnyRoute], pages: Iterable[web.RouteDef] = ()
    ) -> AsyncIterator[Address]:
        app = web.Application()
        app.add_routes([*pages, *(web.post(r.call.path, partial(self._serve, r)) for r in routes)])
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=_SILENT,
            auto_decompress=False,
            keepalive_timeout=5,
            shutdown_timeout=0.5,
        )
        await runner.setup()
        assert runner.server is not None
        self._http = runner.server
        try:
            yield await self.bind(host, port)
        finally:
            await self._door.aclose()
            await runner.cleanup()
            for connection in self._opened:
                _hang_up(connection)
            await asyncio.sleep(0.01)  # for their transports to notice

    async def bind(self, host: str, port: int) -> Address:
        """While listening: accept at this address, in place of the last."""
        try:
            door = socket.create_server((host, port), backlog=1024)
        except OSError as error:
            raise NetworkError(f"cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}") from error
        door.setblocking(False)
        last, self._door = self._door, AsyncExitStack()
        self._door.enter_context(door)
        await self._door.enter_async_context(running([self._accept(door)]))
        await last.aclose()
        return Address(host, door.getsockname()[1])

    async def _accept(self, door: socket.socket) -> None:
        """asyncio's own server accepts without limit, and every TLS connection holds a 256 KiB buffer."""
        loop = asyncio.get_running_loop()

        async def shake_hands(connection: socket.socket) -> None:
            with suppress(OSError):
                await loop.connect_accepted_socket(
                    self._http, connection, ssl=self.context, ssl_handshake_timeout=HANDSHAKE_SECONDS
                )

        async with asyncio.TaskGroup() as handshakes:
            while True:
                while self._is_full():  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
                try:
                    connection, _ = await loop.sock_accept(door)
                    self._opened[connection] = time.monotonic()
                    handshakes.create_task(shake_hands(connection))
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                except OSError:  # out of descriptors, or the caller has gone
                    await asyncio.sleep(0.05)

    def _is_full(self) -> bool:
        if len(self._opened) >= self._most:
            self._opened = {c: since for c, since in self._opened.items() if c.fileno() >= 0}
        if len(self._opened) < self._most:
            return False
        oldest, since = next(iter(self._opened.items()))
        if time.monotonic() - since > GRACE_SECONDS:
            _hang_up(oldest)
        return True

    async def _serve(self, route: AnyRoute, request: web.Request) -> web.StreamResponse:
        try:
            reply, status = await self._answer(route, request), 200
        except RefusedError as error:
            reply, status = str(error).encode(), error.status
        except StoreError as error:
            log.error("%s", error)
            reply, status = b"its storage has failed", 500
        except DecKGError as error:
            reply, status = str(error).encode(), 400 if isinstance(error, InputError | ProtocolError) else 409
        except (ConnectionError, TimeoutError, web.RequestPayloadError):
            reply, status = b"the request was cut short", 408
        except Exception:
            log.exception("answering %s failed", route.call.name)
            reply, status = b"it has an internal error", 500
        self.answered[route.call.name, status] += 1
        if isinstance(reply, Path):
            return web.FileResponse(reply, _CHUNK)
        if len(reply) <= _CHUNK:
            return web.Response(body=reply, status=status)
        response = web.StreamResponse(headers={"Content-Length": str(len(reply))})
        await response.prepare(request)
        for start in range(0, len(reply), _CHUNK):  # or each slow reader would hold a copy of the pack
            await response.write(reply[start : start + _CHUNK])
        return response

    async def _answer(self, route: AnyRoute, request: web.Request) -> bytes | Path:
        call, answer, limit = route.call, route.answer, route.call.request_limit
        who = request.remote or ""
        if isinstance(route, Route):
            caller = await self._caller(request)
            who, answer = caller.name, partial(route.answer, caller)
            limit = route.request_limit() if route.request_limit else limit
        if not self._rates.allows(who, call.cost, time.monotonic()):
            raise RefusedError("too many requests; try again in a minute", 429)
        if request.content_length is None or request.content_length > limit:
            raise RefusedError(f"a request must state its length, at most {limit:,} bytes", 413)
        async with asyncio.timeout(call.seconds):
            body = await request.content.read()
        reply = await answer(from_body(body, call.request))  # type: ignore[call-arg]
        return reply if isinstance(reply, Path) else to_body(reply)

    async def _caller(self, request: web.Request) -> Caller:
        connection = request.get_extra_info("ssl_object")
        if not (certificate := connection and connection.getpeercert(binary_form=True)):
            raise RefusedError("only a device that has joined may ask this", 403)
        try:
            device = await self._admit(certificate)
        except ProtocolError as error:
            raise RefusedError(str(error), 403) from error
        return Caller(device.name, device.key, device.certificate, request.remote or "")


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
