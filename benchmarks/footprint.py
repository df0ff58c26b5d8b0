"""The peak memory of a device that serves the app while it refines, exchanges and collects for a circle.

    python -m benchmarks.footprint CITY --members 256 --tallies 128    # CITY is a built city's folder

Linux only. The phone, the server, two peers and the circle's other members are in this process, on loopback.
"""

import asyncio
import itertools
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks import api, processes
from benchmarks.members import StandIn
from deckg import Device, Options, wire
from deckg.api.site import Served
from deckg.circles.member import stored_participation
from deckg.errors import NetworkError
from deckg.fleet import membership, presence
from deckg.fleet.updates import Tallies
from deckg.home import HomeFolder
from deckg.net import tls
from deckg.net.dialler import Dialler, pinned_name
from deckg.pack.street_map import StreetMap
from deckg.protocol import circle
from deckg.protocol.circle import CIRCLE, Turn
from deckg.protocol.noise import polya_noise
from deckg.protocol.private_sum import Step
from deckg.protocol.tally import Tally
from deckg_server.city import City
from deckg_server.mapping.generated import generate_map
from deckg_server.service import serve
from deckg_server.simulation.town import generate_town
from harness.networking import live, until

PATIENCE = 900  # seconds
ROUNDS = 2  # of the app's calls, at the end of each stage
TOWN = 2_000  # places


def weigh(
    city: Path,
    home: Path | None = None,
    *,
    members: int = 32,
    tallies: int = 0,
    embedded: bool = False,
    tell: Callable[[str, int], None] = lambda stage, pid: None,
) -> str:
    """`home` has the city's pack and a history, and has not joined. Both folders are copied.

    The device fetches `tallies` generated ones from a peer, and collects for a circle of `members`.
    """
    with tempfile.TemporaryDirectory() as scratch:
        if home:
            shutil.copytree(home, Path(scratch, "watched"))
        copy = City(shutil.copytree(city, Path(scratch, "city")))
        give_streets(copy)
        return asyncio.run(_weigh(copy, Path(scratch), members, tallies, embedded, tell))


def give_streets(city: City) -> None:
    """A city that was built without a map gets a generated town's, so that it has tiles to serve."""
    if not (build := city.load()).pack.street_map:
        streets, version = generate_map(generate_town(TOWN)), build.pack.version + 1
        city.save(replace(build, pack=replace(build.pack, street_map=streets, version=version)))


async def _weigh(
    city: City, scratch: Path, members: int, tallies: int, embedded: bool, tell: Callable[[str, int], None]
) -> str:
    async with AsyncExitStack() as stack:
        server = stack.enter_context(serve(city, port=0, mdns=False))
        watched, partner, third = (stack.enter_context(Device(scratch / n)) for n in ("watched", "b", "c"))
        for device in (watched, partner, third):
            device.join(server.invite())
        _visit(partner, 100)
        if not watched.status().check_ins:
            _visit(watched, 500)
        watched.set_minimum_circle(3)
        before, home = watched.circles().tallies, HomeFolder(watched.home)
        quiet = Options("127.0.0.1", mdns=False, refine_interval=1e6, server_interval=1e6, peer_interval=1e6)
        peers = [str(await stack.enter_async_context(device.online(quiet))) for device in (partner, third)]
        command = [sys.executable, "-m", "benchmarks.footprint_device", watched.home, " ".join(peers)]
        process = stack.enter_context(subprocess.Popen(command + ["--embedded"] * embedded))  # noqa: ASYNC220
        stack.callback(process.kill)
        await until(lambda: process.poll() is not None or home.store.get("served", Served), PATIENCE)
        phone = await stack.enter_async_context(api.connected(watched.home, home.pack().catalogue))
        used = asyncio.Event()
        using = asyncio.create_task(_use_the_app(phone, home.pack().street_map, used))
        stack.callback(using.cancel)

        async def stage(title: str, done: Callable[[], object]) -> None:
            await until(lambda: using.done() or (done() and watched.status().refined), PATIENCE)
            for _ in range(ROUNDS):
                used.clear()
                await until(lambda: using.done() or used.is_set(), PATIENCE)
            if using.done():
                raise RuntimeError("the device does not answer") from using.exception()
            tell(title, process.pid)

        await stage("synced", lambda: membership.synced(home).count and len(live(watched)) >= 2)
        offer = partner.offer_pairing()
        watched.pair(offer.name, offer.code)
        await stage("exchanged", lambda: all(any(p.exchanged for p in d.peers()) for d in (watched, partner)))
        for _ in range(tallies):
            Tallies(HomeFolder(partner.home)).take(_generated_tally(city, partner))
        await stage("fetched tallies", lambda: watched.circles().tallies >= max(tallies, before))
        watched.approve_network("127.0.0.1")
        await until(lambda: stored_participation(home.store, "lan"), PATIENCE)
        await _play_the_others(city, watched, members - 1)
        await stage("collected", lambda: "resting" in watched.circles().state)
        peak, files = processes.peak_mib(process.pid), processes.file_mib(process.pid)
        return f"{peak:.0f} MiB; at the end, {files:.0f} are mapped from files"


