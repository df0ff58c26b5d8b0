"""A catalogue as a CSV table."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from deckg.arrays import Array
from deckg.errors import InputError
from deckg.reading.table import Rows, Table, key
from deckg_server.catalogue import entries
from deckg_server.catalogue.details import NO_DETAILS, Details, details_of
from deckg_server.catalogue.entries import Entry
from deckg_server.catalogue.osm import OSM_IDS, TAGS, without_doubles
from deckg_server.catalogue.publishers import FACTS, completed, first_category, labels
from deckg_server.catalogue.tables import Places
from deckg_server.catalogue.taxonomy import OSM_GROUPS

_COLUMNS = entries.COLUMNS | dict.fromkeys(FACTS, ()) | {"osm_type": ()}


def read_spreadsheet(path: Path, findings: entries.Findings) -> Places:
    needs = [("place_id",), ("name", "lat", "lon")]
    table = Table(path, _COLUMNS, needs, max_lines=entries.MAX_PLACES)
    rows = table.read()
    findings.lines = rows.lines
    if renamed := [
        f"{heading} as {column}"
        for column, heading in table.headings.items()
        if heading not in (column, "@type")
    ]:
        findings.notes.append(f"Read the columns {', '.join(renamed)}")
    if table.unused:
        findings.notes.append(f"Ignored the columns {', '.join(table.unused)}")

    lat, lon = np.array(rows.positions()).T.copy()
    if "place_id" in table:
        ids = rows.filled("place_id")
    else:
        ids = rows.parsed("name", entries.derived_id, rows.texts("name"), lat.tolist(), lon.tolist())
        findings.notes.append("Made ids from names and positions; add a place_id column to survive renaming")

    def column(name: str, parse: Callable[[str], object]) -> Array:
        return np.array(rows.parsed(name, cache(parse)))

    categories, also_sensitive, further = zip(*rows.parsed("category", cache(first_category)), strict=True)
    places = Places(
        ids=ids,
        names=rows.texts("name"),
        categories=list(categories),
        brands=rows.texts("brand"),
        segments=rows.texts("segment"),
        opening_hours=rows.texts("opening_hours"),
        lat=lat,
        lon=lon,
        weight=np.array(rows.parsed("weight", entries.check_weight, rows.numbers("weight"))),
        notable=column("wikidata", entries.is_notable),
        sensitive=column("sensitive", entries.parse_flag) | also_sensitive,
        vouched=np.zeros(len(ids), bool),
        details=list(map(Details.merged, read_details(rows), further)),
    )
    if rows.columns.keys() <= entries.COLUMNS.keys() and not _overture_columns(table):
        return places
    kept = without_doubles(_completed(places, rows, findings), findings)
    lines = dict(zip(_osm_ids(places, rows), rows.lines, strict=True))
    findings.lines = [lines[entry.id] for entry in kept] if len(lines) == len(rows) else []
    return entries.collect(path, kept)


def read_details(rows: Rows) -> list[Details]:
    if rows.columns.keys().isdisjoint(Details._fields):
        return [NO_DETAILS] * len(rows)
    cells = zip(*map(rows.texts, Details._fields), strict=True)
    return [details_of(labels(tags), labels(names), *others) for tags, names, *others in cells]


def _completed(places: Places, rows: Rows, findings: entries.Findings) -> Iterator[Entry]:
    """For a table that was exported from OpenStreetMap, Overture or Foursquare."""
    ids, headings = _osm_ids(places, rows), rows.table.headings
    from_osm = key(headings.get("place_id", "")) == "osmid" or headings.get("place_id") == "@id"
    from_osm = (from_osm or ids[0].startswith(OSM_IDS)) and not rows.columns.keys().isdisjoint(TAGS)
    columns = {
        name: cells
        for name, cells in rows.columns.items()
        if (from_osm or name not in OSM_GROUPS) and not (name == "category" and _holds_osm_types(cells))
    } | {fact: rows.columns[column] for fact, column in _overture_columns(rows.table).items()}
    categories = places.categories if any(places.categories) else rows.texts("amenity")
    texts = places.names, categories, places.brands, places.segments, places.opening_hours
    numbers = places.lat, places.lon, places.weight, places.notable, places.sensitive
    lists = ids, *texts, *(column.tolist() for column in numbers), places.details
    for row, fields in enumerate(zip(*lists, strict=True)):
        try:
            entry = completed(
                Entry(*fields), {name: cells[row] for name, cells in columns.items() if cells[row]}
            )
        except ValueError as error:
            raise InputError(f"{rows.where(row)}: {error}") from None
        if isinstance(entry, str):
            findings.skipped[entry] += 1
        else:
            yield entry


def _osm_ids(places: Places, rows: Rows) -> list[str]:
    """Overpass writes `node/101` as two cells, and a column called `@type` looks like the category."""
    types = rows.texts("osm_type" if "osm_type" in rows.table else "category")
    if not (_holds_osm_types(types) and all(map(str.isdigit, places.ids))):
        return places.ids
    return [f"{key(kind)}/{number}" for kind, number in zip(types, places.ids, strict=True)]


def _holds_osm_types(cells: list[str]) -> bool:
    return all(f"{key(cell)}/" in OSM_IDS for cell in set(cells))


def _overture_columns(table: Table) -> dict[str, str]:
    """Overture's facts that were recognised as one of a catalogue's own columns, such as `primary_name`."""
    own = {key(table.headings[column]): column for column in ("name", "category") if column in table}
    return {fact: own[key(fact)] for fact in FACTS if fact not in TAGS and key(fact) in own}
