"""A catalogue from an OpenStreetMap extract. Ids are OpenStreetMap's own, so they hold across extracts."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from deckg.errors import InputError
from deckg.geography import METRES_A_DEGREE, metres_from
from deckg.pack.kinds import is_office, is_sensitive
from deckg.reading.files import extension
from deckg.reading.values import parse_time
from deckg.text import fold, stems, tidy
from deckg_server.catalogue.area import centre
from deckg_server.catalogue.details import KEYS, details_of, osm_details
from deckg_server.catalogue.entries import Entry, Findings
from deckg_server.catalogue.taxonomy import OSM_GROUPS, TELLING, osm_categories

OSM_IDS = ("node/", "way/", "relation/")

_SAME_PLACE = 50.0  # metres
_FIRST_MAPPED = "2004"  # OpenStreetMap's first year
_NAMES = ("name", "brand", "name:en", "int_name", "official_name")
# Keys that say whom a place is for, with the values that give nothing away. Subkeys count too: lgbtq:men.
_REVEALING = {
    **dict.fromkeys(("lgbtq", "gay", "lesbian"), "no welcome friendly"),
    **dict.fromkeys(
        ("religion", "denomination", "social_facility", "healthcare", "political_party"), "no none"
    ),
    "community_centre:for": "all child juvenile family multigeneration multigenerational student athlete",
}
# Keys whose value is a finer kind: office=company with company=law.
_FINER = ("company", "consulting", "government", "association", "ngo", "community_centre", "massage", "sauna")
_HOMES = "apartments residential house detached semidetached_house terrace bungalow dormitory"
# The tags that are read from a table's columns.
TAGS = (
    *(*OSM_GROUPS, *_NAMES[2:], *_REVEALING, *_FINER, "lgbtq:men", "lgbtq:women", "lgbtq:trans"),
    *("social_facility:for", "wikipedia", *KEYS),
    *("disused", "abandoned", "ruins", "end_date", "access", "building:use", "loc_name", "old_name"),
    *TELLING,
)


def read_osm(path: Path, findings: Findings) -> list[Entry]:
    from osmium import InvalidLocationError

    try:
        return without_doubles(_entries(path, findings), findings)
    except (RuntimeError, ValueError, InvalidLocationError) as error:
        raise InputError(f"{path} is not a whole OpenStreetMap extract: {tidy(str(error))}") from None


def osm_entry(place_id: str, tags: Mapping[str, str], lat: float, lon: float) -> Entry | str:
    """The place that the tags describe, or the reason why they describe none."""
    translated = sorted(key for key in tags if re.fullmatch(r"name:[a-z]{2,3}(-\w+)?", key))
    name = tidy(next(filter(None, map(tags.get, (*_NAMES, *translated))), ""))
    if not name:
        return "without a name"
    if _has_closed(tags) and not osm_categories(tags := _remains(tags)):
        return "closed for good"
    categories = osm_categories(tags)
    if not categories:
        return "that are no kind of place to visit (districts, plain buildings, stops, signposts)"
    sensitive = any(map(is_sensitive, categories[1:])) or is_revealing(tags) or _is_home(tags)
    # Homes and offices stay: they are not offered, and a visit there must not go to the café next door.
    is_offered = not (sensitive or is_sensitive(categories[0]) or is_office(categories[0]))
    if is_offered and tags.get("access", "").lower() in ("private", "no"):
        return "not open to the public"
    return Entry(
        id=place_id,
        name=name,
        category=tidy(categories[0]),
        brand=tidy(tags.get("brand", "")),
        opening_hours=tidy(tags.get("opening_hours", "")),
        lat=lat,
        lon=lon,
        notable="wikidata" in tags or "wikipedia" in tags,
        sensitive=sensitive,
        details=osm_details(tags).merged(details_of(_further(categories))),
    )


def _further(categories: list[str]) -> list[str]:
    """ "Health > Doctor" says nothing more of a "Health > Doctors"."""
    first, *others = (path.rpartition(">")[2] for path in categories)
    return [label for label in others if stems(label) != stems(first)]


def _has_closed(tags: Mapping[str, str]) -> bool:
    flags = (tags.get(key, "").lower() for key in ("disused", "abandoned"))
    if {"yes", "true"} & set(flags) or tags.get("opening_hours", "").lower() in ("closed", "off"):
        return True
    date = _iso_date(tags.get("end_date", ""))
    if not date or ("historic" in tags and date < _FIRST_MAPPED):  # the end of what a museum once was
        return False
    return date < datetime.now(UTC).isoformat()[: len(date)]


def _iso_date(text: str) -> str:
    """As much of year, month and day as the text gives. A spreadsheet may have rewritten it."""
    if found := re.match(r"\d{4}(-\d\d){0,2}(?![\d/.])", text):
        return found[0]
    for day_first in (True, False) if text else ():
        with suppress(ValueError):
            return parse_time(text, partial(bool, day_first)).date().isoformat()
    return found[0] if (found := re.search(r"\b\d{4}\b", text)) else ""


def _remains(tags: Mapping[str, str]) -> Mapping[str, str]:
    """The tags that outlast a closure: a ruin is still a sight."""
    left = {
        key: value
        for key, value in tags.items()
        if key not in OSM_GROUPS or key in ("historic", "natural") or value in ("attraction", "viewpoint")
    }
    if tags.get("ruins") == "yes" or tags.get("building") == "ruins":
        left.setdefault("historic", "ruins")
    return left if "historic" in left or "natural" in left else {}


def is_revealing(tags: Mapping[str, str]) -> bool:
    """Whether a secondary tag says something sensitive about those who go there."""
    for key, value in tags.items():
        harmless = _REVEALING.get(key) or _REVEALING.get(key.partition(":")[0])
        if harmless and not set(value.lower().replace(";", " ").split()) <= {*harmless.split(), "false", "0"}:
            return True
    return any(is_sensitive(tags[key]) for key in _FINER if key in tags)


def _is_home(tags: Mapping[str, str]) -> bool:
    """A listed house is somebody's home still, unless another tag opens it to the public."""
    lived_in = tags.get("building") in _HOMES.split() or tags.get("building:use") in _HOMES.split()
    return lived_in and not osm_categories(
        {k: v for k, v in tags.items() if k not in ("building", "historic")}
    )


