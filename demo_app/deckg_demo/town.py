"""A real server and real devices on loopback, taken step by step from strangers to a circle."""

import asyncio
import resource
import threading
import time
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from deckg import Device, Options, Schedule
from deckg.errors import NetworkError
from deckg.pack.street_map import StreetMap
from deckg.protocol.circle import HIGHEST_MINIMUM
from deckg.protocol.disclosures import MIN_CIRCLE
from deckg_demo.chapters import Chapter, chapters
from deckg_demo.residents import Resident, invent_residents
from deckg_demo.survey import Surveyor
from deckg_server.build import build_city
from deckg_server.catalogue import Places
from deckg_server.city import Build, City
from deckg_server.service import Server, serve

T = TypeVar("T")

LOOPBACK = "127.0.0.1"
PATIENCE = 300  # seconds for one step
POLL = 0.2
OPEN_FILES = 4096  # both ends of every connection are in this process

# Seconds in place of minutes. The server waits so long that the circle forms on the LAN, without it.
_USUAL = Schedule()
SCHEDULE = replace(
    _USUAL,
    lan=replace(_USUAL.lan, soonest=1, latest=3, gather=1, quiet=3),
    server=replace(_USUAL.server, soonest=3600, quiet=_USUAL.server.gather),
)
MEMBER = Options(LOOPBACK, peer_interval=120, exchange_interval=5, refine_interval=2, schedule=SCHEDULE)
OUTSIDER = replace(MEMBER, peer_interval=4)  # at which it also asks for tallies


class Town(AsyncExitStack):
    """Everything that it starts ends with its block, and its folder is deleted."""

    def __init__(self, places: Places, size: int, seed: int = 0) -> None:
        super().__init__()
        self._folder = Path(self.enter_context(TemporaryDirectory(prefix="deckg-demo-")))
        self.city = City(self._folder / "city")
        self.invited = invent_residents(
            places, size, seed, lambda name: self.enter_context(Device(self._folder / name))
        )
        self.residents: list[Resident] = []  # those who have moved in
        self.size = size
        self.circle = min(MIN_CIRCLE, size - 1)  # the rest get its tally from their neighbours
        self.surveyor = Surveyor(self.residents)
        self.server: Server | None = None
        self._serving, self._switch, self._port = ExitStack(), asyncio.Lock(), 0
        self.push_async_callback(self.switch_server, False)
        self._script: dict[str, Callable[[Chapter], Awaitable[None]]] = {
            "join": self._join,
            "meet": self._meet,
            "pair": self._pair,
            "circle": self._form_circle,
            "spread": self._spread,
        }
        self._couple = self.invited[1:3]  # not the first, whom the page opens on
        self.steps = chapters(size, self.circle, [resident.name for resident in self._couple])

    async def open(self, build: Build) -> None:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if soft < OPEN_FILES:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(OPEN_FILES, hard), hard))
        self.city.save(build)
        self._catalogue = build.pack.catalogue
        await self.switch_server(True)

    async def switch_server(self, on: bool) -> None:
        async with self._switch:
            if on and self.server is None:
                serving = serve(self.city, host=LOOPBACK, port=self._port, mdns=False, schedule=SCHEDULE)
                self.server = await _to_the_end(lambda: self._serving.enter_context(serving))
                self._port = self.server.address.port
            elif not on:
                self.server = None
                await _to_the_end(self._serving.close)

    async def play(self, name: str) -> None:
        """Steps are played once each, in their order."""
        step = self.steps[name]
        step.started = True
        await self._script[name](step)
        await to_thread(self.surveyor.survey, 0)
        step.ended = True

    async def _join(self, step: Chapter) -> None:
        for resident in self.invited:
            while not await self._move_in(resident):
                step.needs_server = True
                await asyncio.sleep(POLL)
            step.needs_server = False
            self.residents.append(resident)
            step.done += 1
        self.surveyor.start_scoring()

    async def _move_in(self, resident: Resident) -> bool:
        """False while the server is off: joining is the one step that needs it."""
        async with self._switch:
            if self.server is None:
                return False
            link = self.server.invite()
            resident.device.set_minimum_circle(HIGHEST_MINIMUM)  # which holds the circle back until its step
            await _to_the_end(lambda: resident.move_in(link, self._catalogue))
            return True

    async def _meet(self, step: Chapter) -> None:
        online = [await self.enter_async_context(AsyncExitStack()) for _ in self.residents]
        self.push_async_callback(lambda: asyncio.gather(*(stack.aclose() for stack in online)))  # all at once
        for resident, stack in zip(self.residents, online, strict=True):
            if is_member := step.done < self.circle:
                resident.device.approve_network(LOOPBACK)
            await stack.enter_async_context(resident.device.online(MEMBER if is_member else OUTSIDER))
            await self._until(step, [resident], lambda device: len(device.peers()) >= step.done)

    async def _pair(self, step: Chapter) -> None:
        first, second = self._couple
        await to_thread(pair, first.device, second.device)
        await self._until(step, [first, second], lambda device: any(p.exchanged for p in device.peers()))

    async def _form_circle(self, step: Chapter) -> None:
        for resident in self.residents:
            await to_thread(resident.device.set_minimum_circle, self.circle)
        await self._until(step, self.residents[: self.circle], lambda device: device.circles().rounds > 0)

    async def _spread(self, step: Chapter) -> None:
        def has_learned(device: Device) -> bool:
            status = device.status()
            return status.tallies > 0 and status.refined

        await self._until(step, self.residents, has_learned)

    async def _until(self, step: Chapter, residents: list[Resident], ready: Callable[[Device], bool]) -> None:
        """Count each of `residents` as done once its device is ready."""
        deadline = time.monotonic() + PATIENCE
        while True:
            waiting = [resident for resident in residents if not await to_thread(ready, resident.device)]
            step.done += len(residents) - len(waiting)
            if not (residents := waiting):
                return
            if time.monotonic() > deadline:
                raise NetworkError(
                    f"the step {step.title!r} has not ended after {PATIENCE} seconds; "
                    "a firewall may be blocking mDNS on loopback, or the machine may need fewer --devices"
                )
            await asyncio.sleep(POLL * len(residents) ** 0.5)


def pair(first: Device, second: Device) -> None:
    """What two owners do by reading out a code."""
    offer = first.offer_pairing()
    second.pair(offer.name, offer.code)


async def build_in_background(
    name: str, places: Places, seed: int = 0, streets: Callable[[], StreetMap | None] = lambda: None
) -> Build:
    """On a thread that nothing waits for at exit, since a large city takes minutes."""
    outcome: Future[Build] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(build_city(name, places, street_map=streets(), seed=seed))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(outcome)


async def _to_the_end(work: Callable[[], T]) -> T:
    """Like `to_thread`, but an interrupt waits for `work`, so that nothing is closed under it."""
    running = asyncio.ensure_future(to_thread(work))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])
