"""Listening for the owner's phone and programs."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from deckg.api.routes import application
from deckg.device import Device
from deckg.errors import NetworkError


@asynccontextmanager
async def serving(device: Device, port: int) -> AsyncIterator[str]:
    """Gives the app's URL."""
    runner = web.AppRunner(application(device), access_log=None, auto_decompress=False, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            raise NetworkError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from error
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()
