"""What grows with a fleet: starting, syncs, forming circles and the operator's commands, in CPU time.

    python -m benchmarks.operating CITY --devices 100000    # CITY is built, and is copied

The devices, their syncs, sign-ups and tallies are generated. Linux only.
"""

import resource
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import click
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from benchmarks.syncs import enrolled, measure_server
from benchmarks.three_devices import command
from deckg import wire
from deckg.circles.collector import DATABASE, Rounds
from deckg.protocol import certificates, circle
from deckg.protocol.circle import CircleRequest
from deckg.protocol.disclosures import MAX_CIRCLE, MIN_CIRCLE
from deckg.protocol.noise import polya_noise
from deckg.protocol.private_sum import Member
from deckg.protocol.schedule import Schedule
from deckg.protocol.tally import Listing, Tally
from deckg.store import COLLECTOR_SCHEMA, Store
from deckg_server.service import Registry
from deckg_server.service.circles import CAPACITY, CircleService
from deckg_server.service.state import ServerState

POLLS = 50


def measure_circles(registry: Registry, devices: int) -> Iterator[tuple[str, float]]:
    """The worst case: all of the first `devices` are signed up at once."""
    state, pace = ServerState(registry, Schedule()), Schedule().server
    state.build.read_all()
    pack, key = state.build.pack, registry.city_key
    context = circle.circle_context(key, pack.version, len(pack.catalogue))
    certificate = certificates.for_device(registry.key, key, certificates.random_name())  # only stored
    with (
        state.cleanup,
        closing(Rounds(registry.city.folder, key, pace, CircleService(state))) as collector,
    ):
        members = (Member(context, Ed25519PrivateKey.generate()) for _ in range(devices))
        rows = [(str(i), m.key, certificate, m.advertise(), pack.version) for i, m in enumerate(members, 1)]
        store = Store(registry.city.folder / DATABASE, COLLECTOR_SCHEMA)
        with closing(store), store.transaction() as db:
            db.executemany(
                "INSERT INTO sign_ups (name, key, certificate, advert, pack_version, minimum, joined, seen)"
                f" VALUES (?, ?, ?, ?, ?, {MIN_CIRCLE}, 0, 0)",
                rows[POLLS:],
            )

        def sign_up() -> None:
            for *identity, advert, version in rows[:POLLS]:
                collector.answer(
                    certificates.Identity(*identity), CircleRequest(version, MIN_CIRCLE, advert, True), 0
                )

        yield "a sign-up", _seconds(sign_up) / POLLS
        yield "the look at the sign-ups, once a minute", _seconds(lambda: collector.tick(1))
        yield "forming all circles", _seconds(lambda: collector.tick(pace.gather))
        yield "taking up their rounds at a start", _seconds(lambda: collector.resume(pace.gather))


def measure_commands(registry: Registry) -> Iterator[tuple[str, float]]:
    """From a cold process, after one round of circles."""
    _shelve_tallies(registry, min(registry.size() // MAX_CIRCLE + 1, CAPACITY))
    city = registry.city.folder
    for name, *more in (["status"], ["devices"], ["insights"], ["backup", city.with_name("backup.zip")]):
        before = _seconds_of_children()
        command("deckg-server", name, city, *more)
        yield name, _seconds_of_children() - before


def _shelve_tallies(registry: Registry, count: int) -> None:
    """Of noise alone, which lists as many places as a real tally."""
    keys = registry.city.load().pack.catalogue.keys
    total = polya_noise(
        len(keys), circle.EPSILONS[False], circle.doses(MAX_CIRCLE, MAX_CIRCLE), np.random.default_rng(0)
    )
    counts = wire.encode(circle.counts_of(keys, total, MAX_CIRCLE, MAX_CIRCLE))
    with registry.store.transaction() as db:
        for tag in (secrets.token_bytes(32) for _ in range(count)):
            listing, seal = Listing(tag, MAX_CIRCLE, True, 0), Tally(tag, MAX_CIRCLE, b"", bytes(64), None)
            db.execute("INSERT INTO tallies VALUES (?, ?, ?)", [tag, wire.encode(listing), wire.encode(seal)])
            db.execute("INSERT INTO tally_counts VALUES (?, ?)", [tag, counts])


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _seconds_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@click.command()
@click.argument("city", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--devices", default=100_000, help="How many have joined.")
@click.option("--history", default=1, help="How often each has synced; a first year has 14 syncs.")
@click.option("--circles/--no-circles", default=True, help="Forming them is most of the run.")
def main(city: Path, devices: int, history: int, circles: bool) -> None:
    with enrolled(city, devices, history) as registry:
        print(measure_server(registry), flush=True)
        for costs in (measure_commands(registry), measure_circles(registry, devices) if circles else ()):
            for work, seconds in costs:
                print(f"{work}: {seconds:.3g} s", flush=True)
        for path in sorted(registry.city.folder.glob("*.db")):
            print(f"{path.name}: {path.stat().st_size / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
