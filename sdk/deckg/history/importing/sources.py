"""Sources in the store: grouping visits into them, and keeping their matches current."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, tzinfo
from sqlite3 import Connection
from typing import Any

import numpy as np

from deckg.geography import METRES_A_DEGREE
from deckg.history.importing.matching import ID_REACH, SETTLED, Match, Matcher, Source, Stay, Verdict
from deckg.history.importing.visit import Visit
from deckg.pack.catalogue import Catalogue
from deckg.pack.kinds import is_sensitive
from deckg.pack.names import is_home_or_work, is_label, name_key
from deckg.store import Store

# Metres within which visits without an id are to one source.
SAME_SPOT = 25.0
SAME_NAME = 80.0

MAX_NAME = 200  # characters that are kept
_STAYS_READ = 40
_OPEN = f"verdict NOT IN ({', '.join(repr(verdict.value) for verdict in SETTLED)})"
_NAME_PLACE = "UPDATE sources SET named_place = ? WHERE id = ? AND named_place IS NULL"


def label_of(visit: Visit) -> str:
    if visit.place_id:
        return f"id:{visit.place_id}"
    return f"name:{name_key(name)}" if (name := real_name(visit)) else ""


def source_of(db: Connection, visit: Visit, label: str) -> int:
    """The visit's source, made if need be, and brought up to date with what the visit shows."""
    name = real_name(visit)
    if (found := _nearest(db, visit, label)) is None:
        cursor = db.execute(
            "INSERT INTO sources (label, foreign_id, name, lat, lon, fixes, private, sensitive, overnight)"
            " VALUES (?, ?, ?, ?, ?, 1, ?, ?, ?)",
            [label, visit.place_id, name, visit.lat, visit.lon, *_flags(visit)],  # NaN is stored as NULL
        )
        return int(cursor.lastrowid or 0)
    source, lat, lon, fixes = found
    # An app that repeats one pin has measured the position once, not each time.
    if lat is not None and abs(visit.lat - lat) + abs(visit.lon - lon) > 1e-6:
        fixes += 1
        lat, lon = lat + (visit.lat - lat) / fixes, lon + (visit.lon - lon) / fixes
    db.execute(
        "UPDATE sources SET lat = ?, lon = ?, fixes = ?, name = iif(name = '', ?, name) WHERE id = ?",
        [lat, lon, fixes, name, source],
    )
    flag(db, source, visit)
    return int(source)


def flag(db: Connection, source: int, visit: Visit) -> None:
    """What any one visit shows, such as that the place is a home, holds for the source from then on."""
    if any(flags := _flags(visit)):
        db.execute(
            "UPDATE sources"
            " SET private = private OR ?1, sensitive = sensitive OR ?2, overnight = overnight OR ?3"
            " WHERE id = ?4 AND (private < ?1 OR sensitive < ?2 OR overnight < ?3)",
            [*flags, source],
        )


def _flags(visit: Visit) -> list[bool]:
    is_private = visit.private or is_home_or_work(real_name(visit))
    return [is_private, is_sensitive(visit.category), _is_overnight(visit)]


def match_sources(store: Store, catalogue: Catalogue, only: int | None = None) -> None:
    """Match every source that is not settled, or `only` one. Call it when a pack or new visits arrive.

    A settled source stays with its place even if a pack drops it. Were it matched again, an operator could
    have one real place spent many times over by giving it a new id in each pack.
    """
    with store.transaction() as db:
        if not db.execute(f"SELECT 1 FROM sources WHERE {_OPEN}").fetchone():
            return
        matcher = Matcher(catalogue)
        for number, source, _ in _open_sources(db, only):
            if source.private or source.sensitive:
                named = matcher.by_id_or_name(replace(source, private=False, sensitive=False))
                if named and named.verdict in SETTLED:
                    db.execute(_NAME_PLACE, [catalogue.ids[named.candidates[0]], number])
            if (match := matcher.by_id_or_name(source)) and match.verdict in SETTLED:
                _record(db, catalogue, number, match)

        confirmed = db.execute(
            "SELECT DISTINCT place_id FROM check_ins WHERE confirmed AND place_id NOT NULL"
        )
        known = catalogue.rows(place_id for (place_id,) in confirmed)
        familiar = np.zeros(len(catalogue), bool)
        familiar[known[known >= 0]] = True
        homes = db.execute("SELECT lat, lon FROM sources WHERE (private OR overnight) AND place_id IS NULL")
        matcher.learn(familiar, np.fromiter(homes, np.dtype((float, 2))))
        for number, source, place_id in _open_sources(db, only):
            if place_id and catalogue.rows([place_id])[0] < 0:
                continue  # its place has closed, which does not make it the shop next door
            match = matcher.by_id_or_name(source) or matcher.by_position(
                source, _stays(db, number, catalogue.clock)
            )
            _record(db, catalogue, number, match)


