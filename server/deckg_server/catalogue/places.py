"""Reading a catalogue: choose the reader, check the result, cut it to size and say what happened."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from deckg.errors import InputError
from deckg.reading.files import extension, require_content
from deckg_server.catalogue import sensitivity
from deckg_server.catalogue.area import Box, swapped
from deckg_server.catalogue.columns import ChosenColumns
from deckg_server.catalogue.entries import Findings, collect
from deckg_server.catalogue.osm import is_extract, read_osm
from deckg_server.catalogue.overrides import apply_overrides
from deckg_server.catalogue.records import read_geojson, read_parquet
from deckg_server.catalogue.spreadsheet import read_spreadsheet
from deckg_server.catalogue.tables import Places, select

MAX_ID = 200  # characters


def read_places(
    path: str | PathLike[str],
    *,
    bbox: str | Sequence[float] | None = None,
    overrides: str | PathLike[str] | None = None,
    sensitive: Iterable[str] = (),
    vouch: Iterable[str] = (),
    columns: ChosenColumns | None = None,
    report: Callable[[str], object] | None = None,
) -> Places:
    """Read a CSV, OpenStreetMap, Parquet or GeoJSON catalogue.

    `bbox` is west, south, east, north, as numbers or as text with commas. `sensitive` names categories to
    treat as sensitive besides the SDK's own, and `vouch` those to treat as ordinary although the SDK does not
    know them. `report` gets lines that say what was kept, skipped and why.
    """
    findings, columns = Findings(), columns or ChosenColumns()
    places = read_source(Path(path), None if bbox is None else Box.parse(bbox), columns, report)
    if overrides is not None:
        places = apply_overrides(places, Path(overrides), columns, findings)
    places = sensitivity.mark(places, sensitive, vouch, findings)
    if report:
        for line in (*findings.notes, *sensitivity.summary(places)):
            report(line)
    return places


def read_source(
    path: Path, box: Box | None, columns: ChosenColumns, report: Callable[[str], object] | None
) -> Places:
    """The places of one file, before the operator's corrections."""
    findings = Findings()
    places = _read(path, box, columns, findings)
    _check_ids(places, path, findings)

    keep = np.ones(len(places), dtype=bool)
    if box:
        keep = box.holds(places.lat, places.lon)
        if not keep.any() and box.holds(places.lon, places.lat).any():
            raise InputError(
                f"no place of {path} is in the box, but some would be with latitude and longitude swapped;"
                " the box is WEST,SOUTH,EAST,NORTH"
            )
        findings.skipped["without a position to hold against the box"] += int(np.isnan(places.lat).sum())
        findings.skipped["outside the box"] += int((~keep & ~np.isnan(places.lat)).sum())
    elif len(wrong := np.flatnonzero(swapped(places.lat, places.lon))):
        row = wrong[0]
        where = f"line {findings.lines[row]}" if findings.lines else f"place {places.ids[row]}"
        raise InputError(
            f"{path}, {where}: latitude {places.lat[row]:g} and longitude {places.lon[row]:g} look swapped;"
            " if they are right, give a --bbox that holds them"
        )
    if not keep.any():
        reasons = "".join(f"; {count:,} {reason}" for reason, count in (+findings.skipped).most_common())
        raise InputError(f"{path} has no places to keep{reasons}")

    places = places if keep.all() else select(places, keep)
    if report:
        for line in _summary(places, path, findings):
            report(line)
    return places


def _read(path: Path, box: Box | None, columns: ChosenColumns, findings: Findings) -> Places:
    require_content(path)
    if is_extract(path):
        return collect(path, read_osm(path, findings))
    match extension(path):
        case ".parquet" | ".geoparquet":
            return collect(path, read_parquet(path, box, columns, findings))
        case ".geojson" | ".json" | ".geojsonl" | ".geojsonseq" | ".jsonl" | ".ndjson":
            return collect(path, read_geojson(path, columns, findings))
        case ".xls" | ".ods" | ".zip" | ".shp" | ".gpkg" | ".kml" | ".kmz" | ".bz2" as other:
            raise InputError(
                f"cannot read {other} files such as {path}; use CSV, .xlsx, GeoJSON, Parquet or .osm.pbf"
            )
        case _:
            return read_spreadsheet(path, columns, findings)


def _check_ids(places: Places, path: Path, findings: Findings) -> None:
    if len(longest := max(places.ids, key=len, default="")) > MAX_ID:
        raise InputError(f"{path}: the id {longest[:40]!r}... is longer than {MAX_ID} characters")
    if len(set(places.ids)) == len(places):
        return
    first: dict[str, int] = {}
    for row, place_id in enumerate(places.ids):
        if (earlier := first.setdefault(place_id, row)) != row:
            where = f", lines {findings.lines[earlier]} and {findings.lines[row]}" if findings.lines else ""
            raise InputError(f"{path}{where}: duplicate place id {place_id!r}; give each place its own")


def _summary(places: Places, path: Path, findings: Findings) -> Iterator[str]:
    placed = ~np.isnan(places.lat)
    yield (
        f"Kept {len(places):,} places of {path.name}: {sum(map(bool, places.names)):,} with a name,"
        f" {sum(map(bool, places.categories)):,} with a category, {placed.sum():,} with a position,"
        f" {sum(map(bool, places.opening_hours)):,} with opening hours,"
        f" {sum(bool(details.tags) for details in places.details):,} with tags"
    )
    if placed.any():
        lat, lon = np.median(places.lat[placed]), np.median(places.lon[placed])
        yield f"They lie around latitude {lat:.3f}, longitude {lon:.3f}"
    for reason, count in (+findings.skipped).most_common():
        yield f"Skipped {count:,} {reason}"
    yield from findings.notes
