"""What every catalogue format is read into, before the checks that they share."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deckg.errors import InputError
from deckg.reading.headings import CATEGORY, LAT, LON, NAME, PLACE_ID, POSITION
from deckg.reading.values import MISSING
from deckg.text import words
from deckg_server.catalogue.details import NO_DETAILS, Details
from deckg_server.catalogue.tables import Places

MAX_PLACES = 5_000_000
MAX_WEIGHT = 1_000_000

COLUMNS = {
    "place_id": (*PLACE_ID, "id", "uuid", "osm id", "object id", "fid", "feature id"),
    "name": (*NAME, "primary name", "names primary", "item name", "place", "venue"),
    "category": CATEGORY,
    "brand": ("brand name", "chain"),
    "segment": ("segment id", "region id"),
    "lat": LAT,
    "lon": LON,
    "position": POSITION,
    "opening_hours": ("hours", "open hours", "opening times"),
    "weight": ("prominence",),
    "wikidata": ("wikidata id", "notable"),
    "sensitive": ("is sensitive",),
    # The fields of `Details`.
    "tags": ("keywords", "features"),
    "other_names": ("alternative names", "alternate names", "alt names", "aliases"),
    "address": ("street address", "full address", "formatted address", "freeform", "addresses freeform"),
    "website": ("url", "web", "homepage"),
    "phone": ("telephone", "tel", "phone number"),
}


class Entry(NamedTuple):
    """One place, with the fields of `Places` in their order."""

    id: str
    name: str
    category: str
    brand: str = ""
    segment: str = ""
    opening_hours: str = ""
    lat: float = math.nan
    lon: float = math.nan
    weight: float = 1.0
    notable: bool = False
    sensitive: bool = False
    details: Details = NO_DETAILS


@dataclass
class Findings:
    """What a reader has to tell the operator."""

    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    notes: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of each place, if the format has lines


def limited(path: Path, entries: Iterable[Entry]) -> Iterator[Entry]:
    for number, entry in enumerate(entries, 1):
        if number > MAX_PLACES:
            raise InputError(
                f"{path} has more than the limit of {MAX_PLACES:,} places; cut a smaller extract"
            )
        yield entry


def collect(path: Path, entries: Iterable[Entry]) -> Places:
    texts: list[list[str]] = [[] for _ in range(6)]
    numbers, details = [], []
    for entry in limited(path, entries):
        for column, text in zip(texts, entry[:6], strict=True):
            column.append(text)
        numbers.append(entry[6:-1])
        details.append(entry.details)
    ids, names, categories, brands, segments, hours = texts
    lat, lon, weight, notable, sensitive = np.array(numbers, dtype=float).reshape(-1, 5).T.copy()
    flags = notable > 0, sensitive > 0, np.zeros(len(ids), bool)
    return Places(ids, names, categories, brands, segments, hours, lat, lon, weight, *flags, details)


def derived_id(name: str, lat: float, lon: float) -> str:
    """An id for a place that has none. It survives reordering, but not renaming or moving."""
    if not name or math.isnan(lat):
        raise ValueError("a place without an id needs a name and a position")
    return hashlib.sha256(f"{' '.join(words(name))} {lat:.5f} {lon:.5f}".encode()).hexdigest()[:16]


def category_path(text: str) -> str:
    return "" if text.lower() in MISSING else " > ".join(filter(None, map(str.strip, text.split(">"))))


def check_weight(weight: float) -> float:
    if weight < 0 or weight > MAX_WEIGHT:
        raise ValueError(f"the weight {weight:g} is not between 0 and {MAX_WEIGHT:,}")
    return 1.0 if math.isnan(weight) else weight


def parse_flag(text: str) -> bool:
    if text.lower() in ("yes", "y", "true", "t", "1", "1.0", "x"):
        return True
    if text.lower() in MISSING or text.lower() in ("no", "n", "false", "f", "0", "0.0"):
        return False
    raise ValueError(f"{text[:40]!r} should be yes or no")


def is_notable(wikidata: str) -> bool:
    """A Wikidata id or link, or a plain yes."""
    return wikidata.lower() not in MISSING and wikidata.lower() not in ("no", "false", "0")
