"""The CPU time and peak memory of `deckg-server build`, stage by stage.

    python -m benchmarks.building DATA/shanghai DATA/nyc

A data set is a folder as `benchmarks.data_sets` reads it. It needs Linux.
"""

import multiprocessing
import os
import pkgutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click

from benchmarks.processes import peak_mib
from deckg_server import cli
from deckg_server.catalogue import Places, Triples, read_places, read_triples, vouch_for_all
from deckg_server.city import City

_STAGES = {
    "deckg_server.preparing.prepare": "reading",
    "deckg_server.build.build_graph": "graph",
    "deckg_server.build.pretrain": "pretraining",
    "deckg_server.build.find_districts": "clusters",
    "deckg_server.build.find_themes": "clusters",
    "deckg_server.city.City.save": "sealing",
}


@dataclass(frozen=True)
class StageCost:
    seconds: float = 0
    peak_mib: float = 0  # of the process, up to the stage's end

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mib:,.0f} MiB"


@dataclass(frozen=True)
class BuildCost:
    places: int
    pack_mb: float
    stages: dict[str, StageCost]

    def __str__(self) -> str:
        stages = "".join(f"\n  {stage:12} {cost}" for stage, cost in self.stages.items())
        return f"{self.places:,} places, a pack of {self.pack_mb:.1f} MB{stages}"


def read_catalogue(data: Path) -> tuple[Places, Triples | None]:
    places, triples = vouch_for_all(read_places(data / "places.csv.gz")), data / "triples.csv.gz"
    return places, read_triples(triples) if triples.exists() else None


def measure_build(data: Path, city: Path) -> BuildCost:
    """In a new process, which leaves the built city in `city`."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        stages = pool.submit(_build, data, city).result()
    built = City(city)
    return BuildCost(len(built.load().pack.catalogue), built.pack_path.stat().st_size / 1e6, stages)


def _build(data: Path, city: Path) -> dict[str, StageCost]:
    stages: dict[str, StageCost] = {}

    def timed(stage: str, work: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: object, **options: object) -> Any:
            started, result = time.process_time(), work(*arguments, **options)
            seconds = stages.get(stage, StageCost()).seconds + time.process_time() - started
            stages[stage] = StageCost(seconds, peak_mib(os.getpid()))
            return result

        return run

    files = {name: data / f"{name}.csv.gz" for name in ("places", "triples")}
    options = [f"--{name}={path}" for name, path in files.items() if path.exists()]
    with ExitStack() as patches, redirect_stdout(StringIO()):
        for name, stage in _STAGES.items():
            patches.enter_context(patch(name, timed(stage, pkgutil.resolve_name(name))))
        timed("in all", cli.main)(["build", str(city), "--vouch=all", *options], standalone_mode=False)
    return stages


@click.command(help=__doc__)
@click.argument(
    "data", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
def main(data: tuple[Path, ...]) -> None:
    for folder in data:
        with tempfile.TemporaryDirectory() as scratch:
            click.echo(measure_build(folder, Path(scratch, "city")))


if __name__ == "__main__":
    main()
