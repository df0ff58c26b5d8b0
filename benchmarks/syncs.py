"""How many syncs a server answers in a second, each over a new TLS connection and flushed to disk.

    python -m benchmarks.syncs CITY --devices 100000    # CITY is built, and is copied

The enrolled devices and their decoys are generated. Linux only: the server's CPU time comes from /proc.
"""

import asyncio
import secrets
import shutil
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from benchmarks.three_devices import cpu_seconds, peak_mib, process, wait_for
from deckg.peers import tls
from deckg.peers.dialler import Dialler
from deckg.protocol import calls, certificates, wire
from deckg.protocol.sync import SLOTS, SyncRequest
from deckg_server.city import City
from deckg_server.graph.neighbours import district_count
from deckg_server.service import Registry

CALLERS = 32
SYNCS_EACH = 20


async def call_often(registry: Registry, requests: list[SyncRequest]) -> None:
    address, root = registry.address, certificates.authority(registry.key)
    assert address is not None

    async def caller() -> None:
        key = Ed25519PrivateKey.generate()
        own = certificates.for_device(
            registry.key, key.public_key().public_bytes_raw(), certificates.random_name()
        )
        context = tls.for_server(root, (key, own))
        for _ in range(SYNCS_EACH):
            sync = calls.TaggedSync(secrets.token_bytes(16), secrets.choice(requests))
            await dialler.call(address, context, certificates.SERVER_NAME, calls.SYNC, sync)

    async with Dialler() as dialler:
        await asyncio.gather(*(caller() for _ in range(CALLERS)))


@click.command()
@click.argument("city", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--devices", default=1000, help="How many have joined and synced before.")
def main(city: Path, devices: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        copy = City(shutil.copytree(city, Path(scratch, "city"), ignore=shutil.ignore_patterns("server.db*")))
        pack, rng = copy.load().pack, np.random.default_rng(0)
        bounds = pack.districts.bounds(district_count(pack, devices)).tolist()
        requests = [
            SyncRequest.of(pack.version, bounds[at], bounds[at + 1], rng.choice(pack.catalogue.keys, SLOTS))
            for at in rng.integers(len(bounds) - 1, size=devices)
        ]
        with Registry(copy) as registry:
            with registry.store.transaction() as db:
                for number, request in enumerate(requests, 1):
                    row = [number, str(number), rng.bytes(32)]
                    db.execute("INSERT INTO devices (number, name, key) VALUES (?, ?, ?)", row)
                    row = [number, bytes(16), wire.encode(request)]
                    db.execute("INSERT INTO syncs (device, tag, request) VALUES (?, ?, ?)", row)
            with process("deckg-server", "serve", copy.folder, "--port", 0, "--no-mdns") as server:
                wait_for(lambda: registry.address)
                starting, started = cpu_seconds(server.pid), time.monotonic()
                asyncio.run(call_often(registry, requests))
                count, cpu = CALLERS * SYNCS_EACH, cpu_seconds(server.pid) - starting
                print(
                    f"{len(pack.catalogue):,} places, {devices:,} devices: "
                    f"{count / cpu:.0f} syncs a CPU second, "
                    f"{count / (time.monotonic() - started):.0f} by the clock; "
                    f"{starting:.1f} CPU seconds to start; peak {peak_mib(server.pid):.0f} MiB"
                )


if __name__ == "__main__":
    main()
