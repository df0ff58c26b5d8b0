"""What `build --checkins` gives devices that have no tally yet, and whose owners are not in its file.

    python -m benchmarks.head_start DATA    # a folder with places, train and test, each .csv.gz

A random half of the people have devices. The head start is counted from more and more of the others.
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from deckg.arrays import Floats
from deckg_server.build import build_city, prior_from
from deckg_server.catalogue import read_check_ins, read_places, vouch_for_all
from deckg_server.catalogue.tables import select
from deckg_server.city import Build
from deckg_server.evaluation.metrics import Estimate, score, wanted_places
from deckg_server.head_start import count_visitors
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.people import histories


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seed", default=0)
def main(data: Path, seed: int) -> None:
    places = vouch_for_all(read_places(data / "places.csv.gz"))
    train, test = (read_check_ins(data / f"{name}.csv.gz") for name in ("train", "test"))
    build, rng = build_city(data.name, places), np.random.default_rng(seed)
    people, wanted = histories(build.pack.catalogue, train), wanted_places(train, test)
    owners, earlier = (half.tolist() for half in np.array_split(rng.permutation(list(people)), 2))
    wanted = {name: wanted[name] for name in owners if name in wanted}

    def recall(build: Build) -> Floats:
        fleet = Fleet(build, {name: people[name] for name in wanted}, METHODS["alone"], seed)
        return score(fleet.rankings(), wanted)["recall@20"]

    without = recall(build)
    print(f"Recall@20 of {len(wanted):,} devices with no head start: {Estimate.of(without)}", flush=True)
    for size in (*(size for size in (40, 128) if size < len(earlier)), len(earlier)):
        counted = count_visitors(select(train, np.isin(train.people, earlier[:size])), places, {}, rng)
        prior = prior_from(build.pack.catalogue, counted.visitors, counted.variance)
        found = recall(replace(build, pack=replace(build.pack, prior=prior)))
        print(
            f"from {size:,} people: {found.mean():.4f}, a gain of {Estimate.of(found - without)}", flush=True
        )


if __name__ == "__main__":
    main()
