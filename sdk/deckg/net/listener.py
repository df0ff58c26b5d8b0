"""Answer calls over TLS, within limits of size, rate and number. Devices and the server share this."""

import asyncio
import io
import os
import ssl
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, Protocol

from aiohttp import web

from deckg.errors import DecKGError, InputError, ProtocolError, StoreError
from deckg.net.acceptor import Acceptor
from deckg.net.background import Task, log
from deckg.net.dialler import RefusedError, from_body, to_body
from deckg.net.limits import RateLimit, Uploads
from deckg.protocol.calls import Call, Q, R
from deckg.protocol.certificates import Identity
from deckg.protocol.link import Address

_CHUNK = 64 << 10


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


class Listener(Acceptor):
    """`admit` turns a certificate that TLS has checked into an identity, or raises ProtocolError."""

    def __init__(
        self, context: ssl.SSLContext, admit: Callable[[bytes], Awaitable[Identity]], connections: int
    ) -> None:
        super().__init__(context, connections)
        self.answered: Counter[tuple[str, int]] = Counter()  # by call and HTTP status
        self._admit, self._rates = admit, RateLimit()
        self._uploads = Uploads(turns=max(2, connections // 24))

    @asynccontextmanager
    async def listening(
        self, host: str, port: int, routes: Iterable[AnyRoute], pages: Iterable[web.RouteDef] = ()
    ) -> AsyncIterator[Address]:
        app = web.Application()
        app.add_routes([*pages, *(web.post(r.call.path, partial(self._serve, r)) for r in routes)])
        app.on_response_prepare.append(_hang_up_after)
        async with self.accepting(app, host, port) as address:
            yield address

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
        if isinstance(reply, bytes) and len(reply) <= _CHUNK:
            return web.Response(body=reply, status=status)
        with reply.open("rb") if isinstance(reply, Path) else io.BytesIO(reply) as body:
            response = web.StreamResponse(status=status)
            response.content_length = body.seek(0, os.SEEK_END)
            body.seek(0)
            await response.prepare(request)
            while chunk := body.read(_CHUNK):  # or each slow reader would hold a copy of the pack
                await response.write(chunk)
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
        async with self._uploads.holding(who, request.content_length):
            async with asyncio.timeout(call.seconds):
                message = from_body(await request.content.read(), call.request)
            reply = await answer(message)  # type: ignore[call-arg]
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


async def _hang_up_after(request: web.Request, response: web.StreamResponse) -> None:
    response.force_close()
