"""From the files that UKGC's authors publish to the product's tables."""

import csv
import gzip
import tarfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from deckg.errors import InputError

ARCHIVE = "ukgc_shanghai.tar.gz"

# The graph is two files that each number their own relations and entities, and name none of them.
# The names are inferred from cardinalities. Relations 4, 5 and 9 of the first follow from the others.
FUNCTION, GEOGRAPHY = "kg_fun_final.txt", "kg_geo_final.txt"
CATEGORY, BRAND, SEGMENT = (FUNCTION, "6"), (FUNCTION, "3"), (GEOGRAPHY, "3")
PARENTS = (FUNCTION, "8"), (FUNCTION, "10")
TRIPLES = {
    (FUNCTION, "0"): ("brand", "brand_category", "category"),
    (FUNCTION, "1"): ("brand", "brand_category", "category"),
    (FUNCTION, "2"): ("brand", "brand_category", "category"),
    (FUNCTION, "7"): ("brand", "related_brand", "brand"),
    (GEOGRAPHY, "0"): ("area", "serves", "segment"),
    (GEOGRAPHY, "1"): ("place", "in_area", "area"),
    (GEOGRAPHY, "2"): ("segment", "borders", "segment"),
    (GEOGRAPHY, "4"): ("segment", "near", "segment"),
}


def write_tables(archive: Path, folder: Path) -> None:
    """Write places, triples, train and test as gzipped CSV."""
    files = _read(archive, ["train.txt", "test.txt", FUNCTION, GEOGRAPHY])
    edges: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for name in (FUNCTION, GEOGRAPHY):
        for head, relation, tail in files[name]:
            edges[name, relation].append((head, tail))
    parents = {child: parent for relation in PARENTS for child, parent in edges[relation]}

    def label(kind: str, number: str) -> str:
        if kind == "category" and number in parents:
            return f"{label(kind, parents[number])} > c{number}"
        return number if kind == "place" else kind[0] + number

    triples = (
        (f"{head_kind}:{label(head_kind, head)}", name, f"{tail_kind}:{label(tail_kind, tail)}")
        for relation, (head_kind, name, tail_kind) in TRIPLES.items()
        for head, tail in edges[relation]
    )
    columns = [
        {place: label(kind, number) for place, number in edges[relation]}
        for kind, relation in (("category", CATEGORY), ("brand", BRAND), ("segment", SEGMENT))
    ]

    # A line of check-ins is a person and then their places. Places are numbered from 0.
    visits = {
        part: [(line[0], place) for line in files[f"{part}.txt"] for place in line[1:]]
        for part in ("train", "test")
    }
    count = 1 + max(int(place) for pairs in visits.values() for _, place in pairs)
    places = ((place, *(column.get(place, "") for column in columns)) for place in map(str, range(count)))
    folder.mkdir(parents=True, exist_ok=True)
    _write(folder / "places.csv.gz", ["place_id", "category", "brand", "segment"], places)
    _write(folder / "triples.csv.gz", ["head", "relation", "tail"], triples)
    for part, pairs in visits.items():
        _write(folder / f"{part}.csv.gz", ["user_id", "place_id"], pairs)


def _read(archive: Path, names: Sequence[str]) -> dict[str, list[list[str]]]:
    """The words of each line of each file."""
    files = {}
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                if (name := Path(member.name).name) in names and (file := tar.extractfile(member)):
                    files[name] = [line.split() for line in file.read().decode().splitlines() if line.strip()]
    except (OSError, EOFError, tarfile.TarError) as error:
        reason = getattr(error, "strerror", None) or "it is not a whole tar archive"
        raise InputError(f"cannot read {archive}: {reason}") from error
    if missing := [name for name in names if name not in files]:
        raise InputError(f"{archive} has no {missing[0]}")
    return files


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with gzip.open(path, "wt", compresslevel=1, newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
