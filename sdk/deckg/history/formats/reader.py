"""From files to visits at their local times."""

import math
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import chain, islice, takewhile
from pathlib import Path, PurePath

from msgspec.structs import replace

from deckg.errors import InputError
from deckg.geography import IN_TOWN, OUT_OF_TOWN, Position, metres_from, middle
from deckg.history.formats import Record, Visit
from deckg.history.formats.exports import read_export, read_recording
from deckg.history.formats.gpx import read_gpx
from deckg.history.formats.spreadsheet import open_table, read_table
from deckg.history.formats.tracks import Track, is_track
from deckg.history.stays import find_stays, latest_credible
from deckg.pack.catalogue import Catalogue
from deckg.reading.archives import is_archive, unpack
from deckg.reading.files import File, extension, open_bytes
from deckg.reading.values import zone_at

# In one import.
MAX_VISITS = 1_000_000
MAX_FIXES = 20_000_000

# A folder or an archive holds many files, few of them about visits. These are, by their names or, since
# Takeout translates names, by how they begin.
_MAY_HOLD_VISITS = (".json", ".geojson", ".gpx", ".rec", ".csv", ".xlsx")
_USUAL_NAME = re.compile(
    r"((\d{4}_\w+|.*(checkins|timeline|location-history).*)\.json|.+\.(gpx|rec))(\.gz)?", re.IGNORECASE
)
_USUAL_BEGINNING = re.compile(
    rb'"(semanticSegments|timelineObjects|topCandidate|timelinePath|latitudeE7|coordTimes|google_maps_url'
    rb'|Google Maps URL)"\s*:|"type"\s*:\s*"checkin"|^\W*Title,Note,URL',
    re.MULTILINE,
)


@dataclass(frozen=True)
class Reading:
    """The owner's answers to what a file leaves open."""

    zone: tzinfo | None = None  # of times written without an offset; by default, the zone of the visit
    day_first: bool | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    person: str | None = None


