"""How long calls to `deckg serve` take, during an import too, and its peak memory.

    python -m benchmarks.api CITY/city.pack

One caller, on loopback over TLS, with a generated history. The city needs 1,000 places. Linux only.
"""

import asyncio
import csv
import json
import re
import ssl
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import aiohttp
import click
import numpy as np

from benchmarks import processes
from deckg import Device
from deckg.pack.catalogue import Catalogue
from deckg.pack.format import unseal

VISITS, OWN_PLACES = 1_000, 200
PAUSE = 0.02  # seconds between calls, which keeps them within the rate limit

Calls = dict[str, Callable[[], tuple[str, dict[str, object]]]]


def calls(catalogue: Catalogue) -> tuple[Calls, Calls]:
    """Reads and writes, each of which makes an operation's name and arguments."""
    rng, located = np.random.default_rng(0), np.flatnonzero(catalogue.located)
    minutes = count(int(time.time()) - 86_400, 60)

    def somewhere() -> tuple[float, float] | None:
        return catalogue.place(rng.choice(located)).position if len(located) else None

    def fix() -> dict[str, object]:
        lat, lon = somewhere()
        return {"_type": "location", "lat": lat, "lon": lon, "tst": next(minutes)}

    reads: Calls = {
        "recommend": lambda: ("recommend", {"near": somewhere()}),
        "recommend in words": lambda: ("recommend", {"near": somewhere(), "query": "coffee"}),
        "search": lambda: ("search", {"text": "cafe"}),
        "history": lambda: ("history", {"n": 50}),
    }
    writes: Calls = {
        "check_in": lambda: ("check_in", {"place_id": catalogue.ids[rng.integers(OWN_PLACES)]}),
    }
    if len(located):
        writes["owntracks"] = lambda: ("owntracks", fix())
    return reads, writes


async def time_calls(session: aiohttp.ClientSession, kinds: Calls, go_on: Callable[[], bool]) -> None:
    times = defaultdict(list)
    while go_on():
        for name, make in kinds.items():
            (operation, arguments), start = make(), time.perf_counter()
            await (await session.post(operation, json=arguments)).read()
            times[name].append(1000 * (time.perf_counter() - start))
            await asyncio.sleep(PAUSE)
    for name, taken in times.items():
        median, p99, most = np.percentile(taken, [50, 99, 100])
        print(f"  {name:20} {len(taken):5} calls: median {median:.1f}, 99% {p99:.1f}, most {most:.0f} ms")


async def measure(
    pid: int, url: str, home: Path, code: str, catalogue: Catalogue, visits: Path, rounds: int
) -> None:
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=home / "authority.crt"))
    async with aiohttp.ClientSession(f"{url}api/v1/", connector=connector, raise_for_status=True) as session:
        token = (await (await session.post("connect", json={"code": code})).json())["token"]
        session.headers["Authorization"] = f"Bearer {token}"
        reads, writes = calls(catalogue)
        print("The first calls")
        await time_calls(session, reads | writes, iter([True, False]).__next__)
        print("Reads and writes in turn")
        before = processes.cpu_seconds(pid)
        await time_calls(session, reads | writes, iter([True] * rounds + [False]).__next__)
        each = 1000 * (processes.cpu_seconds(pid) - before) / rounds / len(reads | writes)
        print(f"  The server's CPU time: {each:.1f} ms a call")
        with visits.open("rb") as file:
            upload = asyncio.ensure_future(
                session.post("import_history", params={"name": visits.name}, data=file)
            )
            print("Reads and, beside them, writes during an import")
            await asyncio.gather(
                *(time_calls(session, one, lambda: not upload.done()) for one in (reads, writes))
            )
        print(f"  It added {(await upload.result().json())['added']:,} visits.")


def write_visits(path: Path, catalogue: Catalogue, number: int) -> None:
    rows, start = (
        np.random.default_rng(1).integers(5 * OWN_PLACES, size=number),
        datetime(2010, 1, 1, tzinfo=UTC),
    )
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["place_id", "time"])
        table.writerows((catalogue.ids[row], start + timedelta(hours=n)) for n, row in enumerate(rows))


def deckg(home: Path) -> list[str]:
    return [sys.executable, "-m", "deckg", "--home", str(home)]


@click.command(help=__doc__)
@click.argument("pack", type=click.Path(exists=True, path_type=Path))
@click.option("--rounds", default=300, help="Calls of each kind.")
@click.option("--imported", default=20_000, help="Visits in the generated file.")
def main(pack: Path, rounds: int, imported: int) -> None:
    catalogue = unseal(pack.read_bytes()).open().catalogue
    with tempfile.TemporaryDirectory() as folder:
        home, visits = Path(folder, "home"), Path(folder, "visits.csv")
        write_visits(visits, catalogue, imported)
        with Device(home) as device:
            device.install(pack)
            for number, row in enumerate(np.random.default_rng(0).integers(OWN_PLACES, size=VISITS)):
                device.check_in(catalogue.ids[row], at=datetime.now(UTC) - timedelta(hours=9 * number + 48))
            device.refine()
        flags = ["--name", "127.0.0.1", "--port", "0", "--peer-host", "127.0.0.1", "--no-mdns"]
        with subprocess.Popen([*deckg(home), "serve", *flags], stdout=subprocess.PIPE, text=True) as server:
            try:
                url = re.findall(r"https\S+", server.stdout.readline())[0]
                print(
                    f"{len(catalogue):,} places. Peak at the start: {processes.peak_mib(server.pid):.0f} MiB"
                )
                given = json.loads(subprocess.check_output([*deckg(home), "connect", "benchmark", "--json"]))
                asyncio.run(measure(server.pid, url, home, given["code"], catalogue, visits, rounds))
                print(f"Peak, without the import's own process: {processes.peak_mib(server.pid):.0f} MiB")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
