"""How many syncs a server answers in a second, each over a new TLS connection and flushed to disk.

    python -m benchmarks.syncs CITY --devices 100000    # CITY is built, and is copied

The enrolled devices and their decoys are generated. Linux only: the server's CPU time comes from /proc.
"""

import asyncio
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from benchmarks.processes import cpu_seconds, peak_mib
from benchmarks.three_devices import process, wait_for
from deckg import wire
from deckg.net import tls
from deckg.net.dialler import Dialler
from deckg.pack.format import Pack
from deckg.protocol import calls, certificates
from deckg.protocol.disclosures import SLOTS, SyncRequest
from deckg_server.city import City
from deckg_server.graph.neighbours import district_count
from deckg_server.service import Registry

CALLERS = 64
CALLS_EACH = 15


@dataclass(frozen=True)
class Capacity:
    per_cpu_second: float
    per_second: float  # by the clock, with the callers on the same machine
    news_per_cpu_second: float
    start_seconds: float  # until it answers
    reading_seconds: float  # after that, until it has read all earlier syncs
    peak_mib: float

    def __str__(self) -> str:
        return (
            f"{self.per_cpu_second:.0f} syncs a CPU second, {self.per_second:.0f} by the clock; "
            f"{self.news_per_cpu_second:.0f} calls for news; {self.start_seconds:.1f} s to start, "
            f"and {self.reading_seconds:.1f} s more to read earlier syncs; {self.peak_mib:.0f} MiB"
        )


def measure_syncs(city: Path, devices: int, history: int = 1) -> Capacity:
    """With `devices` that have each synced `history` times before."""
    with enrolled(city, devices, history) as registry:
        return measure_server(registry)


@contextmanager
def enrolled(city: Path, devices: int, history: int) -> Iterator[Registry]:
    """A copy of the city, with devices named 1, 2 and so on. Only their last sync is for the current pack."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = City(shutil.copytree(city, Path(scratch, "city"), ignore=shutil.ignore_patterns("*.db*")))
        pack, numbers = copy.load().pack, range(1, devices + 1)
        with Registry(copy) as registry:
            with registry.store.transaction() as db:
                rows = ((number, str(number), secrets.token_bytes(32)) for number in numbers)
                db.executemany("INSERT INTO devices (number, name, key) VALUES (?, ?, ?)", rows)
            for later in reversed(range(history)):
                requests = _requests(pack, devices, pack.version - bool(later))
                with registry.store.transaction() as db:
                    rows = (
                        (number, secrets.token_bytes(16), wire.encode(next(requests))) for number in numbers
                    )
                    db.executemany("INSERT INTO syncs (device, tag, request) VALUES (?, ?, ?)", rows)
            registry.store.empty_log()
            yield registry


def measure_server(registry: Registry) -> Capacity:
    pack = registry.city.load().pack
    requests = _requests(pack, registry.size(), pack.version)
    with process("deckg-server", "serve", registry.city.folder, "--port", 0, "--no-mdns") as server:
        wait_for(lambda: registry.address)
        start_seconds = cpu_seconds(server.pid)
        reading_seconds = _once_idle(server.pid) - start_seconds

        def rates(call: calls.Call[Any, Any], request: Callable[[], object]) -> tuple[float, float]:
            before, count = cpu_seconds(server.pid), CALLERS * CALLS_EACH
            seconds = asyncio.run(_call_often(registry, call, request))
            return count / (cpu_seconds(server.pid) - before), count / seconds

        syncs = rates(calls.SYNC, lambda: calls.TaggedSync(secrets.token_bytes(16), next(requests)))
        news, _ = rates(calls.NEWS, calls.NewsRequest)
        return Capacity(*syncs, news, start_seconds, reading_seconds, peak_mib(server.pid))


def _once_idle(pid: int) -> float:
    """Its CPU seconds, once it has used next to none for two seconds."""
    before = -1.0
    while (used := cpu_seconds(pid)) - before > 0.03:
        before = used
        time.sleep(2)
    return used


def _requests(pack: Pack, devices: int, version: int) -> Iterator[SyncRequest]:
    rng, bounds = np.random.default_rng(0), pack.districts.bounds(district_count(pack, devices)).tolist()
    while True:
        decoys = rng.choice(pack.catalogue.keys, (1000, SLOTS))
        for at, keys in zip(rng.integers(len(bounds) - 1, size=1000).tolist(), decoys, strict=True):
            yield SyncRequest.of(version, bounds[at], bounds[at + 1], keys)


async def _call_often(registry: Registry, call: calls.Call[Any, Any], request: Callable[[], object]) -> float:
    """Gives the seconds that it took."""
    address, root, contexts = registry.address, certificates.authority(registry.key), []
    assert address is not None
    for key in (Ed25519PrivateKey.generate() for _ in range(CALLERS)):
        public, name = key.public_key().public_bytes_raw(), certificates.random_name()
        contexts.append(tls.for_server(root, (key, certificates.for_device(registry.key, public, name))))

    async def keep_calling(caller: int) -> None:
        for _ in range(CALLS_EACH):
            await dialler.call(address, contexts[caller], certificates.SERVER_NAME, call, request())

    async with Dialler() as dialler:
        started = time.monotonic()
        await asyncio.gather(*map(keep_calling, range(CALLERS)))
        return time.monotonic() - started


@click.command()
@click.argument("city", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--devices", default=1000, help="How many have joined before.")
@click.option("--history", default=1, help="How often each has synced; a first year has 14 syncs.")
def main(city: Path, devices: int, history: int) -> None:
    print(measure_syncs(city, devices, history))


if __name__ == "__main__":
    main()
