"""Checks on what an app passes to `Device`, so that a wrong type is an InputError that names the argument."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, time, tzinfo
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from deckg.errors import InputError
from deckg.geography import check_position, looks_swapped
from deckg.history.formats import Point
from deckg.history.stays import Fix
from deckg.pack.catalogue import Catalogue
from deckg.reading.files import File, TemporaryCopy

MAX_RESULTS = 10_000
MAX_FIXES = 50_000  # in one call
_SAMPLE = 256  # places; rows are in the order of a hash, so the first ones lie all over the city


def of_type(name: str, value: object, kind: Any, in_words: str) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be {in_words}, not {type(value).__name__}")
    return value


def text(name: str, value: object) -> str:
    """A terminal that is not UTF-8 hands over lone surrogates, which nothing can store."""
    return str(of_type(name, value, str, "text")).encode(errors="replace").decode()


def optional_text(name: str, value: object) -> str | None:
    return None if value is None else text(name, value)


def whole_number(name: str, value: object) -> int:
    return int(of_type(name, value, Integral, "a whole number"))


def path(name: str, value: object) -> Path:
    return Path(of_type(name, value, str | PathLike, "a path")).expanduser()


def file(name: str, value: object) -> File:
    return value if isinstance(value, TemporaryCopy) else path(name, value)


def position(name: str, value: Any, catalogue: Catalogue | None) -> tuple[float, float]:
    try:
        lat, lon = map(float, () if isinstance(value, str | bytes) else value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a (latitude, longitude) pair, not {value!r:.60}") from None
    check_position(lat, lon)
    if catalogue and looks_swapped(lat, lon, catalogue.lat[:_SAMPLE], catalogue.lon[:_SAMPLE]):
        raise InputError(f"{lat},{lon} is far from this city, and {lon},{lat} is in it; give latitude first")
    return lat, lon


def track(name: str, value: object, catalogue: Catalogue | None) -> list[Point]:
    points = []
    for fix in of_type(name, value, Iterable, "a list of deckg.Fix"):
        of_type(f"each of {name}", fix, Fix, "a deckg.Fix")
        at = moment(of_type("a fix's time", fix.at, datetime, "a datetime"), catalogue)
        accuracy = of_type("a fix's accuracy", fix.accuracy, Real | None, "a number of metres")
        lat, lon = position("a fix's position", (fix.lat, fix.lon), None)
        points.append((at.timestamp(), lat, lon, math.nan if accuracy is None else float(accuracy)))
        if len(points) > MAX_FIXES:
            raise InputError(f"more than the limit of {MAX_FIXES:,} fixes at once; send them in batches")
    return points


def count(n: int) -> int:
    if not 1 <= (n := whole_number("n", n)) <= MAX_RESULTS:
        raise InputError(f"n must be from 1 to {MAX_RESULTS:,}, not {n}")
    return n


def radius(within: object, near: object) -> float:
    if near is None:
        raise InputError("within needs near, the position to measure from")
    if not 0 < (metres := of_type("within", within, Real, "a number of metres")) < 1e8:
        raise InputError(f"within must be more than 0 metres and fit on Earth, not {metres}")
    return float(metres)


def device_name(name: object) -> str:
    return text("name", name).strip().lower()


def chosen_columns(pairs: Sequence[str]) -> dict[str, str]:
    """The `columns` of an import, as the command and the API take them."""
    if any("=" not in pair for pair in pairs):
        raise InputError("a column is given as NAME=HEADING, such as time=Arrived")
    return dict(pair.split("=", 1) for pair in pairs)


def headings(name: str, value: object) -> dict[str, str]:
    chosen = of_type(name, value, Mapping, 'a mapping such as {"time": "Arrived"}')
    return {column: text("a heading", heading) for column, heading in chosen.items()}


def zone(name: str, value: object) -> tzinfo:
    from deckg.reading.values import parse_zone

    try:
        return parse_zone(text(name, value))
    except ValueError as error:
        raise InputError(str(error)) from None


def moment(at: datetime | time | None, catalogue: Catalogue | None) -> datetime:
    """`at` with its UTC offset. None is now, and a naive time or a time of day is on the city's clock."""
    clock = catalogue.clock if catalogue else None
    if at is None:
        return datetime.now(UTC).astimezone(clock)
    if isinstance(at, time):
        at = datetime.combine(datetime.now(at.tzinfo or clock), at)
    if not isinstance(at, datetime):
        raise InputError(f"a time must be a datetime, not {type(at).__name__}")
    if not 1900 <= at.year < 2200:
        raise InputError(f"a time must be between the years 1900 and 2199, not in {at.year}")
    if at.utcoffset() is not None:
        return at
    return at.replace(tzinfo=clock) if clock else at.astimezone()
