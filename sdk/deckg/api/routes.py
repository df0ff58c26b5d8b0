"""The aiohttp application: the owner's app, and a route for each operation."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from functools import partial
from typing import Any, TypeVar

import msgspec
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from deckg.api import bodies, openapi, pages
from deckg.api.guard import HEADERS, Guard
from deckg.api.openapi import ConnectArguments, Connected
from deckg.api.operations import MAX_JSON_BYTES, OPERATIONS, RECEIPTED, Download, Effect, Operation
from deckg.api.problems import STATUSES, Problem, ProblemError, ProblemType, problem_of
from deckg.api.writer import Writer
from deckg.device import Device
from deckg.errors import DecKGError
from deckg.home import HomeFolder
from deckg.net.background import log

T = TypeVar("T")


def application(device: Device, *, names: Collection[str] = (), tokens: bool = True) -> web.Application:
    """The app and the API of `device`. It uses relative URLs only, so it can be mounted under any prefix.

    It answers to addresses, to localhost and to `names`. Without `tokens`, all who reach it are the owner.
    """
    routes = _Routes(device, names, tokens)
    app = web.Application(middlewares=[routes.guarded])
    app.cleanup_ctx.append(routes.opened)
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/api/v1/openapi.json", _describe)
    app.router.add_post("/api/v1/connect", routes.connect)
    for operation in OPERATIONS:
        app.router.add_post(operation.path, partial(routes.call, operation))
    app.add_routes(pages.routes())
    return app


class _Routes:
    def __init__(self, device: Device, names: Collection[str], tokens: bool) -> None:
        self._device, self._names, self._tokens = device, names, tokens
        # Each kind of call has threads of its own, so none holds up another. They are few, since each thread
        # keeps the memory of its largest job.
        self._reads, self._writes, self._waits = (ThreadPoolExecutor(n, "deckg-api") for n in (2, 1, 3))
        self._uploading = asyncio.Lock()
        self._importing = asyncio.Lock()  # trackers wait for it, since a new stay makes an import start again

    async def opened(self, app: web.Application) -> AsyncIterator[None]:
        home = self._device.home
        shutil.rmtree(home / "uploads", ignore_errors=True)  # earlier releases left files there if killed
        # The guard reads on the event loop, so it needs a store that no thread ever holds.
        with closing(HomeFolder(home)) as folder, Writer(self._device) as self._writer:
            self._guard = Guard(folder.store if self._tokens else None, self._names)
            yield
            for threads in (self._reads, self._writes, self._waits):
                threads.shutdown(wait=False, cancel_futures=True)

    @web.middleware
    async def guarded(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._guard.screen(request)
            return await handler(request)
        except DecKGError as error:
            return _refusal(problem_of(error))
        except web.HTTPNotFound:
            return _refusal(Problem(ProblemType.NOT_FOUND, "there is no such page or operation"))
        except web.HTTPMethodNotAllowed as error:
            allowed = error.headers[hdrs.ALLOW]
            return _refusal(Problem(ProblemType.METHOD, f"this takes only {allowed}"), Allow=allowed)
        except Exception:
            log.exception("answering %s failed", request.path)
            return _refusal(Problem(ProblemType.INTERNAL, "the device has an internal error; see its log"))

    async def connect(self, request: web.Request) -> web.Response:
        self._guard.count_stranger(request)
        asked = await bodies.read_json(request, ConnectArguments, MAX_JSON_BYTES)
        redeemed = await _run(self._writes, self._writer.redeem, asked.code)
        if redeemed is None:
            raise ProblemError(
                ProblemType.NOT_CONNECTED, "this link is used or has expired; `deckg connect` gives another"
            )
        return _reply(Connected(*redeemed))

    async def call(self, operation: Operation, request: web.Request) -> web.Response:
        effect = operation.effect
        self._guard.admit(request, trackers=effect is Effect.TRACKS)
        if operation.upload_limit:
            return _reply(await self._call_with_file(operation, request))
        arguments = await bodies.read_json(
            request, operation.arguments, operation.limit, strict=operation.is_strict
        )
        if effect in (Effect.READS, Effect.WAITS):
            threads = self._reads if effect is Effect.READS else self._waits
            return _reply(await _run(threads, operation.bound(arguments), self._device))
        if effect in RECEIPTED:
            key = request.headers.get("Idempotency-Key") or None
            return _reply(msgspec.Raw(await _run(self._writes, self._writer.once, operation, arguments, key)))
        async with self._importing if effect is Effect.TRACKS else nullcontext():
            return _reply(await _run(self._writes, operation.bound(arguments), self._writer))

    async def _call_with_file(self, operation: Operation, request: web.Request) -> object:
        arguments = bodies.read_query(request, operation.arguments)
        upload = bodies.uploaded(request, self._device.home, operation.limit)
        async with self._uploading, upload as file, self._importing:
            return await _run(self._waits, operation.bound(arguments), self._device, file)


async def _run(threads: ThreadPoolExecutor, work: Callable[..., T], *arguments: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(threads, work, *arguments)


def _reply(reply: Any, status: int = 200, **headers: str) -> web.Response:
    if not isinstance(reply, Download):
        reply = Download("application/json", msgspec.json.encode(reply))
    headers["Cache-Control"] = "no-store"
    return web.Response(body=reply.data, content_type=reply.content_type, status=status, headers=headers)


def _refusal(problem: Problem, **headers: str) -> web.Response:
    if problem.type is ProblemType.NOT_CONNECTED:
        headers["WWW-Authenticate"] = "Bearer"
    if problem.type is ProblemType.TOO_MANY:
        headers["Retry-After"] = "1"
    return _reply(problem, STATUSES[problem.type], **headers)


async def _describe(request: web.Request) -> web.Response:
    return _reply(msgspec.Raw(openapi.document()))


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
