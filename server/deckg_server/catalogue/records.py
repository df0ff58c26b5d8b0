"""Catalogues whose places are records with properties: GeoJSON and Parquet.

The properties may be Overture's, OpenStreetMap's tags (as Overpass exports them) or a table's columns.
"""

import glob
import math
import struct
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from deckg.errors import InputError
from deckg.reading.jsonstream import dig, records, text_of
from deckg.reading.table import recognise
from deckg.reading.values import parse_degrees, parse_number, usable_position
from deckg.text import tidy
from deckg_server.catalogue import entries
from deckg_server.catalogue.area import Box, centre
from deckg_server.catalogue.details import details_of
from deckg_server.catalogue.entries import Entry, Findings
from deckg_server.catalogue.osm import without_doubles
from deckg_server.catalogue.publishers import FACTS, completed, first_category, labels, overture_name

MAX_FEATURE_VALUES = 5_000_000

Record = tuple[Mapping[str, Any], Any]  # properties, and a GeoJSON geometry or None


def read_geojson(path: Path, findings: Findings) -> list[Entry]:
    """Read a FeatureCollection, an array of features, or one feature a line."""

    def features() -> Iterator[Record]:
        for feature in records(path, {"features"}, max_values=MAX_FEATURE_VALUES):
            if "geometry" not in feature and "properties" not in feature:
                yield feature, None
                continue
            properties = feature["properties"] if isinstance(feature.get("properties"), dict) else {}
            # A feature's own id is often just its row number, so an id among the properties wins.
            if "id" in feature and "place_id" not in _columns(tuple(properties)):
                properties["id"] = feature["id"]
            yield properties, feature.get("geometry")

    return without_doubles(_entries(path, features(), findings), findings)


def read_parquet(path: Path, box: Box | None, findings: Findings) -> Iterator[Entry]:
    import duckdb

    def rows() -> Iterator[Record]:
        offline: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        with duckdb.connect(config=offline) as database:
            source, file = "FROM read_parquet(?)", [glob.escape(str(path.absolute()))]
            columns = [column[0] for column in database.execute(f"DESCRIBE {source}", file).fetchall()]
            wanted = {*_columns(tuple(columns)).values(), *FACTS, "geometry"}
            wanted |= {fact.partition(".")[0] for fact in FACTS}
            names = [name for name in columns if name in wanted]
            if not names:
                raise InputError(f"{path} has none of a catalogue's columns, such as id, name and geometry")
            if box and "bbox" in columns and box.west < box.east:
                # Lets DuckDB pass over most of a continent. The swapped box is there for the diagnosis.
                inside = "(bbox.xmax >= {} AND bbox.ymax >= {} AND bbox.xmin <= {} AND bbox.ymin <= {})"
                [(total,)] = database.execute(f"SELECT count(*) {source}", file).fetchall()
                source += f" WHERE {inside.format(*box)} OR {inside.format(box[1], box[0], box[3], box[2])}"
                [(near,)] = database.execute(f"SELECT count(*) {source}", file).fetchall()
                findings.skipped["outside the box"] += total - near
            quoted = ", ".join('"{}"'.format(name.replace('"', '""')) for name in names)
            result = database.execute(f"SELECT {quoted} {source}", file)
            while batch := result.fetchmany(10_000):
                for row in batch:
                    properties = dict(zip(names, row, strict=True))
                    yield properties, _wkb_point(properties.pop("geometry", None))

    try:
        yield from _entries(path, rows(), findings)
    except duckdb.Error as error:
        raise InputError(f"cannot read {path} as Parquet: {tidy(str(error))[:200]}") from None


def _entries(path: Path, found: Iterable[Record], findings: Findings) -> Iterator[Entry]:
    for number, (properties, geometry) in enumerate(found, 1):
        try:
            entry = _entry(properties, geometry)
        except ValueError as error:
            raise InputError(f"{path}, place number {number}: {error}") from None
        if isinstance(entry, str):
            findings.skipped[entry] += 1
        else:
            yield entry


def _entry(properties: Mapping[str, Any], geometry: Any) -> Entry | str:
    """The place, or the reason to skip it."""
    cells = dict.fromkeys(entries.COLUMNS, "")
    cells |= {column: text_of(properties[name]) for column, name in _columns(tuple(properties)).items()}
    if outline := _outline(geometry):
        lat, lon = usable_position(*centre(outline))
    else:
        lat, lon = usable_position(parse_degrees(cells["lat"]), parse_degrees(cells["lon"]))
    name = overture_name(properties) or cells["name"]
    if not cells["place_id"] and not name:
        return "without a name or an id"
    place_id = cells["place_id"] or entries.derived_id(name, lat, lon)

    values = {column: properties[name] for column, name in _columns(tuple(properties)).items()}
    category, sensitive, further = first_category(values.get("category"))
    listed = labels(values.get("tags")), labels(values.get("other_names"))
    entry = Entry(
        id=place_id,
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
    return completed(entry, properties)


@lru_cache(maxsize=1_000)
def _columns(keys: tuple[str, ...]) -> dict[str, str]:
    return {column: keys[position] for column, position in recognise(keys, entries.COLUMNS).items()}


def _outline(geometry: Any) -> list[list[float]]:
    """The points of a geometry; of one with several parts or rings, those of the part with the most."""
    points = dig(geometry, "coordinates") or dig(geometry, "geometries", 0, "coordinates")
    if not points:
        return []
    try:
        if not isinstance(points[0], list):
            points = [points]
        while isinstance(points[0][0], list):
            points = max(points, key=lambda part: len(part[0] if isinstance(part[0][0], list) else part))
        return [[float(point[0]), float(point[1])] for point in points]
    except (TypeError, ValueError, LookupError):
        raise ValueError("its coordinates are not pairs of longitude and latitude") from None


def _wkb_point(geometry: Any) -> dict[str, Any] | None:
    if not isinstance(geometry, bytes):
        return None
    layout = "<xIdd" if geometry[:1] == b"\x01" else ">xIdd"
    kind, lon, lat = struct.unpack_from(layout, geometry) if len(geometry) >= 21 else (0, math.nan, math.nan)
    if kind % 1000 != 1:
        raise InputError("a Parquet catalogue must hold points, as Overture's places theme does")
    return {"coordinates": [lon, lat]}
