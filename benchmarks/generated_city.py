"""Write a generated data set of any size, to see how costs grow with a city.

    python -m benchmarks.generated_city FOLDER --scale 10    # ten times Shanghai's number of places

The city is a grid of generated towns. Its area, chains and extra triples grow with it; its categories and
its number of residents do not.
"""

import csv
import gzip
import math
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import click
import numpy as np

from deckg_server.catalogue import Places
from deckg_server.simulation.town import (
    CENTRE,
    METRES_PER_DEGREE,
    PLACE_HEADER,
    generate_residents,
    generate_town,
    place_rows,
)

SHANGHAI = 169_123  # places
BOROUGH = 2_000  # places
BOROUGHS_APART = 7_000  # metres
STYLES = 15  # of each category, which makes about as many as Shanghai has
PLACES_PER_CHAIN = 600
IN_A_CHAIN = 0.05
IN_AN_AREA = 0.3
VISITS, TEST_VISITS = 60, 10  # of each resident

_HEADERS = {
    "places": PLACE_HEADER,
    "triples": ("head", "relation", "tail"),
    "train": ("user_id", "place_id", "time"),
    "test": ("user_id", "place_id", "time"),
}


def write_city(folder: Path, scale: float = 1, people: int = 10_000, seed: int = 0) -> Path:
    """A folder as `benchmarks.data_sets` reads it, with `scale` times Shanghai's places."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, size = np.random.default_rng(seed), round(scale * SHANGHAI)
    boroughs, chains = math.ceil(size / BOROUGH), math.ceil(size / PLACES_PER_CHAIN)
    with ExitStack() as files:
        tables = {
            name: csv.writer(files.enter_context(gzip.open(folder / f"{name}.csv.gz", "wt", 1, "utf-8")))
            for name in _HEADERS
        }
        for name, header in _HEADERS.items():
            tables[name].writerow(header)
        related = rng.integers(chains, size=(2 * chains, 2)).tolist()
        tables["triples"].writerows((f"brand:Chain {a}", "related", f"brand:Chain {b}") for a, b in related)
        for number in range(boroughs):
            places = _borough(number, boroughs, (size + number) // boroughs, chains, rng)
            tables["places"].writerows(place_rows(places))
            tables["triples"].writerows(_areas(places, rng))
            for visits in _residents(places, number, (people + number) // boroughs, rng):
                tables["train"].writerows(visits[:-TEST_VISITS])
                tables["test"].writerows(visits[-TEST_VISITS:])
    return folder


def _borough(number: int, boroughs: int, size: int, chains: int, rng: np.random.Generator) -> Places:
    town, side = generate_town(size, int(rng.integers(1 << 32))), math.ceil(math.sqrt(boroughs))
    north, east = (np.array(divmod(number, side)) - side / 2) * BOROUGHS_APART / METRES_PER_DEGREE
    styles = (STYLES * rng.random(size) ** 3).astype(int).tolist()
    chain = np.where(rng.random(size) < IN_A_CHAIN, chains * rng.random(size) ** 2, -1).astype(int).tolist()
    return replace(
        town,
        ids=[f"b{number}{place}" for place in town.ids],
        categories=[f"{kind} > Style {style}" for kind, style in zip(town.categories, styles, strict=True)],
        brands=[f"Chain {c}" if c >= 0 else brand for brand, c in zip(town.brands, chain, strict=True)],
        lat=np.round(town.lat + north, 6),
        lon=np.round(town.lon + east / math.cos(math.radians(CENTRE[0])), 6),
    )


def _areas(places: Places, rng: np.random.Generator) -> list[tuple[str, str, str]]:
    """Some places belong to a shopping area, which is a square of about four kilometres."""
    rows = np.flatnonzero(rng.random(len(places)) < IN_AN_AREA).tolist()
    return [
        (f"place:{places.ids[i]}", "in_area", f"area:{places.lat[i] // 0.04:.0f}/{places.lon[i] // 0.08:.0f}")
        for i in rows
    ]


def _residents(
    places: Places, borough: int, people: int, rng: np.random.Generator
) -> list[list[tuple[str, str, str]]]:
    """Each one's check-ins, oldest first."""
    if not people:
        return []
    check_ins = generate_residents(places, people, VISITS, int(rng.integers(1 << 32)))
    assert check_ins.times is not None
    visits: dict[str, list[tuple[str, str, str]]] = {}
    for person, place, time in zip(check_ins.people, check_ins.places, check_ins.times.tolist(), strict=True):
        row = f"b{borough}{person}", place, datetime.fromtimestamp(time, UTC).isoformat()
        visits.setdefault(person, []).append(row)
    return list(visits.values())


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--scale", default=1.0, help="Times Shanghai's 169,123 places.")
@click.option("--people", default=10_000)
def main(folder: Path, scale: float, people: int) -> None:
    write_city(folder, scale, people)


if __name__ == "__main__":
    main()
