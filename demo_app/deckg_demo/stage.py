"""What a page is about: the owner's own device here, and a town in `town_stage`."""

from datetime import datetime
from pathlib import Path
from typing import Protocol

from deckg import Device
from deckg.errors import InputError

OWNER = "me"


class Stage(Protocol):
    def pack_path(self) -> Path: ...

    def device(self, name: str) -> Device: ...

    def visit_time(self, shown: datetime) -> datetime:
        """When a check-in happens, if it is made while the page shows the time `shown`."""

    async def town(self) -> object:
        """How the town stands, or None if there is none."""

    async def switch_server(self, on: bool) -> None: ...


class OwnStage:
    def __init__(self, device: Device, home: Path) -> None:
        self._device, self._home = device, home

    def pack_path(self) -> Path:
        return self._home / "city.pack"

    def device(self, name: str) -> Device:
        if name != OWNER:
            raise InputError(f"this page has one device, and it is not {name!r}")
        return self._device

    def visit_time(self, shown: datetime) -> datetime:
        """A real history gets no made-up times."""
        return self._device.now()

    async def town(self) -> None:
        return None

    async def switch_server(self, on: bool) -> None:
        raise InputError("this page runs no server")
