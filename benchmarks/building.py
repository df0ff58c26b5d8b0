"""The CPU time and peak memory of building cities, stage by stage, on one thread.

python -m benchmarks.building DATA/shanghai DATA/nyc
"""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from threadpoolctl import threadpool_limits

from benchmarks.processes import peak_mib
from deckg_server import build
from deckg_server.catalogue import Places, Triples, read_places, read_triples, vouch_for_all
from deckg_server.city import City

_STAGES = {
    "build_graph": "graph",
    "pretrain": "pretraining",
    "find_districts": "clusters",
    "find_themes": "clusters",
}


@dataclass(frozen=True)
class BuildCost:
    places: int
    seconds: float  # from a cold process
    peak_mib: float
    pack_mb: float
    stages: dict[str, float]  # seconds

    def __str__(self) -> str:
        stages = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in self.stages.items())
        return (
            f"{self.places:,} places: {self.seconds:.0f} s ({stages}), {self.peak_mib:,.0f} MiB; "
            f"a pack of {self.pack_mb:.1f} MB"
        )


def read_catalogue(data: Path) -> tuple[Places, Triples | None]:
    places, triples = vouch_for_all(read_places(data / "places.csv.gz")), data / "triples.csv.gz"
    return places, read_triples(triples) if triples.exists() else None


def measure_build(data: Path, city: Path) -> BuildCost:
    """In a new process, which leaves the built city in `city`."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_build, data, City(city)).result()


def _build(data: Path, city: City) -> BuildCost:
    stages: dict[str, float] = {}

    def timed(stage: str, work: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: object, **options: object) -> Any:
            started, result = time.process_time(), work(*arguments, **options)
            stages[stage] = stages.get(stage, 0) + time.process_time() - started
            return result

        return run

    for name, stage in _STAGES.items():
        setattr(build, name, timed(stage, getattr(build, name)))
    with threadpool_limits(1):
        built = build.build_city(data.name, *timed("reading", read_catalogue)(data))
        timed("sealing", city.save)(built)
    size = city.pack_path.stat().st_size / 1e6
    return BuildCost(len(built.pack.catalogue), time.process_time(), peak_mib(os.getpid()), size, stages)


@click.command()
@click.argument(
    "data", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
def main(data: tuple[Path, ...]) -> None:
    for folder in data:
        with tempfile.TemporaryDirectory() as city:
            print(measure_build(folder, Path(city)), flush=True)


if __name__ == "__main__":
    main()
