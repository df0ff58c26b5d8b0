"""A town behind the page. Its story waits for a viewer, so that nobody misses it."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from deckg import Device
from deckg.errors import InputError, NotReadyError
from deckg_demo.survey import Survey
from deckg_demo.town import Chapter, Town

PAUSE = 2  # seconds between steps, to take each in


@dataclass(frozen=True)
class TownView:
    generated_places: bool  # the residents always are
    size: int
    circle: int
    server: bool
    steps: list[Chapter]
    survey: Survey


class TownStage:
    def __init__(self, town: Town, generated_places: bool) -> None:
        self._town, self._generated_places = town, generated_places
        self._watched = asyncio.Event()

    async def play(self, pause: float = PAUSE) -> None:
        for name in self._town.steps:
            await self._town.play(name)
            await self._watched.wait()
            await asyncio.sleep(pause)

    def pack_path(self) -> Path:
        self._require_open()
        return self._town.city.pack_path

    def device(self, name: str) -> Device:
        for resident in self._town.residents:
            if resident.name == name:
                return resident.device
        raise InputError(f"nobody called {name!r} lives here")

    def visit_time(self, shown: datetime) -> datetime:
        return shown

    async def town(self) -> TownView:
        self._watched.set()
        town = self._town
        survey = await asyncio.to_thread(town.surveyor.survey)
        steps = list(town.steps.values())
        return TownView(
            self._generated_places, town.size, town.circle, town.server is not None, steps, survey
        )

    async def switch_server(self, on: bool) -> None:
        self._require_open()
        await self._town.switch_server(on)

    def _require_open(self) -> None:
        if not self._town.city.pack_path.exists():
            raise NotReadyError("the town is still being built")
