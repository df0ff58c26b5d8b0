"""Check-ins in the store."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from deckg.errors import InputError
from deckg.learning.visits import Visits
from deckg.pack.catalogue import Catalogue
from deckg.store import Store


@dataclass(frozen=True)
class CheckIn:
    id: int
    place_id: str | None
    position: tuple[float, float] | None
    at: datetime | None


def moment(at: datetime | None) -> datetime:
    """`at` with its UTC offset. None is now, and a naive time is in the device's own time zone."""
    if at is None:
        return datetime.now().astimezone()
    if not isinstance(at, datetime):
        raise InputError(f"a time must be a datetime, not {type(at).__name__}")
    return at if at.utcoffset() is not None else at.astimezone()


def utc_offset(at: datetime) -> int:
    offset = at.utcoffset()
    return int(offset.total_seconds()) if offset else 0


def add(store: Store, place_id: str | None, position: tuple[float, float] | None, at: datetime) -> CheckIn:
    """On disk when this returns."""
    with store.transaction() as db:
        cursor = db.execute(
            "INSERT INTO check_ins (place_id, lat, lon, at, utc_offset) VALUES (?, ?, ?, ?, ?)",
            [place_id, *(position or (None, None)), at.timestamp(), utc_offset(at)],
        )
    assert cursor.lastrowid is not None
    return CheckIn(cursor.lastrowid, place_id, position, at)


def load_visits(store: Store, catalogue: Catalogue) -> Visits:
    """A visit to a place that the pack no longer has still counts by its position."""
    rows = store.query("SELECT place_id, at, utc_offset, lat, lon FROM check_ins ORDER BY at, id")
    ids = list({row[0] for row in rows} - {None})
    row_of = dict(zip(ids, catalogue.rows(ids).tolist(), strict=True))
    places = np.array([row_of.get(row[0], -1) for row in rows], np.int64)
    times, offsets, lat, lon = np.array([row[1:] for row in rows], np.float64).reshape(-1, 4).T
    listed = places >= 0
    lat[listed], lon[listed] = catalogue.lat[places[listed]], catalogue.lon[places[listed]]
    return Visits(places, times, offsets.astype(np.int64), lat, lon)