def is_extract(path: Path) -> bool:
    return extension(path) in (".pbf", ".osm")


def open_extract(path: Path) -> Any:
    """osmium would fetch a relative path that looks like a URL, and knows extensions in lower case only."""
    from osmium.io import File

    return File(str(path.absolute()), {".pbf": "pbf", ".gz": "osm.gz"}.get(path.suffix.lower(), "osm"))


class WithoutWayZero:
    """A filter, which drops what it returns True for. osmium crashes on an outline with a way of id 0."""

    def relation(self, relation: Any) -> bool:
        return any(member.ref == 0 for member in relation.members)


def _entries(path: Path, findings: Findings) -> Iterator[Entry]:
    import osmium
    from osmium.filter import KeyFilter

    # These filters run in C++, and keep nameless trees and houses from ever reaching Python.
    named, tagged = KeyFilter(*_NAMES, "amenity", "shop", "tourism"), KeyFilter(*OSM_GROUPS)
    relations, outlined = set(), set()
    items = osmium.FileProcessor(open_extract(path)).with_areas(named, tagged, WithoutWayZero())
    item: Any
    for item in items.with_filter(named).with_filter(tagged):
        if item.is_relation():
            if item.tags.get("type") == "multipolygon":
                relations.add(item.id)
            continue
        if item.is_node():
            place_id, nodes = f"node/{item.id}", [item]
        elif item.is_way():  # not as an area: a way that the extract's edge cuts still has a position
            place_id, nodes = f"way/{item.id}", item.nodes
        elif item.from_way():
            continue
        else:
            outlined.add(item.orig_id())
            place_id, nodes = f"relation/{item.orig_id()}", max(item.outer_rings(), key=len, default=[])
        entry = osm_entry(place_id, dict(item.tags), math.nan, math.nan)
        if isinstance(entry, str):
            findings.skipped[entry] += 1
        elif points := [(node.lon, node.lat) for node in nodes if node.location.valid()]:
            lat, lon = centre(points)
            yield entry._replace(lat=lat, lon=lon)
        else:
            findings.skipped["whose outline is not in the extract"] += 1
    findings.skipped["whose outline is not in the extract"] += len(relations - outlined)


def without_doubles(entries: Iterable[Entry], findings: Findings) -> list[Entry]:
    """Mappers often draw a place both as a point and as an outline. The point takes the facts of both."""
    kept: list[Entry] = []
    namesakes: dict[tuple[str, str, int], list[int]] = defaultdict(list)
    for entry in entries:
        if not entry.id.startswith(OSM_IDS) or math.isnan(entry.lat):
            kept.append(entry)
            continue
        name, band = fold(entry.name), int(entry.lat * METRES_A_DEGREE // _SAME_PLACE)
        nearby = (
            row for step in (-1, 0, 1) for row in namesakes.get((name, entry.category, band + step), ())
        )
        apart = partial(metres_from, entry.lat, entry.lon)
        row = next((row for row in nearby if apart(kept[row].lat, kept[row].lon) < _SAME_PLACE), None)
        if row is None:
            namesakes[name, entry.category, band].append(len(kept))
            kept.append(entry)
            continue
        findings.skipped["mapped twice"] += 1
        first = kept[row]
        kept[row] = first._replace(
            brand=first.brand or entry.brand,
            opening_hours=first.opening_hours or entry.opening_hours,
            notable=first.notable or entry.notable,
            sensitive=first.sensitive or entry.sensitive,
            details=first.details.merged(entry.details),
        )
    return kept
