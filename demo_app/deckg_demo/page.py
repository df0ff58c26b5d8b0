"""The town's page, on loopback: its story, beside the owner's own app and API for each resident."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from deckg.api import application, pages
from deckg.api.bodies import read_json
from deckg.api.guard import HEADERS, Guard
from deckg.api.problems import STATUSES, problem_of
from deckg.errors import DecKGError, NotReadyError
from deckg.net.acceptor import Acceptor
from deckg_demo.chapters import Chapter
from deckg_demo.survey import Survey
from deckg_demo.town import LOOPBACK, Town

STATIC = Path(__file__).with_name("static")
CONNECTIONS = 64
HEADER_BYTES = 8 << 10
MAX_REQUEST_BYTES = 256

# These are a device's own headers, except that this page may put a resident's app in a frame.
_POLICY = HEADERS["Content-Security-Policy"].replace("frame-ancestors 'none'", "frame-ancestors 'self'")
_HEADERS = HEADERS | {"Content-Security-Policy": f"{_POLICY}; frame-src 'self'"}


@dataclass(frozen=True)
class TownView:
    generated_places: bool  # the residents always are
    size: int
    built: bool
    server: bool
    steps: list[Chapter]
    survey: Survey


class Switching(msgspec.Struct):
    on: bool


class Story:
    """Each step after the first waits for the viewer, so that nobody misses one."""

    def __init__(self, town: Town, generated_places: bool) -> None:
        self.town, self._generated_places = town, generated_places
        self._asked = asyncio.Event()

    async def play(self) -> None:
        for number, name in enumerate(self.town.steps):
            self._asked.clear()
            if number:
                await self._asked.wait()
            await self.town.play(name)

    async def view(self, request: web.Request) -> web.Response:
        town = self.town
        survey = await asyncio.to_thread(town.surveyor.survey)
        steps = list(town.steps.values())
        return _json(
            TownView(self._generated_places, town.size, self._is_built, bool(town.server), steps, survey)
        )

    async def go_on(self, request: web.Request) -> web.Response:
        self._asked.set()
        return _json(None)

    async def switch_server(self, request: web.Request) -> web.Response:
        asked = await read_json(request, Switching, MAX_REQUEST_BYTES)
        if not self._is_built:
            raise NotReadyError("the town is still being built")
        await self.town.switch_server(asked.on)
        return _json(None)

    @property
    def _is_built(self) -> bool:
        return self.town.steps["join"].started


@asynccontextmanager
async def serve_page(story: Story, port: int = 0) -> AsyncIterator[str]:
    """Gives the link to open. Everything on it is generated, so it asks for no token."""
    app = web.Application(middlewares=[_own_origin_only])
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/", partial(_send, STATIC / "index.html"))
    app.router.add_static("/static", STATIC)
    # The page uses the styles and libraries of the owner's app.
    app.add_routes(web.get(f"/app{route.path}", route.handler) for route in pages.routes())
    app.router.add_post("/api/town", story.view)
    app.router.add_post("/api/next", story.go_on)
    app.router.add_post("/api/server", story.switch_server)
    for resident in story.town.invited:
        own = application(resident.device, tokens=False)
        own.on_response_prepare.append(_add_headers)
        app.add_subapp(f"/residents/{resident.name}/", own)
    async with Acceptor(None, CONNECTIONS).accepting(app, LOOPBACK, port, HEADER_BYTES) as address:
        yield f"http://{address}/"


@web.middleware
async def _own_origin_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        Guard(None, ()).screen(request)
        return await handler(request)
    except DecKGError as error:
        problem = problem_of(error)
        return _json(problem, STATUSES[problem.type])


async def _send(file: Path, request: web.Request) -> web.FileResponse:
    return web.FileResponse(file)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _json(data: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(data), status=status, content_type="application/json")
