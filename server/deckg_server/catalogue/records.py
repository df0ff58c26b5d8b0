"""Catalogues whose places are records with properties: GeoJSON and Parquet."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deckg.errors import InputError
from deckg.reading.jsonstream import records
from deckg.text import tidy
from deckg_server.catalogue.area import Box
from deckg_server.catalogue.columns import ChosenColumns
from deckg_server.catalogue.entries import COLUMNS, Entry, Findings
from deckg_server.catalogue.properties import Properties, is_fact, read_properties

MAX_FEATURE_VALUES = 5_000_000


def read_geojson(path: Path, chosen: ChosenColumns, findings: Findings) -> list[Entry]:
    """Read a FeatureCollection, an Overpass reply, an array of features, or one feature a line."""

    def features() -> Iterator[Properties]:
        for feature in records(path, {"features", "elements"}, max_values=MAX_FEATURE_VALUES):
            if "properties" not in feature:
                yield feature
                continue
            properties = feature["properties"] if isinstance(feature["properties"], dict) else {}
            # A feature's own id is often just its row number, so any id among the properties wins.
            yield {"feature_id": feature.get("id"), **properties, "geometry": feature.get("geometry")}

    return read_properties(path, features(), chosen, findings)


def read_parquet(path: Path, box: Box | None, chosen: ChosenColumns, findings: Findings) -> list[Entry]:
    import duckdb

    def rows() -> Iterator[Properties]:
        offline: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        with duckdb.connect(config=offline) as database:
            source, file = "FROM read_parquet(?)", [glob.escape(str(path.absolute()))]
            types = {row[0]: row[1] for row in database.execute(f"DESCRIBE {source}", file).fetchall()}
            own = chosen.headings(list(types), COLUMNS).values()
            if not own:
                raise InputError(f"{path} has none of a catalogue's columns, such as id, name and geometry")
            names = [name for name in types if name in own or is_fact(name)]
            if box and "xmin" in types.get("bbox", "") and box.west < box.east:
                # Lets DuckDB pass over most of a continent. The swapped box is there for the diagnosis.
                inside = "(bbox.xmax >= {} AND bbox.ymax >= {} AND bbox.xmin <= {} AND bbox.ymin <= {})"
                [(total,)] = database.execute(f"SELECT count(*) {source}", file).fetchall()
                source += f" WHERE {inside.format(*box)} OR {inside.format(box[1], box[0], box[3], box[2])}"
                [(near,)] = database.execute(f"SELECT count(*) {source}", file).fetchall()
                findings.skipped["outside the box"] += total - near
            quoted = ", ".join('"{}"'.format(name.replace('"', '""')) for name in names)
            result = database.execute(f"SELECT {quoted} {source}", file)
            while batch := result.fetchmany(10_000):
                yield from (dict(zip(names, row, strict=True)) for row in batch)

    try:
        return read_properties(path, rows(), chosen, findings)
    except duckdb.Error as error:
        raise InputError(f"cannot read {path} as Parquet: {tidy(str(error))[:200]}") from None
