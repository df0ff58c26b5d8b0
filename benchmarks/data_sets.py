"""A data set's folder: places.csv.gz, train.csv.gz, test.csv.gz and, if it has them, triples.csv.gz."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.building import read_catalogue
from deckg.arrays import Floats
from deckg.ranking.visits import Visits
from deckg_server.build import build_city
from deckg_server.catalogue import Places, read_check_ins
from deckg_server.city import Build
from deckg_server.evaluation.metrics import score, wanted_places
from deckg_server.simulation.methods import Method
from deckg_server.simulation.people import histories
from deckg_server.simulation.start import start_fleet


@dataclass(frozen=True)
class Study:
    """The whole fleet always takes part. Only the people of `wanted` are asked for rankings."""

    build: Build
    people: dict[str, Visits]
    wanted: dict[str, set[str]]

    def run(self, method: Method, seeds: int = 1, first_seed: int = 0) -> dict[str, Floats]:
        """Each person's figures, averaged over `seeds` fleets."""
        asked = [i for i, name in enumerate(self.people) if name in self.wanted]
        fleets = (start_fleet(self.build, self.people, method, first_seed + i) for i in range(seeds))
        runs = [score(fleet.rankings(asked), self.wanted) for fleet in fleets]
        return {name: np.mean([run[name] for run in runs], axis=0) for name in runs[0]}


def load_study(folder: Path, people: int | None, edit: Callable[[Places], Places] = lambda p: p) -> Study:
    """With `people`, that many are scored: the first in the order of a hash of their ids."""
    places, triples = read_catalogue(folder)
    build = build_city(folder.name, edit(places), triples)
    train = read_check_ins(folder / "train.csv.gz")
    everyone = histories(build.pack.catalogue, train)
    wanted = wanted_places(train, read_check_ins(folder / "test.csv.gz"))
    return Study(
        build, everyone, {name: wanted[name] for name in [n for n in everyone if n in wanted][:people]}
    )
