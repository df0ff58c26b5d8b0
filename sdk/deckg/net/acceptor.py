"""Accept a limited number of connections for an aiohttp application."""

import asyncio
import logging
import os
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress

from aiohttp import web

from deckg.errors import NetworkError
from deckg.net.accepted import AcceptedTls
from deckg.net.background import running
from deckg.net.limits import Room
from deckg.protocol.link import Address

HANDSHAKE_SECONDS = 10

_SILENT = logging.Logger("deckg.http", logging.CRITICAL + 1)  # aiohttp's own messages name addresses


class Acceptor:
    """With no `context`, it speaks plain HTTP."""

    def __init__(self, context: ssl.SSLContext | None, connections: int) -> None:
        self.context = context  # may be replaced while listening
        self._room, self._listening = Room(connections), AsyncExitStack()

    @asynccontextmanager
    async def accepting(
        self, app: web.Application, host: str, port: int, header_bytes: int = 2048
    ) -> AsyncIterator[Address]:
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=_SILENT,
            auto_decompress=False,
            # What a connection can make us hold before it has shown who it is.
            max_line_size=2048,
            max_field_size=header_bytes,
            max_headers=32,
            read_bufsize=16 << 10,
            shutdown_timeout=0.5,
        )
        await runner.setup()
        assert runner.server is not None
        self._http = runner.server
        try:
            yield await self.bind(host, port)
        finally:
            await self._listening.aclose()
            await runner.cleanup()
            self._room.clear()
            await asyncio.sleep(0.01)  # for their transports to notice

    async def bind(self, host: str, port: int) -> Address:
        """While listening: accept at this address, in place of the last."""
        try:
            server = socket.create_server((host, port), backlog=1024)
        except OSError as error:
            raise NetworkError(f"cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}") from error
        server.setblocking(False)
        last, self._listening = self._listening, AsyncExitStack()
        self._listening.enter_context(server)
        await self._listening.enter_async_context(running([self._accept(server)]))
        await last.aclose()
        return Address(host, server.getsockname()[1])

    async def _accept(self, server: socket.socket) -> None:
        """asyncio's own server accepts without limit."""
        loop = asyncio.get_running_loop()

        def protocol() -> asyncio.BaseProtocol:
            http = self._http()
            return AcceptedTls(self.context, http, HANDSHAKE_SECONDS) if self.context else http

        async def shake_hands(connection: socket.socket) -> None:
            with suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await loop.connect_accepted_socket(protocol, connection)

        async with asyncio.TaskGroup() as handshakes:
            while True:
                try:
                    connection, (host, _) = await loop.sock_accept(server)
                except OSError:  # out of descriptors, or the caller has gone
                    await asyncio.sleep(0.05)
                    continue
                with ExitStack() as unwanted:
                    unwanted.enter_context(connection)
                    if await self._room.takes(connection, host):
                        unwanted.pop_all()
                        handshakes.create_task(shake_hands(connection))
