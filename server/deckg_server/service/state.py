"""A running server: what its routes and background tasks work with."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack

from deckg.errors import ProtocolError
from deckg.net import tls
from deckg.net.listener import Listener
from deckg.protocol import certificates
from deckg.protocol.certificates import SERVER_NAME, Identity
from deckg.protocol.schedule import Schedule
from deckg_server.service.epochs import Epochs
from deckg_server.service.registry import Registry
from deckg_server.service.served_build import ServedBuild

CONNECTIONS = 768  # at once; below the usual limit of 1,024 open files


class ServerState:
    def __init__(self, registry: Registry, schedule: Schedule) -> None:
        self.registry, self.schedule = registry, schedule
        self.epochs = Epochs(registry, schedule)
        self.has_question_for: Callable[[bytes], bool] = lambda key: False  # the collector replaces it
        self.cleanup = ExitStack()  # closed after the listener and the tasks have stopped
        self.pack_stamp = self.stamp()
        self.build = ServedBuild(registry)  # replaced when the city is rebuilt
        self.authority = certificates.authority(registry.key)
        context = tls.for_listening(
            self.authority, certificates.throwaway(registry.key, SERVER_NAME), strangers=True
        )
        self.listener = Listener(context, self._admit, CONNECTIONS)

    def identify(self, certificate: bytes) -> Identity:
        """The device behind a certificate from anywhere. Raises ProtocolError if it is foreign or revoked."""
        device = certificates.identify(certificate, self.registry.city_key)
        if self.registry.is_revoked(device.name):
            raise ProtocolError(f"the operator has revoked {device.name}")
        return device

    def stamp(self) -> tuple[int, int] | None:
        """Changes when the pack file does."""
        try:
            stat = self.registry.city.pack_path.stat()
        except FileNotFoundError:
            return None
        return stat.st_ino, stat.st_mtime_ns

    async def _admit(self, certificate: bytes) -> Identity:
        return await asyncio.to_thread(self.identify, certificate)
