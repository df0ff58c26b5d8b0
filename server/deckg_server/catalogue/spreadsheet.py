"""A catalogue as a table. A plain one is read by column, which is many times faster than by place."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from deckg.arrays import Array
from deckg.reading.headings import key
from deckg.reading.table import Rows, Table
from deckg_server.catalogue import entries
from deckg_server.catalogue.columns import ChosenColumns, ids_in
from deckg_server.catalogue.details import NO_DETAILS, Details, details_of
from deckg_server.catalogue.properties import Properties, is_fact, read_properties
from deckg_server.catalogue.publishers import first_category, labels
from deckg_server.catalogue.tables import Places

_NEEDS = [("place_id",), ("name", "lat", "lon"), ("name", "position")]
_PLAIN = {"categories", "brand", "tags", "type"}  # headings that a publisher and an operator may both use


def read_spreadsheet(path: Path, chosen: ChosenColumns, findings: entries.Findings) -> Places:
    table = chosen.table(path, entries.COLUMNS, _NEEDS, max_lines=entries.MAX_PLACES)
    if renamed := [
        f"{heading} as {column}"
        for column, heading in table.headings.items()
        if heading not in (column, "@type")
    ]:
        findings.notes.append(f"Read the columns {', '.join(renamed)}")
    if ignored := [heading for heading in table.unused if not is_fact(heading)]:
        findings.notes.append(f"Ignored the columns {', '.join(ignored)}")
    if "place_id" not in table:
        findings.notes.append("Made ids from names and positions; add a place_id column to survive renaming")

    if facts := [heading for heading in table.unused if is_fact(heading)]:
        # No fact may take the name of one of the catalogue's own columns.
        headings = table.headings | {f"fact {heading}": heading for heading in facts}
        table = Table(
            path, dict.fromkeys(headings, ()), _NEEDS, max_lines=entries.MAX_PLACES, chosen=headings
        )
    rows = table.read()
    findings.lines = rows.lines
    if facts or _has_facts(rows):
        return entries.collect(path, read_properties(path, _properties(rows), chosen, findings, rows.lines))
    return _by_column(rows)


def _has_facts(rows: Rows) -> bool:
    """Among the columns that were recognised as a catalogue's own: `primary_name`, or structs as text."""
    headings = rows.table.headings
    if any(is_fact(headings[column]) and key(headings[column]) not in _PLAIN for column in headings):
        return True
    cells = (cell for column in ("category", "brand", "tags") for cell in rows.columns.get(column, ()))
    return any(cell.startswith(("{", "[(", '"')) for cell in cells)


def _properties(rows: Rows) -> Iterator[Properties]:
    """Numbers are parsed here, since only the whole column shows whether a comma is a decimal one."""
    columns: dict[str, Any] = dict(rows.columns)
    if "place_id" in columns:
        columns["place_id"] = ids_in(rows, "place_id")
    if "lat" in columns or "lon" in columns:
        columns["lat"], columns["lon"] = np.reshape(rows.positions(), (-1, 2)).T.tolist()
    if rows.table.headings.get("weight", "prominence") != "prominence":  # which may be a peak's, in metres
        columns["weight"] = rows.numbers("weight")
    headings = [rows.table.headings[column] for column in columns]
    return (dict(zip(headings, cells, strict=True)) for cells in zip(*columns.values(), strict=True))


def _by_column(rows: Rows) -> Places:
    lat, lon = np.array(rows.positions()).T.copy()
    if "place_id" in rows.table:
        ids = ids_in(rows, "place_id")
    else:
        ids = rows.parsed("name", entries.derived_id, rows.texts("name"), lat.tolist(), lon.tolist())

    def column(name: str, parse: Callable[[str], object]) -> Array:
        return np.array(rows.parsed(name, cache(parse)))

    category = cache(partial(first_category, heading=rows.table.headings.get("category", "")))
    kinds = rows.parsed("category", category)
    return Places(
        ids=ids,
        names=rows.texts("name"),
        categories=[path for path, _, _ in kinds],
        brands=rows.texts("brand"),
        segments=rows.texts("segment"),
        opening_hours=rows.texts("opening_hours"),
        lat=lat,
        lon=lon,
        weight=np.array(rows.parsed("weight", entries.check_weight, rows.numbers("weight"))),
        notable=column("wikidata", entries.is_notable),
        sensitive=column("sensitive", entries.parse_flag) | [sensitive for _, sensitive, _ in kinds],
        vouched=np.zeros(len(ids), bool),
        details=list(map(Details.merged, read_details(rows), (further for _, _, further in kinds))),
    )


def read_details(rows: Rows) -> list[Details]:
    if rows.columns.keys().isdisjoint(Details._fields):
        return [NO_DETAILS] * len(rows)
    return list(map(cache(_details), *map(rows.texts, Details._fields)))


def _details(tags: str, other_names: str, *contacts: str) -> Details:
    return details_of(labels(tags), labels(other_names), *contacts)
