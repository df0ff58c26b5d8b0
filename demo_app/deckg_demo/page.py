"""Serve the page and its API on loopback. The SDK is all that it needs."""

import os
from asyncio import to_thread
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Meta, Struct

from deckg import DecKGError, Device
from deckg.errors import InputError, NetworkError
from deckg_demo.guard import add_headers, guard
from deckg_demo.stage import Stage
from deckg_demo.views import read_atlas, view_device

HOST = "127.0.0.1"
STATIC = Path(__file__).with_name("static")
MAX_REQUEST_BYTES = 4096
FOUND = 6

Hour = Annotated[int, Meta(ge=0, le=23)]
S = TypeVar("S", bound=Struct)


class Asking(Struct):
    hour: Hour | None = None  # of today; None is now
    near: tuple[float, float] | None = None
    new_only: bool = False


class Searching(Struct):
    text: Annotated[str, Meta(max_length=200)]


class CheckingIn(Struct):
    place: str
    hour: Hour | None = None


class Undoing(Struct):
    id: Annotated[int, Meta(ge=0, le=2**62)]


class Switching(Struct):
    on: bool


class Api:
    """Questions are POSTed too, which keeps places and positions out of URLs."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/atlas", self._atlas),
            web.get("/api/town", self._town),
            web.post("/api/server", self._switch),
            web.post("/api/devices/{name}/view", self._view),
            web.post("/api/devices/{name}/search", self._search),
            web.post("/api/devices/{name}/check-in", self._check_in),
            web.post("/api/devices/{name}/undo", self._undo),
        ]

    async def _atlas(self, request: web.Request) -> web.Response:
        return _json(await to_thread(read_atlas, self._stage.pack_path()))

    async def _town(self, request: web.Request) -> web.Response:
        return _json(await self._stage.town())

    async def _switch(self, request: web.Request) -> web.Response:
        await self._stage.switch_server((await _body(request, Switching)).on)
        return _json(None)

    async def _view(self, request: web.Request) -> web.Response:
        asked, device = await _body(request, Asking), self._device(request)
        return _json(
            await to_thread(view_device, device, self._time(request, asked.hour), asked.near, asked.new_only)
        )

    async def _search(self, request: web.Request) -> web.Response:
        asked = await _body(request, Searching)
        return _json(await to_thread(self._device(request).search, asked.text, FOUND))

    async def _check_in(self, request: web.Request) -> web.Response:
        asked, device = await _body(request, CheckingIn), self._device(request)
        at = self._stage.visit_time(self._time(request, asked.hour))
        done = await to_thread(device.check_in, asked.place, at=at)
        await to_thread(device.refine)
        return _json(done)

    async def _undo(self, request: web.Request) -> web.Response:
        asked, device = await _body(request, Undoing), self._device(request)
        undone = await to_thread(device.undo, asked.id)
        await to_thread(device.refine)
        return _json(undone)

    def _device(self, request: web.Request) -> Device:
        return self._stage.device(request.match_info["name"])

    def _time(self, request: web.Request, hour: int | None) -> datetime:
        now = self._device(request).now()
        return now if hour is None else now.replace(hour=hour, minute=0, second=0, microsecond=0)


@asynccontextmanager
async def serve_page(stage: Stage, port: int = 0, key: str | None = None) -> AsyncIterator[str]:
    """Gives the link to open. The key goes in its fragment, which a browser sends nowhere."""
    app = web.Application(middlewares=[guard(key), _one_line_errors], client_max_size=MAX_REQUEST_BYTES)
    app.on_response_prepare.append(add_headers)
    app.add_routes([web.get("/", _index), web.static("/static", STATIC), *Api(stage).routes()])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, HOST, port).start()
        except OSError as error:
            cause = os.strerror(error.errno or 0).lower()
            raise NetworkError(f"cannot listen on port {port}: {cause}; choose another --port") from error
        yield f"http://{HOST}:{runner.addresses[0][1]}/" + (f"#{key}" if key else "")
    finally:
        await runner.cleanup()


async def _index(request: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


@web.middleware
async def _one_line_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except DecKGError as error:
        return _json({"error": str(error)}, 400 if isinstance(error, InputError) else 503)


async def _body(request: web.Request, kind: type[S]) -> S:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"the request is malformed: {error}") from error


def _json(data: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(data), status=status, content_type="application/json")