def decide(db: Connection, source: int, verdict: Verdict, place_id: str | None) -> None:
    db.execute(
        "UPDATE sources SET (verdict, place_id) = (?1, ?2)"
        " WHERE id = ?3 AND (verdict, place_id) IS NOT (?1, ?2)",
        [verdict.value, place_id, source],
    )
    follow(db, source)


def follow(db: Connection, source: int) -> None:
    """Give the source's check-ins its place."""
    decided = "(SELECT place_id, verdict != 'position' FROM sources WHERE id = ?1)"
    db.execute(
        f"UPDATE check_ins SET (place_id, confirmed) = {decided}"
        f" WHERE source = ?1 AND (place_id, confirmed) IS NOT {decided}",
        [source],
    )


def _record(db: Connection, catalogue: Catalogue, source: int, match: Match) -> None:
    ids = [catalogue.ids[row] for row in match.candidates]
    db.execute(
        "UPDATE sources SET candidates = ?1 WHERE id = ?2 AND candidates != ?1", [json.dumps(ids), source]
    )
    decide(db, source, match.verdict, ids[0] if match.verdict in (*SETTLED, Verdict.POSITION) else None)


def _nearest(db: Connection, visit: Visit, label: str) -> Any:
    select = "SELECT id, lat, lon, fixes FROM sources WHERE label = ?1"
    if math.isnan(visit.lat):
        return db.execute(f"{select} AND lat IS NULL", [label]).fetchone()
    reach = (ID_REACH if visit.place_id else SAME_NAME if label else SAME_SPOT) / METRES_A_DEGREE
    squared = "(lat - ?2) * (lat - ?2) + (lon - ?3) * (lon - ?3) * ?4"
    return db.execute(
        f"{select} AND lat BETWEEN ?2 - ?5 AND ?2 + ?5 AND {squared} < ?5 * ?5 ORDER BY {squared} LIMIT 1",
        [label, visit.lat, visit.lon, math.cos(math.radians(visit.lat)) ** 2, reach],
    ).fetchone()


def _open_sources(db: Connection, only: int | None) -> Iterator[tuple[int, Source, str | None]]:
    """A page at a time, so that the caller may write meanwhile and memory stays level."""
    after, last = (0, 2**62) if only is None else (only - 1, only)
    while page := db.execute(
        "SELECT id, place_id, lat, lon, foreign_id, name, fixes, private, sensitive, overnight FROM sources"
        f" WHERE id > ? AND id <= ? AND {_OPEN} ORDER BY id LIMIT 1000",
        [after, last],
    ).fetchall():
        for number, place_id, lat, lon, *rest in page:
            lat, lon = (math.nan, math.nan) if lat is None else (lat, lon)
            yield number, Source(lat, lon, *rest), place_id
        after = page[-1][0]


def _stays(db: Connection, source: int, clock: tzinfo | None) -> list[Stay]:
    rows = db.execute(
        """SELECT at, minutes, (
               SELECT place_id FROM check_ins INDEXED BY witnesses
               WHERE confirmed AND place_id NOT NULL AND minutes IS NULL
                   AND at BETWEEN this.at AND this.at + 60 * this.minutes)
           FROM check_ins AS this WHERE source = ? AND at NOT NULL ORDER BY at DESC LIMIT ?""",
        [source, _STAYS_READ],
    )
    return [
        Stay(datetime.fromtimestamp(at, clock), minutes or math.nan, place) for at, minutes, place in rows
    ]


def real_name(visit: Visit) -> str:
    return "" if is_label(visit.name) and not math.isnan(visit.lat) else visit.name[:MAX_NAME]


def _is_overnight(visit: Visit) -> bool:
    """Four hours or more, across four in the morning."""
    if visit.when is None:
        return False
    until_four = (4 * 60 - visit.when.hour * 60 - visit.when.minute) % (24 * 60)
    return visit.minutes >= max(until_four, 4 * 60)
