"""The table `check_ins`, and the view `visits`, in which two apps' records of one visit count once."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from deckg.errors import InputError
from deckg.geography import Position
from deckg.pack.catalogue import Catalogue
from deckg.store import Store

PLACE_IDS = [("check_ins", "place_id")]

TimelineEntry = tuple[str | None, float | None, float | None, float | None]  # place, time and position

_FEW = 100
_PAGE = 5_000  # rows; as Python's objects, a long history would take tens of megabytes
_IMPORTED_AS = "(SELECT nullif(name, '') FROM sources WHERE id = source)"
_NAME = f"""coalesce(
    (SELECT name FROM added_places WHERE place_id = visit.place_id),
    (SELECT name FROM closed WHERE place_id = visit.place_id), {_IMPORTED_AS})"""

# A name with no letter in it is a position, which earlier releases did not recognise in one column.
_IS_ANONYMOUS = "(label NOT GLOB 'id:*' AND name NOT GLOB '*[^0-9.,; -]*')"
_SPAN = f"""c.id, source, c.lat, c.lon, at, at + 60 * ifnull(minutes, 0), utc_offset,
    at NOT NULL AND NOT date_alone, {_IS_ANONYMOUS}, verdict = 'owner'"""
_WITH_SOURCE = "AS c JOIN sources AS s ON s.id = source"


@dataclass(frozen=True)
class CheckIn:
    id: int
    place_id: str | None
    name: str | None  # the catalogue's, even for a closed place, or else the one that it was imported under
    position: Position | None
    at: datetime | None
    confirmed: bool = True  # False until the owner confirms a place that was chosen by position alone
    date_alone: bool = False  # its file gave no time of day, so `at` is the start of the day


class Span(NamedTuple):
    """Where an imported or tracked visit was, and from when to when. What is not known is NaN."""

    id: int
    source: int
    lat: float
    lon: float
    start: float  # seconds since 1970
    end: float  # the start, if it has no length
    utc_offset: int
    has_time: bool  # of day, and not a date alone
    is_anonymous: bool  # its source has neither an id nor a name
    is_settled: bool  # by the owner


def utc_offset(at: datetime) -> int:
    return int((at.utcoffset() or timedelta()).total_seconds())


def local_time(at: float, offset: int) -> datetime:
    return datetime.fromtimestamp(at, timezone(timedelta(seconds=offset)))


def add(store: Store, place_id: str, position: Position | None, at: datetime | None) -> int:
    """The new check-in's id. It is on disk when this returns."""
    insert = "INSERT INTO check_ins (place_id, lat, lon, at, utc_offset) VALUES (?, ?, ?, ?, ?)"
    return store.insert(insert, [place_id, *(position or (None, None)), *_stored(at)])


def add_from_source(
    store: Store,
    source: int,
    position: Position,
    at: datetime | None,
    minutes: float | None = None,
    fingerprint: int | None = None,
    date_alone: bool = False,
) -> int:
    """The check-in counts wherever its source does."""
    insert = """
        INSERT INTO check_ins
            (source, lat, lon, at, utc_offset, minutes, fingerprint, date_alone, place_id, confirmed)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?,
            (SELECT place_id FROM sources WHERE id = ?1),
            (SELECT verdict != 'position' FROM sources WHERE id = ?1))"""
    return store.insert(insert, [source, *position, *_stored(at), minutes, fingerprint, date_alone])


def move(store: Store, check_in: int, position: Position, at: datetime | None, minutes: float | None) -> None:
    """Give a visit the position and times that later records show."""
    update = """
        UPDATE check_ins
        SET lat = ifnull(?, lat), lon = ifnull(?, lon), at = ?, utc_offset = ?, minutes = ?, date_alone = 0
        WHERE id = ?"""
    store.query(update, [*position, *_stored(at), minutes, check_in])


def follow_source(store: Store, source: int) -> None:
    """Give the source's check-ins its place."""
    decided = "(SELECT place_id, verdict != 'position' FROM sources WHERE id = ?1)"
    store.query(
        f"UPDATE check_ins SET (place_id, confirmed) = {decided}"
        f" WHERE source = ?1 AND (place_id, confirmed) IS NOT {decided}",
        [source],
    )


def detach(store: Store, place_id: str) -> None:
    """Keep the check-ins at a place by their positions alone."""
    store.query("UPDATE check_ins SET place_id = NULL WHERE place_id = ?", [place_id])


def remove(store: Store, ids: list[int] | None) -> int:
    """Some check-ins, or all for None. Returns how many went. A source goes with its last one."""
    with store.transaction() as db:
        delete = "DELETE FROM check_ins WHERE ?1 IS NULL OR id IN (SELECT value FROM json_each(?1))"
        return db.execute(delete, [None if ids is None else json.dumps(ids)]).rowcount


def get(store: Store, catalogue: Catalogue | None, check_in_id: int | None) -> CheckIn:
    """One check-in; for None, the one that was added last."""
    wanted = str(last_id(store) if check_in_id is None else check_in_id)
    if not (found := _select(store, catalogue, "check_ins AS visit WHERE id = ?", wanted)):
        raise InputError(
            "there are no check-ins" if check_in_id is None else f"there is no check-in {wanted}"
        )
    return found[0]


def latest(store: Store, catalogue: Catalogue | None, count: int | None) -> list[CheckIn]:
    limit = -1 if count is None else min(count, 2**62)
    return _select(store, catalogue, "visits AS visit ORDER BY at DESC, id DESC LIMIT ?", limit)


def after(store: Store, catalogue: Catalogue | None, check_in_id: int) -> list[CheckIn]:
    """Those that were added later than one."""
    return _select(store, catalogue, "check_ins AS visit WHERE id > ? ORDER BY id", check_in_id)


