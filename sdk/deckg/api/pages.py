"""The files of the owner's app. They are the same on every device, so they need no token."""

import asyncio
import zlib
from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from aiohttp import hdrs, web

# The machine's own table may say anything, and a browser runs no script of the wrong type.
_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".json": "application/json",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webmanifest": "application/manifest+json",
}


def routes() -> Iterator[web.RouteDef]:
    for path, file in _walk(files("deckg") / "app", ""):
        yield web.get(path, partial(_send, file))
        if path == "/index.html":
            yield web.get("/", partial(_send, file))


def _walk(entry: Traversable, path: str) -> Iterator[tuple[str, Traversable]]:
    if entry.is_file():
        yield path, entry
    elif entry.is_dir():
        for child in entry.iterdir():
            yield from _walk(child, f"{path}/{child.name}")


async def _send(file: Traversable, request: web.Request) -> web.Response:
    body = await asyncio.to_thread(file.read_bytes)
    headers = {hdrs.CACHE_CONTROL: "no-cache", hdrs.ETAG: f'"{len(body):x}-{zlib.crc32(body):x}"'}
    if request.headers.get(hdrs.IF_NONE_MATCH) == headers[hdrs.ETAG]:
        return web.Response(status=304, headers=headers)
    content_type = _TYPES.get(PurePath(file.name).suffix, "text/plain")
    return web.Response(body=body, content_type=content_type, headers=headers)
