"""A place from its properties, which mean the same as a table's row, a GeoJSON feature or a Parquet record.

They may be a catalogue's own columns, or a publisher's *facts*: nested, flattened, or structs as text.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from deckg.errors import InputError
from deckg.reading.headings import key
from deckg.reading.jsonstream import dig, text_of
from deckg.reading.values import (
    MISSING,
    is_position,
    parse_degrees,
    parse_number,
    parse_position,
    usable_position,
)
from deckg_server.catalogue import entries
from deckg_server.catalogue.columns import ChosenColumns
from deckg_server.catalogue.details import details_of
from deckg_server.catalogue.entries import COLUMNS, Entry, Findings
from deckg_server.catalogue.nested import unflattened
from deckg_server.catalogue.osm import OSM_IDS, without_doubles
from deckg_server.catalogue.publishers import (
    FACTS,
    NESTED,
    completed,
    first_category,
    is_tagged,
    labels,
    overture_name,
)
from deckg_server.catalogue.shapes import position_of

Properties = Mapping[str, Any]

_TAG_MAPS = ("tags", "other_tags", "all_tags")  # where exports of OpenStreetMap keep the tags
_OSM_ID_HEADINGS = ("@id", "osm_id", "osmid")
_OSM_TYPES = ("osm_type", "element_type", "element", "type")
_SHAPES = ("geometry", "geom", "the_geom", "wkb_geometry", "wkt")
_CORNERS = (("xmin", "ymin"), ("xmax", "ymax"), ("minlon", "minlat"), ("maxlon", "maxlat"), ("lon", "lat"))
_FACTS = {
    key(fact): fact
    for fact in (*FACTS, *NESTED, *_TAG_MAPS, *_OSM_TYPES, *_SHAPES, "center", "bounds", "bbox")
}
_SUBKEY = re.compile(r"((?:\w+_)?name|lgbtq|gay|lesbian|social_facility|healthcare):[\w-]+|name_[a-z]{2}")


def is_fact(heading: str) -> bool:
    return _fact(heading) is not None


def read_properties(
    path: Path,
    places: Iterable[Properties],
    chosen: ChosenColumns,
    findings: Findings,
    lines: Sequence[int] = (),
) -> list[Entry]:
    """`lines` are those of the places, if the format has lines."""
    line_of: dict[str, list[int]] = {}

    @lru_cache(maxsize=1_000)
    def headings(names: tuple[str, ...]) -> dict[str, str]:
        return chosen.headings(names, COLUMNS)

    def read() -> Iterator[Entry]:
        for number, properties in enumerate(map(_with_tags, places)):
            try:
                entry = _entry(properties, headings(tuple(properties)))
            except ValueError as error:
                where = f"line {lines[number]}" if lines else f"place number {number + 1}"
                raise InputError(f"{path}, {where}: {error}") from None
            if isinstance(entry, str):
                findings.skipped[entry] += 1
                continue
            if lines:
                line_of.setdefault(entry.id, []).append(lines[number])
            yield entry

    kept = without_doubles(entries.limited(path, read()), findings)
    findings.lines = [line_of[entry.id].pop(0) for entry in kept] if lines else []
    return kept


@lru_cache(maxsize=10_000)
def _fact(heading: str) -> str | None:
    """The publisher's own spelling: names.primary for "Names Primary"."""
    if _SUBKEY.fullmatch(tag := heading.lower()):
        return tag if ":" in tag else tag.replace("_", ":")
    return _FACTS.get(key(heading))


def _with_tags(properties: Properties) -> Properties:
    for heading in [heading for heading in properties if _fact(heading) in _TAG_MAPS]:
        if isinstance(tags := unflattened(properties[heading]), dict):
            given = {name: value for name, value in properties.items() if value not in (None, "")}
            properties = {str(name): value for name, value in tags.items()} | given | {heading: None}
    return properties


def _entry(properties: Properties, headings: Mapping[str, str]) -> Entry | str:
    """The place, or the reason to skip it."""
    facts = {
        fact: unflattened(value) if fact in NESTED else value
        for heading, value in properties.items()
        if (fact := _fact(heading)) and value not in (None, "")
    }
    structs = {heading for heading in headings.values() if isinstance(facts.get(_fact(heading) or ""), dict)}
    values = {column: properties[heading] for column, heading in headings.items() if heading not in structs}
    place_id = _osm_id(text_of(values.get("place_id")), facts)
    from_osm = place_id.startswith(OSM_IDS) or headings.get("place_id", "").lower() in _OSM_ID_HEADINGS
    if from_osm and key(headings.get("category", "")) == "type":  # node, or multipolygon
        values.pop("category", None)
    category, sensitive, further = first_category(values.get("category"), headings.get("category", ""))
    if tagged := not category and (from_osm or is_tagged(facts)):
        # As tags, these two are a kind of square and a peak's height.
        values = {c: value for c, value in values.items() if headings[c] not in ("place", "prominence")}
    cells = dict.fromkeys(COLUMNS, "") | {column: text_of(value) for column, value in values.items()}

    lat, lon = _position(cells, facts)
    name = overture_name(facts) or cells["name"]
    if not place_id and not name:
        return "without a name or an id"
    listed = labels(values.get("tags")), labels(values.get("other_names"))
    entry = Entry(
        id=place_id or entries.derived_id(name, lat, lon),
        name=name,
        category=category,
        brand=cells["brand"],
        segment=cells["segment"],
        opening_hours=cells["opening_hours"],
        lat=lat,
        lon=lon,
        weight=entries.check_weight(parse_number(cells["weight"])),
        notable=entries.is_notable(cells["wikidata"]),
        sensitive=entries.parse_flag(cells["sensitive"]) or sensitive,
        details=details_of(*listed, cells["address"], cells["website"], cells["phone"]).merged(further),
    )
    return completed(entry, facts, tagged=tagged)


def _osm_id(place_id: str, facts: Properties) -> str:
    """Exports often write `node/101` as two properties."""
    if not place_id.isdigit():
        return place_id
    kinds = (f"{key(text_of(facts.get(name)))}/" for name in _OSM_TYPES)
    return next((kind for kind in kinds if kind in OSM_IDS), "") + place_id


def _position(cells: Mapping[str, str], facts: Properties) -> tuple[float, float]:
    for shape in filter(facts.__contains__, _SHAPES):
        if not math.isnan((position := position_of(facts[shape]))[0]):
            return position
    if cells["lat"].lower() not in MISSING:
        return usable_position(parse_degrees(cells["lat"]), parse_degrees(cells["lon"]))
    if is_position(cells["position"]):
        return parse_position(cells["position"])
    box = unflattened(facts.get("bbox")) or facts.get("bounds") or facts.get("center")
    points = [[dig(box, lon), dig(box, lat)] for lon, lat in _CORNERS]
    return position_of({"coordinates": [point for point in points if None not in point]})
