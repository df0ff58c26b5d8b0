"""All that a device holds about its owner, in forms that other programs read."""

import csv
import io
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np

from deckg import wire
from deckg.errors import InputError
from deckg.files import write_atomically
from deckg.fleet.membership import Choices, Synced, choices, synced
from deckg.history import say
from deckg.history.naming import unlisted_places
from deckg.history.say import Opinion
from deckg.home import HomeFolder
from deckg.learner import Learner
from deckg.owner.report import PrivacyReport, read_report
from deckg.owner.status import Status, read_status
from deckg.pack.catalogue import Place
from deckg.ranking.refinement import Learned
from deckg.store import added_places, check_ins, learning, opinions

FORMAT = 1

# Tables that the export gives in a better form, or that hold nothing but bookkeeping.
_NOT_LISTED = {
    "check_ins",
    "opinions",
    "added_places",
    "hidden",
    "ledger",
    "confidants",
    "confided",
    "learned",
    "settings",
    "receipts",
    "revisions",
    "aliases",
    "forgotten",
}


class _CheckIn(msgspec.Struct, gc=False):
    id: int
    place_id: str | None
    name: str | None
    category: str | None
    lat: float | None
    lon: float | None
    time: datetime | None
    date_alone: bool  # the time of day is not known, and `time` is midnight
    minutes: float | None
    confirmed: bool
    source: int | None  # its row in `records.sources`, if it was imported


class _Export(msgspec.Struct):
    format: int
    status: Status
    check_ins: list[_CheckIn]
    opinions: list[Opinion]
    added_places: list[Place]
    privacy: PrivacyReport
    learned: Learned | None
    synced: Synced
    circles: Choices
    records: dict[str, list[dict[str, object]]]


def export(home: HomeFolder, learner: Learner, file: Path | None, overwrite: bool) -> bytes:
    """CSV if the file's name says so, and otherwise JSON."""
    if file and file.exists() and not (overwrite and file.is_file()):
        raise InputError(f"{file} exists already; choose another name, or overwrite it")
    is_table = file and file.suffix.lower() == ".csv"
    data = as_csv(home) if is_table else _as_json(home, read_status(home, learner))
    if file:
        write_atomically(file, data)
    return data


def _as_json(home: HomeFolder, status: Status) -> bytes:
    with home.store.transaction():
        learned = learning.learned(home.store)
        said = opinions.places(home.store)
        whole = _Export(
            format=FORMAT,
            status=status,
            check_ins=list(_check_ins(home)),
            opinions=say.read(home.store, home.pack().catalogue, said) if said else [],
            added_places=list(added_places.by_id(home.store).values()),
            privacy=read_report(home),
            learned=wire.decode(learned, Learned) if learned else None,
            synced=synced(home),
            circles=choices(home.store),
            records=home.store.records(_NOT_LISTED),  # binary columns hold keys, masks and others' messages
        )
    return msgspec.json.Encoder(enc_hook=_listed).encode_lines([whole])


def as_csv(home: HomeFolder) -> bytes:
    """The check-ins alone. `deckg import` takes an id or name for certain, so a guess is left without."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["place_id", "name", "category", "lat", "lon", "time", "duration_minutes"])
    for visit in _check_ins(home):
        texts = [_inert(t) if visit.confirmed else None for t in (visit.place_id, visit.name, visit.category)]
        when = visit.time and (visit.time.date() if visit.date_alone else visit.time).isoformat()
        writer.writerow([*texts, visit.lat, visit.lon, when, visit.minutes])
    return text.getvalue().encode("utf-8-sig")


def _check_ins(home: HomeFolder) -> Iterator[_CheckIn]:
    places = unlisted_places(home.store)
    if home.has_pack:
        catalogue = home.pack().catalogue
        rows = catalogue.rows(check_ins.places(home.store))
        places |= {catalogue.ids[row]: catalogue.place(row) for row in rows[rows >= 0]}
    for row in check_ins.records(home.store):
        number, place_id, name, lat, lon, at, offset, date_alone, minutes, confirmed, source = row
        place, when = places.get(place_id), None if at is None else check_ins.local_time(at, offset)
        name, category = (place.name or name, place.category) if place else (name, None)
        if lat is None and place:
            lat, lon = place.lat, place.lon
        yield _CheckIn(
            number,
            place_id,
            name,
            category,
            lat,
            lon,
            when,
            bool(date_alone),
            minutes,
            bool(confirmed),
            source,
        )


def _inert(text: str | None) -> str | None:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text and (text[0] in "\t\r" or text.lstrip().startswith(tuple("=+-@"))) else text


def _listed(array: np.ndarray) -> object:
    return array.tolist()