class Reader:
    """The files of one import, and what was left unread in them. `scratch` is a folder for nameless files."""

    def __init__(self, catalogue: Catalogue, reading: Reading, scratch: Path) -> None:
        self._centre, self._clock = middle(catalogue.lat, catalogue.lon), catalogue.clock
        self._reading, self._scratch = reading, scratch
        self._visits = 0
        self.fixes = self.not_visits = 0
        self.passed_over: list[str] = []
        self.ignored_columns: dict[str, None] = {}

    def visits(self, paths: Sequence[File]) -> Iterator[Visit]:
        """Those that say where they were, and last the stays of all tracks, since one may span two files."""
        with tempfile.TemporaryFile(dir=self._scratch) as spool:
            track = Track(spool)
            for path in paths:
                yield from self._visits_in(path, track)
            latest = latest_credible()
            yield from map(self._localised, find_stays(takewhile(lambda fix: fix[0] <= latest, track)))
        self.passed_over = [name for name in self.passed_over if Path(name) not in paths]

    def _visits_in(self, path: File, track: Track) -> Iterator[Visit]:
        found = near = near_if_swapped = False
        for record in (record for file in self._files(path) for record in self._records(file)):
            if record is None:
                self.not_visits += 1
                found = True
                continue
            lat, lon = (record.lat, record.lon) if isinstance(record, Visit) else record[1:3]
            if isinstance(record, Visit) and (record.place_id or record.name or not math.isnan(lat)):
                self._visits += 1
                yield self._localised(record)
            elif isinstance(record, tuple) and not math.isnan(lat):
                self.fixes += 1
                track.add(record)
            else:
                continue
            if self._visits > MAX_VISITS or self.fixes > MAX_FIXES:
                raise InputError(
                    f"{path}: over the limit of {MAX_VISITS:,} visits or {MAX_FIXES:,} fixes in one import"
                )
            if self._centre and not near and (not found or isinstance(record, Visit) or self.fixes % 64 == 0):
                near = bool(metres_from(*self._centre, lat, lon) < OUT_OF_TOWN)
                near_if_swapped |= bool(metres_from(*self._centre, lon, lat) < IN_TOWN)
            found = True
        if near_if_swapped and not near:
            raise InputError(
                f"{path}: latitude and longitude look swapped; exchanged, its visits are in this city"
            )
        if not found:
            raise InputError(
                f"{path} has no export that DecKG knows; import a file such as {self.passed_over[-1]} by its"
                " own name"
                if self.passed_over and self.passed_over[-1].startswith(f"{path}/")
                else f"{path} has no visits, no saved places and no track with times"
            )

    def _files(self, path: File) -> Iterator[File]:
        if not path.is_dir() and not is_archive(path):
            yield path
            return
        count, before = 0, len(self.passed_over)
        for file in self._within(path):
            count += 1
            if _is_usual(file):
                yield file
            else:
                self.passed_over.append(str(file))
        if count == 1 == len(self.passed_over) - before:  # a file that was packed or put aside by itself
            self.passed_over.pop()
            yield from self._within(path)

    def _within(self, path: File) -> Iterator[File]:
        if not (isinstance(path, Path) and path.is_dir()):
            return unpack(path, _may_hold_visits, self._scratch)
        return (file for file in sorted(path.rglob("*")) if _may_hold_visits(file.name) and file.is_file())

    def _records(self, file: File) -> Iterator[Record]:
        records = self._read(file)
        head = list(islice(records, 200))
        if extension(file) == ".gpx" or not is_track(head):
            return chain(head, records)
        return map(self._as_fix, chain(head, records))

    def _read(self, file: File) -> Iterator[Record]:
        match extension(file):
            case ".json" | ".jsonl" | ".geojson":
                return read_export(file)
            case ".rec":
                return read_recording(file)
            case ".gpx" | ".xml":
                return read_gpx(file)
            case ".xls" | ".ods" | ".kml" | ".kmz" as other:
                raise InputError(f"cannot read {other} files such as {file}; save it as .xlsx, CSV or GPX")
        table = open_table(file, self._reading.columns, self._reading.day_first)
        self.ignored_columns |= dict.fromkeys(table.unused)
        return read_table(table, self._reading.person)

    def _as_fix(self, record: Record) -> Record:
        if not isinstance(record, Visit):
            return record
        when = record.when if record.when and record.when.tzinfo else self._localised(record).when
        return (when.timestamp(), record.lat, record.lon, record.accuracy) if when else None

    def _localised(self, visit: Visit) -> Visit:
        return localised(visit, self._reading.zone, self._centre, self._clock)


def _may_hold_visits(name: str) -> bool:
    return extension(name) in _MAY_HOLD_VISITS and not PurePath(name).name.startswith(".")


def _is_usual(file: File) -> bool:
    if not file.stat().st_size:
        return False
    with open_bytes(file) as opened:
        return bool(
            _USUAL_NAME.fullmatch(PurePath(file.name).name) or _USUAL_BEGINNING.search(opened.read(4_096))
        )


def localised(visit: Visit, zone: tzinfo | None, centre: Position | None, clock: tzinfo | None) -> Visit:
    """The visit at the time on the wall where it was made. In the city, that is its `clock`."""
    if (when := visit.when) is None:
        return visit
    in_town = centre is not None and bool(metres_from(*centre, visit.lat, visit.lon) < IN_TOWN)
    if visit.own_clock and clock and math.isnan(visit.lat):
        return replace(visit, abroad=when.utcoffset() != when.astimezone(clock).utcoffset())
    if when.utcoffset() and not in_town:
        return visit
    if not when.tzinfo and zone and not visit.date_alone:
        when = when.replace(tzinfo=zone)
    local = (clock or zone) if in_town or math.isnan(visit.lat) else zone_at(visit.lat, visit.lon)
    return replace(
        visit, when=when.astimezone(local) if when.tzinfo or not local else when.replace(tzinfo=local)
    )
