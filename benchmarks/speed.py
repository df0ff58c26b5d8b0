"""Speed and size, beside the peers', on one thread and in one run.

    python -m benchmarks.speed DATA/shanghai DATA/nyc --generated 1 --generated 10 --town Helsinki.osm.pbf

A data set is a folder as `benchmarks.data_sets` reads it. It needs Linux and the benchmarks extra.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click

from benchmarks import api, circle, device, footprint, searching
from benchmarks.building import BuildCost, measure_build
from benchmarks.demo import seconds_to_first_picks
from benchmarks.device import Row
from benchmarks.generated_city import write_city
from benchmarks.processes import as_users_run_it
from benchmarks.syncs import measure_syncs
from deckg_server.city import City


@dataclass
class Subject:
    """One data set, and what the parts of the benchmark share."""

    data: Path
    scratch: Path
    requests: Path | None = None

    @cached_property
    def build(self) -> BuildCost:
        return measure_build(self.data, self.scratch / "city")

    @cached_property
    def city(self) -> City:
        _ = self.build
        return City(self.scratch / "city")

    @cached_property
    def homes(self) -> tuple[Path, Path]:
        """A typical member of the fleet, and a newcomer that has its tallies."""
        homes = self.scratch / "member", self.scratch / "newcomer"
        device.prepare(self.data, self.city, *homes)
        return homes


def build(subject: Subject) -> Iterator[Row]:
    cost = subject.build
    yield "Build", f"{cost.places:,} places, a pack of {cost.pack_mb:.1f} MB"
    yield from ((f"  {stage}", str(used)) for stage, used in cost.stages.items())


def calls(subject: Subject) -> Iterator[Row]:
    yield from device.measure_start(subject.homes[0])
    yield from device.measure_calls(subject.homes[0], subject.city.load().pack.catalogue)


def requests(subject: Subject) -> Iterator[Row]:
    catalogue, home = subject.city.load().pack.catalogue, subject.homes[0]
    yield from searching.measure_requests(home, catalogue, searching.sample_requests(catalogue))
    if subject.requests:
        yield "From the file", subject.requests.name
        yield from searching.measure_requests(home, catalogue, searching.read_requests(subject.requests))


def http(subject: Subject) -> Iterator[Row]:
    yield from api.measure_during_import(subject.homes[0], subject.city.load().pack.catalogue)


def memory(subject: Subject) -> Iterator[Row]:
    city, newcomer = subject.city.folder, subject.homes[1]
    yield "Peak memory, online and serving the app", footprint.weigh(city, newcomer)
    yield "inside an app, with glibc's defaults", footprint.weigh(city, newcomer, embedded=True)
    yield "Flower's client, idle", f"{_run([sys.executable, '-c', device.FLOWER])[2]:.0f} MiB"


def traffic(subject: Subject) -> Iterator[Row]:
    yield (
        "One member's traffic for a sum",
        f"{circle.measure(places=subject.build.places).traffic / 1e6:.2f} MB",
    )


def syncs(subject: Subject) -> Iterator[Row]:
    for devices in (1000, 100_000):
        yield f"Server with {devices:,} devices", str(measure_syncs(subject.city.folder, devices))


def pretraining(subject: Subject) -> Iterator[Row]:
    from benchmarks.pretraining import race

    yield "Pretraining", str(race(subject.data))


def simulate(subject: Subject) -> Iterator[Row]:
    files = {"places": "places", "triples": "triples", "checkins": "train", "test": "test"}
    paths = {flag: subject.data / f"{name}.csv.gz" for flag, name in files.items()}
    command = [*_SERVER, "simulate"]
    command += [f"--{flag}={path}" for flag, path in paths.items() if path.exists()]
    seconds, cpu, mib = _run(command)
    cores = len(os.sched_getaffinity(0))
    yield f"`simulate` on {cores} cores", f"{seconds:.0f} s ({cpu:.0f} CPU s), {mib:,.0f} MiB a process"


def start(town: Path | None) -> Iterator[Row]:
    """What a newcomer waits for: whole commands from a cold process, with no limit on their threads."""
    if town:
        with tempfile.TemporaryDirectory() as scratch:
            _, cpu, mib = _run([*_SERVER, "build", f"{scratch}/city", f"--places={town}"])
        yield f"Building {town.name}", f"{cpu:.1f} CPU s, {mib:,.0f} MiB"
    yield "The demo's first picks", f"{seconds_to_first_picks():.1f} CPU s"


def _run(command: list[str]) -> tuple[float, float, float]:
    """Its time by the clock and on the CPU, and the peak MiB of its largest process."""
    with tempfile.NamedTemporaryFile("r") as report:
        started = time.perf_counter()
        # A child of this large process would inherit its peak, so a small one starts the command.
        subprocess.run(
            [sys.executable, "-c", _LAUNCHER, report.name, *command], check=True, env=as_users_run_it()
        )
        return time.perf_counter() - started, *map(float, report.read().split())


_SERVER = sys.executable, "-m", "deckg_server"
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[2:], check=True, stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
open(sys.argv[1], "w").write(f"{used.ru_utime + used.ru_stime} {used.ru_maxrss / 1024}")
"""
PARTS: dict[str, Callable[[Subject], Iterator[Row]]] = {
    part.__name__: part
    for part in (build, calls, requests, http, memory, traffic, syncs, pretraining, simulate)
}


@click.command(help=__doc__)
@click.argument("data", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--generated", multiple=True, type=float, help="Add a generated city, so many times Shanghai.")
@click.option(
    "--only", multiple=True, type=click.Choice(["start", *PARTS]), help="Leave the other parts out."
)
@click.option(
    "--requests",
    "table",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Also time a CSV's `query` column.",
)
@click.option(
    "--town",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A catalogue for `start` to build.",
)
def main(
    data: tuple[Path, ...],
    generated: tuple[float, ...],
    only: tuple[str, ...],
    table: Path | None,
    town: Path | None,
) -> None:
    if not only or "start" in only:
        _show(start(town))
    for source in (*data, *generated):
        with tempfile.TemporaryDirectory() as scratch:
            folder = (
                source
                if isinstance(source, Path)
                else write_city(Path(scratch, f"generated {source:g}×"), source)
            )
            subject = Subject(folder, Path(scratch), table)
            click.echo(f"\n{folder.name}")
            for name in only or PARTS:
                if name in PARTS:
                    _show(PARTS[name](subject))


def _show(rows: Iterator[Row]) -> None:
    for work, figures in rows:
        click.echo(f"  {work:44} {figures}")


if __name__ == "__main__":
    main()
