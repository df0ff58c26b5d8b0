"""A request's arguments and its body, read within limits of size and time."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path, PurePosixPath
from typing import TypeVar

import msgspec
from aiohttp import web

from deckg.api.problems import ProblemError, ProblemType
from deckg.errors import InputError
from deckg.files import disk_full, writing
from deckg.reading.files import TemporaryCopy

T = TypeVar("T")
S = TypeVar("S", bound=msgspec.Struct)

SILENCE_SECONDS = 30
SPARE_BYTES = 64 << 20  # of the disk, which no upload may take from the store
MAX_FILE_NAME = 200  # bytes


async def read_json(request: web.Request, kind: type[T], limit: int, *, strict: bool = True) -> T:
    """No body is an empty object. The content type is not looked at, so `curl -d` will do."""
    body = b"".join([chunk async for chunk in _chunks(request, limit)])
    with _decoding():
        return msgspec.json.decode(body or b"{}", type=kind, strict=strict)


def read_query(request: web.Request, kind: type[S]) -> S:
    """But for `name`, which is the upload's."""
    lists = {field.name for field in msgspec.structs.fields(kind) if field.default == ()}
    query = request.query
    given = {key: query.getall(key) if key in lists else query[key] for key in query if key != "name"}
    with _decoding():
        return msgspec.convert(given, kind, strict=False)


@asynccontextmanager
async def uploaded(request: web.Request, folder: Path, limit: int) -> AsyncIterator[TemporaryCopy]:
    """The body, for as long as the block lasts. It lies on the disk of `folder`, since /tmp may be memory."""
    name = PurePosixPath(request.query.get("name", "upload")).name
    if name in ("", "..") or not name.isprintable() or len(name.encode()) > MAX_FILE_NAME:
        raise InputError(f"name must be a file's name, of at most {MAX_FILE_NAME} bytes")
    with writing(folder), tempfile.TemporaryFile(dir=folder) as file:
        room = shutil.disk_usage(folder).free - SPARE_BYTES
        async for chunk in _chunks(request, limit):
            if max(file.tell() + len(chunk), request.content_length or 0) > room:
                raise disk_full(folder)
            await asyncio.to_thread(file.write, chunk)
        file.flush()
        yield TemporaryCopy(name, file.fileno())


async def _chunks(request: web.Request, limit: int) -> AsyncIterator[bytes]:
    size = 0
    while max(size, request.content_length or 0) <= limit:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                chunk = await request.content.readany()
        except (TimeoutError, ConnectionError, web.RequestPayloadError) as error:
            raise ProblemError(ProblemType.TIMEOUT, "the request was cut short") from error
        if not chunk:
            return
        size += len(chunk)
        yield chunk
    raise ProblemError(ProblemType.TOO_LARGE, f"this request may have at most {limit:,} bytes")


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"the request cannot be used: {error}") from error
    except RecursionError as error:
        raise InputError("the request is nested too deeply") from error
