"""Reading a catalogue: choose the reader, check the result, cut it to size and say what happened."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from deckg.errors import InputError
from deckg.pack.kinds import is_sensitive
from deckg.reading.files import extension, require_content
from deckg.text import stems
from deckg_server.catalogue.area import Box, swapped
from deckg_server.catalogue.entries import Findings, collect
from deckg_server.catalogue.osm import read_osm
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
    report: Callable[[str], object] | None = None,
) -> Places:
    """Read a CSV, OpenStreetMap, Parquet or GeoJSON catalogue.

    `bbox` is west, south, east, north, as numbers or as text with commas. `sensitive` names categories to
    treat as sensitive besides the SDK's own. `report` gets lines that say what was kept, skipped and why.
    """
    path, findings = Path(path), Findings()
    box = None if bbox is None else Box.parse(bbox)
    places = _read(path, box, findings)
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
    if overrides is not None:
        places, excluded = apply_overrides(places, Path(overrides), findings)
        findings.skipped["excluded by the overrides"] += int((keep & excluded).sum())
        keep &= ~excluded
    if not keep.any():
        reasons = "".join(f"; {count:,} {reason}" for reason, count in (+findings.skipped).most_common())
        raise InputError(f"{path} has no places to keep{reasons}")

    places = _mark_sensitive(places if keep.all() else select(places, keep), sensitive, findings)
    if report:
        for line in _summary(places, path, findings):
            report(line)
    return places


def _read(path: Path, box: Box | None, findings: Findings) -> Places:
    require_content(path)
    match extension(path):
        case ".pbf" | ".osm":
            return collect(path, read_osm(path, findings))
        case ".parquet" | ".geoparquet":
            return collect(path, read_parquet(path, box, findings))
        case ".geojson" | ".json" | ".geojsonl" | ".geojsonseq" | ".jsonl" | ".ndjson":
            return collect(path, read_geojson(path, findings))
        case ".xlsx" | ".xls" | ".ods" | ".zip" | ".shp" | ".gpkg" | ".kml" | ".kmz" | ".bz2" as other:
            raise InputError(
                f"cannot read {other} files such as {path}; use CSV, GeoJSON, Parquet or .osm.pbf"
            )
        case _:
            return read_spreadsheet(path, findings)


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


def _mark_sensitive(places: Places, extra: Iterable[str], findings: Findings) -> Places:
    """Mark the categories that contain one of `extra` as whole words."""
    labels = {category: f" {' '.join(stems(category))} " for category in set(places.categories)}
    marked: set[str] = set()
    for name in [extra] if isinstance(extra, str) else extra:
        wanted = f" {' '.join(stems(name))} "
        matches = {category for category, label in labels.items() if wanted in label}
        if not matches:
            findings.notes.append(f"No category matches the sensitive category {name!r}")
        marked |= matches
    if not marked:
        return places
    return replace(
        places, sensitive=places.sensitive | [category in marked for category in places.categories]
    )


def _summary(places: Places, path: Path, findings: Findings) -> Iterator[str]:
    placed = ~np.isnan(places.lat)
    yield (
        f"Kept {len(places):,} places of {path.name}: {sum(map(bool, places.names)):,} with a name,"
        f" {sum(map(bool, places.categories)):,} with a category, {placed.sum():,} with a position,"
        f" {sum(map(bool, places.opening_hours)):,} with opening hours"
    )
    if placed.any():
        lat, lon = np.median(places.lat[placed]), np.median(places.lon[placed])
        yield f"They lie around latitude {lat:.3f}, longitude {lon:.3f}"
    for reason, count in (+findings.skipped).most_common():
        yield f"Skipped {count:,} {reason}"
    yield from findings.notes
    listed = set(filter(is_sensitive, set(places.categories)))
    counts = Counter(
        category.rpartition(" > ")[2] or "no category"
        for category, marked in zip(places.categories, places.sensitive, strict=True)
        if marked or category in listed
    )
    if counts:
        kinds = ", ".join(f"{category} ({count:,})" for category, count in counts.most_common())
        yield f"{counts.total():,} sensitive: {kinds}"
