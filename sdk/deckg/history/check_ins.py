"""Check-ins in the store."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone

import numpy as np

from deckg.errors import InputError
from deckg.learning.visits import Visits
from deckg.pack.catalogue import Catalogue, Place
from deckg.pack.hours import offsets_at
from deckg.store import Store

MAX_LEARNED_FROM = 100_000  # the latest visits: ten a day for 27 years

_COLUMNS = """id, place_id, lat, lon, at, utc_offset, confirmed, ifnull(
    (SELECT name FROM closed WHERE place_id = visit.place_id),
    (SELECT name FROM sources WHERE id = source))"""


@dataclass(frozen=True)
class CheckIn:
    id: int
    place_id: str | None
    name: (
        str | None
    )  # the catalogue's, even if it has closed since, or else the one that it was imported under
    position: tuple[float, float] | None
    at: datetime | None
    confirmed: bool = True  # False until the owner confirms a place that was chosen by position alone


def moment(at: datetime | time | None, catalogue: Catalogue | None) -> datetime:
    """`at` with its UTC offset. None is now, and a naive time or a time of day is on the city's clock."""
    clock = catalogue.clock if catalogue else None
    if at is None:
        return datetime.now(UTC).astimezone(clock)
    if isinstance(at, time):
        at = datetime.combine(datetime.now(at.tzinfo or clock), at)
    if not isinstance(at, datetime):
        raise InputError(f"a time must be a datetime, not {type(at).__name__}")
    if not 1900 <= at.year < 2200:
        raise InputError(f"a time must be between the years 1900 and 2199, not in {at.year}")
    if at.utcoffset() is not None:
        return at
    return at.replace(tzinfo=clock) if clock else at.astimezone()


def utc_offset(at: datetime) -> int:
    offset = at.utcoffset()
    return int(offset.total_seconds()) if offset else 0


def local_time(at: float, offset: int) -> datetime:
    return datetime.fromtimestamp(at, timezone(timedelta(seconds=offset)))


def add(
    store: Store,
    place_id: str | None,
    position: tuple[float, float] | None,
    at: datetime,
    source: int | None = None,
) -> int:
    """The new check-in's id. It is on disk when this returns."""
    with store.transaction() as db:
        cursor = db.execute(
            "INSERT INTO check_ins (place_id, lat, lon, at, utc_offset, source) VALUES (?, ?, ?, ?, ?, ?)",
            [place_id, *(position or (None, None)), at.timestamp(), utc_offset(at), source],
        )
    return int(cursor.lastrowid or 0)


def get(store: Store, catalogue: Catalogue | None, check_in_id: int | None) -> CheckIn:
    """One check-in; for None, the one that was added last."""
    if check_in_id is None:
        found = _select(store, catalogue, "check_ins AS visit ORDER BY id DESC LIMIT 1")
    else:
        found = _select(store, catalogue, "check_ins AS visit WHERE id = ?", str(check_in_id))
    if not found:
        raise InputError(
            "there are no check-ins" if check_in_id is None else f"there is no check-in {check_in_id}"
        )
    return found[0]


def latest(store: Store, catalogue: Catalogue | None, count: int | None) -> list[CheckIn]:
    limit = -1 if count is None else min(count, 2**62)
    return _select(store, catalogue, "visits AS visit ORDER BY at DESC, id DESC LIMIT ?", limit)


def remove(store: Store, check_in_id: int) -> None:
    with store.transaction() as db:
        db.execute("DELETE FROM check_ins WHERE id = ?", [check_in_id])


def closed_places(store: Store) -> dict[str, Place]:
    """The owner's places that the pack has dropped, by id."""
    rows = store.query("SELECT place_id, name, category, NULL, lat, lon, NULL FROM closed")
    return {row[0]: Place(*row) for row in rows}


def load_visits(store: Store, catalogue: Catalogue, row_of: dict[str, int]) -> Visits:
    """A visit to a place that the pack no longer has still counts by its position.

    `row_of` holds the rows that earlier calls found in this catalogue, and gains the others.
    """
    rows = store.query(
        "SELECT place_id, at, lat, lon FROM visits ORDER BY at DESC, id DESC LIMIT ?",
        [MAX_LEARNED_FROM],
    )[::-1]
    ids = list({row[0] for row in rows if row[0] not in row_of} - {None})
    row_of.update(zip(ids, catalogue.rows(ids).tolist(), strict=True))
    places = np.array([row_of.get(row[0], -1) for row in rows], np.int64)
    times, lat, lon = np.array([row[1:] for row in rows], np.float64).reshape(-1, 3).T
    listed = places >= 0
    lat[listed], lon[listed] = catalogue.lat[places[listed]], catalogue.lon[places[listed]]
    return Visits(places, times, offsets_at(times, catalogue.clock), lat, lon)


def _select(store: Store, catalogue: Catalogue | None, clause: str, *parameters: object) -> list[CheckIn]:
    rows = store.query(f"SELECT {_COLUMNS} FROM {clause}", parameters)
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
            name=names.get(place_id) or name or None,
            position=None if lat is None else (lat, lon),
            at=None if at is None else local_time(at, offset),
            confirmed=bool(confirmed),
        )
        for id_, place_id, lat, lon, at, offset, confirmed, name in rows
    ]
