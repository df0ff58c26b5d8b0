"""The headings that people give to columns, and finding the header among the first lines of a table."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from deckg.errors import InputError
from deckg.reading.files import File
from deckg.text import tidy, words

SEPARATORS = ",;\t|"
MAX_COLUMNS = 2_000  # that have a heading
HEADER_WITHIN = 50  # lines from the top of a table

# For each column, its other names, the most telling first.
Names = Mapping[str, Sequence[str]]

PLACE_ID = ("venue id", "poi id", "fsq place id", "fsq id", "business id", "location id", "loc id", "item id")
NAME = ("place name", "venue name", "poi name", "location name", "business name", "title")
CATEGORY = (
    *("category path", "category name", "venue category", "venue category name", "fsq category labels"),
    *("main category", "primary category", "categories", "place type", "type", "kind"),
)
LAT = ("latitude", "lat dd", "gps lat", "gps latitude", "venue lat", "y")
LON = ("longitude", "lng", "long", "lon dd", "gps lon", "gps longitude", "venue lon", "x")
POSITION = ("coordinates", "coords", "lat lon", "lat lng", "lat long", "gps", "geo", "geometry", "wkt")
PERSON = ("user", "person id", "person", "uid", "username", "member id", "visitor id")
# A time of day and a date may stand in two columns.
WHEN: Names = {
    "time": (
        *("timestamp", "date time", "local time", "check in time", "visited at", "created at", "start time"),
        *("utc time", "utc timestamp", "time utc", "timestamp utc", "arrival", "start", "when", "at"),
        *("arrived", "arrived at", "arrival time", "started at", "start timestamp", "visited", "visit time"),
    ),
    "date": ("visit date", "check in date", "start date", "day"),
    "zone": ("time zone", "time zone offset", "utc offset", "tz offset", "tz", "offset"),
}

_UNIT = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?\s*$", re.IGNORECASE)


def key(heading: str) -> str:
    """What is left of a heading without case, punctuation and spacing: "Place ID" and "placeId" agree."""
    return "".join(words(_RECBOLE_TYPE.sub("", heading)))


def recognise(headings: Iterable[str], names: Names) -> dict[str, int]:
    """Where each column stands among `headings`. A unit in brackets, as in "Latitude (°)", is ignored."""
    found: dict[str, int] = {}
    for position, heading in enumerate(headings):
        if heading:
            found.setdefault(key(_UNIT.sub("", heading)), position)
            found.setdefault(key(heading), position)
    columns: dict[str, int] = {}
    for column, others in names.items():
        for name in map(key, (column, *others)):
            if name in found and found[name] not in columns.values():
                columns[column] = found[name]
                break
    return columns


class HeaderLine(NamedTuple):
    line: int  # from 1
    separator: str
    cells: list[str]
    positions: dict[str, int]  # of the recognised columns


def find_header(
    path: File, lines: list[str], names: Names, needs: Sequence[Sequence[str]], chosen: Mapping[str, str]
) -> HeaderLine:
    """The line that, under some separator, has the most of `names`.

    It must have every column of one of the sets in `needs`. `chosen` maps columns to headings where the user
    overrules the usual names.
    """
    if unknown := chosen.keys() - names.keys():
        raise InputError(
            f"there is no column called {min(unknown)!r} to choose; there are {', '.join(names)}"
        )

    def suffices(header: HeaderLine) -> bool:
        return any(header.positions.keys() >= set(columns) for columns in needs)

    candidates = []
    for number, line in enumerate(lines, 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if len(cells) - cells.count("") > MAX_COLUMNS:
                raise InputError(f"{path}, line {number}: over the limit of {MAX_COLUMNS:,} columns")
            candidates.append(HeaderLine(number, separator, cells, _positions(cells, names, chosen)))
    best = max(candidates, key=lambda one: (suffices(one), len(one.positions), -one.line, len(one.cells)))
    seen = f"line {best.line} has {tidy(', '.join(best.cells))[:200]!r}"
    if lacking := [name for column, name in chosen.items() if name and column not in best.positions]:
        raise InputError(f"{path} has no column {lacking[0]!r}; {seen}")
    if not suffices(best):
        wanted = ", or ".join(" + ".join(columns) for columns in needs)
        raise InputError(f"{path} needs a header with the columns {wanted}; {seen}")
    keys = list(map(key, best.cells))
    if twice := [best.cells[at] for at in best.positions.values() if keys.count(keys[at]) > 1]:
        raise InputError(f"{path}, line {best.line}: two columns are called {twice[0]!r}")
    return best


def _positions(cells: list[str], names: Names, chosen: Mapping[str, str]) -> dict[str, int]:
    """A column whose chosen heading is "" is not read at all."""
    keys = [cell and key(cell) for cell in cells] if chosen else []
    picked = {column: keys.index(key(name)) for column, name in chosen.items() if name and key(name) in keys}
    usual = recognise(cells, names).items()
    return {column: at for column, at in usual if column not in chosen and at not in picked.values()} | picked