def last_id(store: Store) -> int:
    """0 if there is none."""
    return int(store.value("SELECT ifnull(max(id), 0) FROM check_ins"))


def counts(store: Store) -> tuple[int, int]:
    """Of check-ins, and of their places."""
    visits, places = store.query("SELECT count(*), count(DISTINCT place_id) FROM check_ins")[0]
    return visits, places


def places(store: Store, *, confirmed: bool = False) -> list[str]:
    """In order. With `confirmed`, those that were only matched by position are left out."""
    select = "SELECT DISTINCT place_id FROM check_ins WHERE place_id NOT NULL AND confirmed >= ? ORDER BY 1"
    return store.column(select, [confirmed])


def with_fingerprint(store: Store, fingerprint: int) -> Span | None:
    """An imported visit, if it is stored already."""
    rows = store.query(f"SELECT {_SPAN} FROM check_ins {_WITH_SOURCE} WHERE fingerprint = ?", [fingerprint])
    return _spans(rows)[0] if rows else None


def around(store: Store, start: float, end: float, *, anonymous_only: bool = False) -> list[Span]:
    """The imported and tracked visits that share some of this time, the earliest first."""
    # Visits hardly nest, so those that began earlier and last until `start` are among the last few.
    select = f"""
        SELECT {_SPAN} FROM (
            SELECT id, source, lat, lon, at, minutes, utc_offset, date_alone FROM check_ins
            WHERE source NOT NULL AND at <= ?2 ORDER BY at DESC LIMIT 12
        ) {_WITH_SOURCE}
        WHERE at + 60 * ifnull(minutes, 0) >= ?1 AND (NOT ?3 OR {_IS_ANONYMOUS})"""
    return sorted(_spans(store.query(select, [start, end, anonymous_only])), key=lambda span: span.start)


def of_source(store: Store, source: int, start: float, end: float) -> list[Span]:
    """Its visits that begin within this time, and the one that has no time."""
    select = f"SELECT {_SPAN} FROM check_ins {_WITH_SOURCE} WHERE source = ?1"
    either = f"{select} AND at BETWEEN ?2 AND ?3 UNION ALL {select} AND at IS NULL"
    return _spans(store.query(either, [source, start, end]))


def timeline(store: Store, count: int, last: int) -> Iterator[list[TimelineEntry]]:
    """Pages of the latest visits up to the check-in with the id `last`, the latest first.

    A date alone counts as no time, since midnight would look like one of the owner's habits.
    """
    select = """
        SELECT place_id, iif(date_alone, NULL, at), lat, lon FROM visits
        WHERE +id <= ? ORDER BY at DESC, id DESC LIMIT ?"""
    with store.snapshot() as db:
        rows = db.execute(select, [last, count])
        while page := rows.fetchmany(_PAGE):
            yield page


def continuation(store: Store, after: int, last: int, since: float) -> list[TimelineEntry] | None:
    """What some check-ins add to the end of a timeline that stops at the time `since`.

    None if they may change more than that: if one is imported, earlier, or a second record of a visit.
    """
    select = """
        SELECT place_id, at, lat, lon, source IS NULL AND at >= ?3 AND NOT EXISTS (
            SELECT 1 FROM check_ins WHERE place_id = this.place_id AND source NOT NULL
                AND at + max(600, 60 * ifnull(minutes, 0)) >= this.at)
        FROM check_ins AS this WHERE id > ?1 AND id <= ?2 ORDER BY at, id LIMIT ?4"""
    rows = store.query(select, [after, last, since, _FEW])
    return [row[:-1] for row in rows] if len(rows) < _FEW and all(row[-1] for row in rows) else None


def stays(store: Store, source: int, count: int) -> list[tuple[float | None, float | None, str | None]]:
    """A source's latest visits: any time, any minutes, and the place of any check-in made meanwhile."""
    select = """
        SELECT iif(date_alone, NULL, at), minutes, (
            SELECT place_id FROM check_ins INDEXED BY check_ins_without_length
            WHERE confirmed AND place_id NOT NULL AND minutes IS NULL
                AND at BETWEEN this.at AND this.at + 60 * this.minutes)
        FROM check_ins AS this WHERE source = ? AND at NOT NULL ORDER BY at DESC LIMIT ?"""
    return store.query(select, [source, count])


def records(store: Store) -> list[Any]:
    """Every row, the oldest first, with the name that it was imported under."""
    select = f"""
        SELECT id, place_id, {_IMPORTED_AS}, lat, lon, at, utc_offset, date_alone, minutes, confirmed, source
        FROM check_ins ORDER BY at, id"""
    return store.query(select)


def _spans(rows: list[Any]) -> list[Span]:
    return [Span._make(math.nan if value is None else value for value in row) for row in rows]


def _stored(at: datetime | None) -> tuple[float | None, int]:
    return (at.timestamp(), utc_offset(at)) if at else (None, 0)


def _select(store: Store, catalogue: Catalogue | None, clause: str, parameter: object) -> list[CheckIn]:
    rows = store.query(
        f"SELECT id, place_id, lat, lon, at, utc_offset, confirmed, date_alone, {_NAME} FROM {clause}",
        [parameter],
    )
    names = {}
    if catalogue is not None:
        ids = list({row[1] for row in rows} - {None})
        names = {
            id_: catalogue.names[row] for id_, row in zip(ids, catalogue.rows(ids), strict=True) if row >= 0
        }
    return [
        CheckIn(
            id=id_,
            place_id=place_id,
            name=names.get(place_id) or name,
            position=None if lat is None else (lat, lon),
            at=None if at is None else local_time(at, offset),
            confirmed=bool(confirmed),
            date_alone=bool(date_alone),
        )
        for id_, place_id, lat, lon, at, offset, confirmed, date_alone, name in rows
    ]
