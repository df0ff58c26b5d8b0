"""From files to visits at their local times."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path

from msgspec.structs import replace

from deckg.errors import InputError
from deckg.geography import IN_TOWN, OUT_OF_TOWN, Position, metres_from, middle
from deckg.history.formats import Visit
from deckg.history.formats.exports import read_export
from deckg.history.formats.gpx import read_gpx
from deckg.history.formats.spreadsheet import read_spreadsheet
from deckg.pack.catalogue import Catalogue
from deckg.reading.files import extension
from deckg.reading.values import zone_at

MAX_VISITS = 1_000_000  # in one import

# In an unpacked Takeout or Swarm archive, the files that hold visits.
_EXPORTED = re.compile(
    r"((\d{4}_\w+|.*(checkins|timeline|location-history).*)\.json|.+\.gpx)(\.gz)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Reading:
    """The owner's answers to what a file leaves open."""

    zone: tzinfo | None = None  # of times written without an offset; by default, the zone of the visit
    day_first: bool | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    person: str | None = None


def read_visits(paths: Sequence[Path], catalogue: Catalogue, reading: Reading) -> Iterator[Visit]:
    """The visits that say where they were, from files and from folders of exports."""
    centre = middle(catalogue.lat, catalogue.lon)
    count = 0
    for path in paths:
        before = count
        near = near_if_swapped = False
        for visit in (visit for file in _files(path) for visit in _read(file, reading)):
            if math.isnan(visit.lat) and not visit.place_id and not visit.name:
                continue
            if (count := count + 1) > MAX_VISITS:
                raise InputError(f"{path}: more than the limit of {MAX_VISITS:,} visits in one import")
            if centre and not near:
                near = bool(metres_from(*centre, visit.lat, visit.lon) < OUT_OF_TOWN)
                near_if_swapped |= bool(metres_from(*centre, visit.lon, visit.lat) < IN_TOWN)
            yield localised(visit, reading.zone, centre, catalogue.clock)
        if near_if_swapped and not near:
            raise InputError(
                f"{path}: latitude and longitude look swapped; exchanged, its visits are in this city"
            )
        if count == before:
            raise InputError(
                f"{path} has no visits under an export's usual file names; import a file by its own name"
                if passed_over([path])
                else f"{path} has no visits; DecKG reads the visits of Google Timeline, Swarm check-ins,"
                " GPX waypoints and CSV rows, but not tracks or raw location records"
            )


def passed_over(paths: Sequence[Path]) -> list[Path]:
    """The JSON and CSV files in folders that are not read. An archive has many, few of them about visits."""
    others = (file for path in paths for file in _within(path) if not _EXPORTED.fullmatch(file.name))
    return [file for file in others if extension(file) in (".json", ".csv") and file not in paths]


def _files(path: Path) -> list[Path]:
    return [file for file in _within(path) if _EXPORTED.fullmatch(file.name)] if path.is_dir() else [path]


def _within(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*") if file.is_file())


def _read(path: Path, reading: Reading) -> Iterator[Visit]:
    match extension(path):
        case ".json" | ".jsonl" | ".geojson":
            return read_export(path)
        case ".gpx" | ".xml":
            return read_gpx(path)
        case ".zip" | ".tgz" | ".tar":
            raise InputError(f"{path} is an archive; unpack it and import the folder")
        case ".xlsx" | ".xls" | ".ods" | ".kml" | ".kmz" as other:
            raise InputError(f"cannot read {other} files such as {path}; save it as CSV or GPX")
        case _:
            return read_spreadsheet(
                path, columns=reading.columns, day_first=reading.day_first, person=reading.person
            )


def localised(visit: Visit, zone: tzinfo | None, centre: Position | None, clock: tzinfo | None) -> Visit:
    """The visit at the time on the wall where it was made. In the city, that is its `clock`."""
    if (when := visit.when) is None:
        return visit
    in_town = centre is not None and bool(metres_from(*centre, visit.lat, visit.lon) < IN_TOWN)
    if when.utcoffset() and not in_town:
        return visit
    if not when.tzinfo and zone:
        when = when.replace(tzinfo=zone)
    local = (clock or zone) if in_town or math.isnan(visit.lat) else zone_at(visit.lat, visit.lon)
    return replace(
        visit, when=when.astimezone(local) if when.tzinfo or not local else when.replace(tzinfo=local)
    )