async def _use_the_app(phone: api.Phone, streets: StreetMap, used: asyncio.Event) -> None:
    """Once a second the app is opened, with all that its tabs load at once, and shows picks on the map."""
    tiles = itertools.cycle(
        (key >> 48, key >> 24 & 0xFFFFFF, key & 0xFFFFFF) for key in streets.keys.tolist()
    )
    await phone.check_in_then_top()
    while True:
        await asyncio.gather(
            phone.session.get("."),
            *map(phone.call, ("status", "map", "categories", "opinions", "doubts", "peers", "privacy")),
            phone.call("history", n=100),
            *(phone.call("map_tile", zoom=zoom, x=x, y=y) for zoom, x, y in itertools.islice(tiles, 9)),
        )
        picks = await phone.call("recommend")
        await phone.top(new_only=True)
        await phone.call("search", text=picks[0]["place"]["name"] or picks[0]["place"]["id"])
        for _ in range(5):
            await phone.request_in_words()
        used.set()
        await asyncio.sleep(1)


def _visit(device: Device, check_ins: int) -> None:
    ids, rng = HomeFolder(device.home).pack().catalogue.ids, np.random.default_rng(check_ins)
    rows = rng.choice(rng.integers(len(ids), size=check_ins // 3), check_ins)
    for hours, row in enumerate(rows.tolist()):
        device.check_in(ids[row], at=datetime.now(UTC) - timedelta(hours=7 * hours))


def _generated_tally(city: City, device: Device) -> Tally:
    """A server's, of noise alone, which is what makes a tally large."""
    keys, size = HomeFolder(device.home).pack().catalogue.keys, 256
    total = polya_noise(len(keys), circle.EPSILONS[False], circle.doses(size, size), np.random.default_rng())
    content = secrets.token_bytes(32), size, wire.encode(circle.counts_of(keys, total, size, size))
    return Tally(*content, wire.sign(city.key(), "tally", wire.encode(content)), None)


async def _play_the_others(city: City, collector: Device, count: int) -> None:
    """They all call at the same moment, over as many connections as a device takes."""
    home, key = HomeFolder(collector.home), city.key()
    joined, pack, where = membership.joined(home), home.pack(), presence.listening(home.folder)
    collectors_key = joined.key.public_key().public_bytes_raw()
    terms = pack.version, len(pack.catalogue), membership.has_one_district(home.store)
    others = [StandIn(key, collectors_key, *terms) for _ in range(count)]

    async def call(other: StandIn, dialler: Dialler) -> Turn:
        secret, certificate = other.credentials
        context = tls.for_peers(joined.fleet_key, (secret, certificate))
        while True:
            with suppress(NetworkError):  # a full listener turns away an address that has many calls open
                return await dialler.call(
                    where.address, context, pinned_name(where.pin), CIRCLE, other.request
                )
            await asyncio.sleep(0.1)

    async with AsyncExitStack() as stack, asyncio.timeout(PATIENCE):
        diallers = [await stack.enter_async_context(Dialler()) for _ in range(3)]
        while others := [other for other in others if other.answered is not Step.DONE]:
            turns = await asyncio.gather(*map(call, others, itertools.cycle(diallers)))
            for other, turn in zip(others, turns, strict=True):
                if turn.step is Step.SHARE and turn.members != count + 1:
                    raise RuntimeError(f"a circle of {turn.members} has formed before all had signed up")
                other.hear(turn)
            await asyncio.sleep(1)


@click.command()
@click.argument("city", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--members", default=32)
@click.option("--tallies", default=0)
@click.option("--embedded", is_flag=True, help="As an app that leaves its allocator as it is.")
def main(city: Path, **options: Any) -> None:
    weigh(city, tell=lambda stage, pid: print(f"{stage}: {processes.peak_mib(pid):.1f} MiB"), **options)


if __name__ == "__main__":
    main()
