"""A catalogue as a CSV table."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from deckg.arrays import Array
from deckg.reading.table import Table
from deckg_server.catalogue import entries
from deckg_server.catalogue.tables import Places


def read_spreadsheet(path: Path, findings: entries.Findings) -> Places:
    needs = [("place_id",), ("name", "lat", "lon")]
    table = Table(path, entries.COLUMNS, needs, max_lines=entries.MAX_PLACES)
    rows = table.read()
    findings.lines = rows.lines
    if renamed := [
        f"{heading} as {column}" for column, heading in table.headings.items() if heading != column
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

    return Places(
        ids=ids,
        names=rows.texts("name"),
        categories=rows.parsed("category", cache(entries.category_path)),
        brands=rows.texts("brand"),
        segments=rows.texts("segment"),
        opening_hours=rows.texts("opening_hours"),
        lat=lat,
        lon=lon,
        weight=np.array(rows.parsed("weight", entries.check_weight, rows.numbers("weight"))),
        notable=column("wikidata", entries.is_notable),
        sensitive=column("sensitive", entries.parse_flag),
        vouched=np.zeros(len(ids), bool),
    )
