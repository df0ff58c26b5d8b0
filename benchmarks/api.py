"""How long calls to `deckg serve` take while it imports a large history. `benchmarks.speed` runs this.

One caller on loopback, over TLS, makes one call after another, from the start of the upload until the device
has answered a few times with its new history. Times are by the clock, and include the waits for the disk.
"""

import asyncio
import csv
import json
import shutil
import ssl
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np

from benchmarks import processes
from benchmarks.searching import sample_requests
from deckg.pack.catalogue import Catalogue

IMPORTED, IMPORTED_PLACES = 100_000, 2_000  # visits, and the places that they are at
QUIET_ROUNDS, LAST_ROUNDS = 100, 5  # of all the calls, before the import and after it
PAUSE = 0.01  # seconds before each call; a caller who never paused would meet the device's rate limit

Times = dict[str, list[float]]  # milliseconds, by the kind of work


class Phone:
    """The owner's app, as the device sees it. No two of its calls ask for the same thing."""

    def __init__(self, session: aiohttp.ClientSession, catalogue: Catalogue) -> None:
        self.session, self._catalogue, self._rng = session, catalogue, np.random.default_rng(0)
        self._requests = cycle(text for _, text in sample_requests(catalogue))
        self._new_places = cycle(range(len(catalogue) - 1, 0, -1))

    async def call(self, operation: str, /, **arguments: object) -> Any:
        async with self.session.post(f"api/v1/{operation}", json=arguments) as reply:
            return await reply.json()

    async def top(self, **more: object) -> Any:
        near = self._catalogue.place(self._rng.integers(len(self._catalogue))).position
        at = datetime.now(UTC) + timedelta(hours=self._rng.uniform(0, 7 * 24))
        return await self.call("recommend", n=10, near=near, at=at.isoformat(), **more)

    async def check_in_then_top(self) -> Any:
        await self.call("check_in", place_id=self._catalogue.ids[next(self._new_places)])
        return await self.top()

    async def request_in_words(self) -> Any:
        return await self.top(query=next(self._requests))


@asynccontextmanager
async def connected(home: Path, catalogue: Catalogue) -> AsyncIterator[Phone]:
    """To a device that is being served over TLS."""
    given = json.loads(subprocess.check_output([*_deckg(home), "connect", "phone", "--json"]))  # noqa: ASYNC221
    trust = ssl.create_default_context(cafile=home / "authority.crt")
    connector = aiohttp.TCPConnector(ssl=trust, limit=6)  # as many connections as a browser opens
    async with aiohttp.ClientSession(given["url"], connector=connector, raise_for_status=True) as session:
        phone = Phone(session, catalogue)
        token = (await phone.call("connect", code=given["code"]))["token"]
        session.headers["Authorization"] = f"Bearer {token}"
        yield phone


def measure_during_import(home: Path, catalogue: Catalogue) -> Iterator[tuple[str, str]]:
    """The device's folder is copied."""
    with tempfile.TemporaryDirectory() as scratch:
        home, visits = shutil.copytree(home, Path(scratch, "home")), Path(scratch, "visits.csv")
        _write_visits(visits, catalogue)
        flags = ["--name", "127.0.0.1", "--port", "0", "--peer-host", "127.0.0.1", "--no-mdns"]
        with subprocess.Popen([*_deckg(home), "serve", *flags], stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()  # says that it is serving
                yield from asyncio.run(_measure(server.pid, home, catalogue, visits))
            finally:
                server.terminate()


async def _measure(pid: int, home: Path, catalogue: Catalogue, visits: Path) -> list[tuple[str, str]]:
    quiet, busy, importers_peak = defaultdict(list), defaultdict(list), 0.0
    async with connected(home, catalogue) as phone:
        await _time_round(phone, defaultdict(list))  # in which the device loads what it needs
        for _ in range(QUIET_ROUNDS):
            await _time_round(phone, quiet)
        started, upload = time.perf_counter(), asyncio.create_task(_upload(phone, visits))
        while not upload.done():
            await _time_round(phone, busy)
            importers_peak = max(importers_peak, processes.childrens_peak_mib(pid))
        seconds = time.perf_counter() - started
        for _ in range(LAST_ROUNDS):
            await _time_round(phone, busy)
    peaks = f"{importers_peak:.0f} MiB in its own process, {processes.peak_mib(pid):.0f} in the server's"
    rows = [(f"Over HTTP, importing {upload.result():,} visits", f"{seconds:.0f} s; peaks of {peaks}")]
    for work, times in busy.items():
        median, p99, most = np.percentile(times, [50, 99, 100])
        during = f"99% within {p99:.1f} ms (median {median:.1f}, longest {most:.0f}, of {len(times)})"
        rows.append((work, f"{during}; with no import, {np.percentile(quiet[work], 99):.1f} ms"))
    return rows


async def _time_round(phone: Phone, times: Times) -> None:
    works: dict[str, Callable[[], Awaitable[object]]] = {
        "the top 10 at a new time and position": phone.top,
        "a check-in at a new place, then the top 10": phone.check_in_then_top,
        "a request in words": phone.request_in_words,
    }
    for work, call in works.items():
        await asyncio.sleep(2 * PAUSE if call == phone.check_in_then_top else PAUSE)
        started = time.perf_counter()
        await call()
        times[work].append(1000 * (time.perf_counter() - started))


async def _upload(phone: Phone, visits: Path) -> int:
    url, unlimited = f"api/v1/import_history?name={visits.name}", aiohttp.ClientTimeout()
    with visits.open("rb") as file:
        async with phone.session.post(url, data=file, timeout=unlimited) as reply:
            return (await reply.json())["added"]


def _write_visits(path: Path, catalogue: Catalogue) -> None:
    """One an hour. Half of the places come with their ids, and the others must be matched."""
    rng, start = np.random.default_rng(1), datetime(2010, 1, 1, tzinfo=UTC)
    places = [catalogue.place(row) for row in range(min(IMPORTED_PLACES, len(catalogue)))]
    cells = [(p.id if i % 2 or not p.position else "", p.name, p.lat, p.lon) for i, p in enumerate(places)]
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["place_id", "name", "lat", "lon", "time"])
        for hour, place in enumerate(rng.integers(len(places), size=IMPORTED)):
            table.writerow([*cells[place], start + timedelta(hours=hour)])


def _deckg(home: Path) -> list[str]:
    return [sys.executable, "-m", "deckg", "--home", str(home)]
