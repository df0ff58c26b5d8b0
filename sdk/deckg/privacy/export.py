"""All that a device holds about its owner, in forms that other programs read."""

import csv
import io
from collections.abc import Iterator
from datetime import datetime

import msgspec
import numpy as np

from deckg.history.check_ins import closed_places, local_time
from deckg.home import Home
from deckg.learning.refinement import Learned
from deckg.migrations import table_names
from deckg.peers.circles.choices import Choices, choices
from deckg.peers.membership import Synced, synced
from deckg.privacy.report import PrivacyReport, read_report
from deckg.protocol import wire
from deckg.status import Status
from deckg.store import Store

FORMAT = 1

# Tables that the export gives in a better form, or that hold nothing but bookkeeping.
_NOT_LISTED = {
    "check_ins",
    "hidden",
    "ledger",
    "confidants",
    "confided",
    "learned",
    "settings",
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
    minutes: float | None
    confirmed: bool
    source: int | None  # its row in `records.sources`, if it was imported


class _Export(msgspec.Struct):
    format: int
    status: Status
    check_ins: list[_CheckIn]
    privacy: PrivacyReport
    learned: Learned | None
    synced: Synced
    circles: Choices
    records: dict[str, list[dict[str, object]]]


def as_json(home: Home, status: Status) -> bytes:
    with home.store.transaction():
        learned = [wire.decode(body, Learned) for (body,) in home.store.query("SELECT body FROM learned")]
        export = _Export(
            format=FORMAT,
            status=status,
            check_ins=list(_check_ins(home)),
            privacy=read_report(home),
            learned=learned[0] if learned else None,
            synced=synced(home),
            circles=choices(home.store),
            records=_records(home.store),
        )
    return msgspec.json.Encoder(enc_hook=_listed).encode_lines([export])


def as_csv(home: Home) -> bytes:
    """The check-ins alone. `deckg import` takes an id or name for certain, so a guess is left without."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["place_id", "name", "category", "lat", "lon", "time", "duration_minutes"])
    for visit in _check_ins(home):
        texts = [_inert(t) if visit.confirmed else None for t in (visit.place_id, visit.name, visit.category)]
        writer.writerow([*texts, visit.lat, visit.lon, visit.time and visit.time.isoformat(), visit.minutes])
    return text.getvalue().encode("utf-8-sig")


def _check_ins(home: Home) -> Iterator[_CheckIn]:
    places = closed_places(home.store)
    if home.has_pack:
        catalogue = home.pack().catalogue
        ids = home.store.query("SELECT DISTINCT place_id FROM check_ins WHERE place_id NOT NULL")
        rows = catalogue.rows(place_id for (place_id,) in ids)
        places |= {catalogue.ids[row]: catalogue.place(row) for row in rows[rows >= 0]}
    with home.store.transaction() as db:
        for number, place_id, name, lat, lon, at, offset, minutes, confirmed, source in db.execute(
            _CHECK_INS
        ):
            place = places.get(place_id)
            when = None if at is None else local_time(at, offset)
            name, category = (place.name or name, place.category) if place else (name, None)
            yield _CheckIn(number, place_id, name, category, lat, lon, when, minutes, bool(confirmed), source)


def _records(store: Store) -> dict[str, list[dict[str, object]]]:
    """Every other table, without its binary columns: those hold keys, masks and other people's messages."""
    records = {}
    with store.transaction() as db:
        for table in sorted(set(table_names(db)) - _NOT_LISTED):
            columns = db.execute("SELECT name FROM pragma_table_info(?) WHERE type != 'BLOB'", [table])
            if names := [name for (name,) in columns]:
                rows = db.execute(f"SELECT [{'], ['.join(names)}] FROM {table}")
                records[table] = [dict(zip(names, row, strict=True)) for row in rows]
    return records


def _inert(text: str | None) -> str | None:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text and (text[0] in "\t\r" or text.lstrip().startswith(tuple("=+-@"))) else text


def _listed(array: np.ndarray) -> object:
    return array.tolist()


_CHECK_INS = """
    SELECT c.id, c.place_id, nullif(s.name, ''), c.lat, c.lon, at, utc_offset, minutes, confirmed, source
    FROM check_ins AS c LEFT JOIN sources AS s ON source = s.id ORDER BY at, c.id"""
