"""Checks on what an app passes to `Device`, so that a wrong type is an InputError that names the argument."""

from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from deckg.errors import InputError
from deckg.geography import check_position, looks_swapped
from deckg.pack.catalogue import Catalogue

_SAMPLE = 256  # places; rows are in the order of a hash, so the first ones lie all over the city


def of_type(name: str, value: object, kind: Any, in_words: str) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be {in_words}, not {type(value).__name__}")
    return value


def text(name: str, value: object) -> str:
    """A terminal that is not UTF-8 hands over lone surrogates, which nothing can store."""
    return str(of_type(name, value, str, "text")).encode(errors="replace").decode()


def whole_number(name: str, value: object) -> int:
    return int(of_type(name, value, Integral, "a whole number"))


def path(name: str, value: object) -> Path:
    return Path(of_type(name, value, str | PathLike, "a path")).expanduser()


def position(name: str, value: Any, catalogue: Catalogue | None) -> tuple[float, float]:
    try:
        lat, lon = map(float, () if isinstance(value, str | bytes) else value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a (latitude, longitude) pair, not {value!r:.60}") from None
    check_position(lat, lon)
    if catalogue and looks_swapped(lat, lon, catalogue.lat[:_SAMPLE], catalogue.lon[:_SAMPLE]):
        raise InputError(f"{lat},{lon} is far from this city, and {lon},{lat} is in it; give latitude first")
    return lat, lon
