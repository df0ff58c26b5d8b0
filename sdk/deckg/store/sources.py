"""The table `sources`: places as other apps know them, each matched once for all its visits."""

import json
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from deckg.geography import METRES_A_DEGREE
from deckg.pack.identity import name_key
from deckg.store import Store, check_ins

PLACE_IDS = [("sources", "place_id"), ("sources", "named_place")]

# Metres within which visits are to one source.
SAME_SPOT = 25.0
SAME_NAME = 80.0
SAME_ID = 2_000.0  # further off, an equal id is a coincidence between two apps' numbering

LOW_RATING = 2.5  # stars out of 5; anything less counts as a dislike
_IS_LOW = f"ifnull(rating < {LOW_RATING}, 0)"


class Verdict(StrEnum):
    ID = "id"
    NAME = "name"
    OWNER = "owner"  # settled in review, as a place or as none
    POSITION = "position"  # accepted, but it influences nothing that is sent until the owner confirms it
    DOUBT = "doubt"
    PRIVATE = "private"  # a home or workplace
    ELSEWHERE = "elsewhere"


SETTLED = (Verdict.ID, Verdict.NAME, Verdict.OWNER)
_UNSETTLED = f"verdict NOT IN ({', '.join(repr(verdict.value) for verdict in SETTLED)})"


@dataclass(frozen=True)
class Source:
    """The table explains the fields. A missing position is NaN."""

    lat: float
    lon: float
    foreign_id: str = ""
    name: str = ""
    fixes: int = 1
    private: bool = False
    sensitive: bool = False
    overnight: bool = False
    abroad: bool = False

    @cached_property
    def label(self) -> str:
        return f"id:{self.foreign_id}" if self.foreign_id else self.name and f"name:{name_key(self.name)}"


def add(store: Store, seen: Source) -> int:
    """The id of the source that one visit shows, made if need be, and brought up to date."""
    if not (found := _nearest(store, seen)):
        insert = """
            INSERT INTO sources
                (label, foreign_id, name, lat, lon, fixes, private, sensitive, overnight, abroad)
            VALUES (?, ?, ?, ?, ?, 1, ?, ?, ?, ?)"""
        flags = seen.private, seen.sensitive, seen.overnight, seen.abroad
        return store.insert(insert, [seen.label, seen.foreign_id, seen.name, seen.lat, seen.lon, *flags])
    ((source, lat, lon, fixes),) = found
    # An app that repeats one pin has measured the position once, not each time.
    if lat is not None and abs(seen.lat - lat) + abs(seen.lon - lon) > 1e-6:
        fixes += 1
        lat, lon = lat + (seen.lat - lat) / fixes, lon + (seen.lon - lon) / fixes
        store.query("UPDATE sources SET lat = ?, lon = ?, fixes = ? WHERE id = ?", [lat, lon, fixes, source])
    flag(store, source, seen)
    return int(source)


def alike(store: Store, seen: Source) -> list[int]:
    """The source that a visit would join, and those of its id or name where either lacks a position."""
    select = "SELECT id FROM sources WHERE label = ? AND label != ''"
    unplaced = store.column(select if math.isnan(seen.lat) else f"{select} AND lat IS NULL", [seen.label])
    return [*(row[0] for row in _nearest(store, seen)), *unplaced]


def follow_only_visit(store: Store, source: int) -> None:
    """A nameless source with one visit is wherever that turns out to have been."""
    update = """
        UPDATE sources SET (lat, lon) = (SELECT lat, lon FROM check_ins WHERE source = ?1)
        WHERE id = ?1 AND label = '' AND (SELECT count(*) FROM check_ins WHERE source = ?1) = 1"""
    store.query(update, [source])


def flag(store: Store, source: int, seen: Source) -> None:
    """What any one visit shows, such as that the place is a home, holds for the source from then on."""
    if seen.name and seen.foreign_id:
        update = "UPDATE sources SET name = ? WHERE id = ? AND name = '' AND label = ?"
        store.query(update, [seen.name, source, seen.label])
    if any(flags := [seen.private, seen.sensitive, seen.overnight]):
        update = """
            UPDATE sources
            SET private = private OR ?1, sensitive = sensitive OR ?2, overnight = overnight OR ?3
            WHERE id = ?4 AND (private < ?1 OR sensitive < ?2 OR overnight < ?3)"""
        store.query(update, [*flags, source])


def describe(store: Store, source: int, category: str, rating: float | None) -> None:
    """Keep the other app's category and the owner's stars, from 1 to 5. "" and None change nothing."""
    new = "(iif(?1 = '', category, ?1), ifnull(?2, rating))"
    update = (
        f"UPDATE sources SET (category, rating) = {new} WHERE id = ?3 AND (category, rating) IS NOT {new}"
    )
    store.query(update, [category, rating, source])


def rated_low(store: Store) -> list[str]:
    """The places to which the owner gave few stars in another app."""
    rated = "SELECT place_id FROM sources WHERE rating NOT NULL AND place_id NOT NULL"
    return store.column(f"{rated} AND {_IS_LOW} AND NOT {_UNSETTLED}")


def categories_elsewhere(store: Store) -> list[str]:
    """The category of each source that is at no place, unless it is private, sensitive or rated low."""
    select = f"""
        SELECT category FROM sources WHERE place_id IS NULL AND category != ''
            AND NOT (private OR sensitive OR {_IS_LOW}) ORDER BY id"""
    return store.column(select)


def detach(store: Store, place_id: str) -> None:
    """Settle the sources of a place as being at none."""
    for source in store.column("SELECT id FROM sources WHERE place_id = ?", [place_id]):
        decide(store, source, Verdict.OWNER, None)


def decide(store: Store, source: int, verdict: Verdict, place_id: str | None) -> None:
    store.query(
        "UPDATE sources SET (verdict, place_id) = (?1, ?2)"
        " WHERE id = ?3 AND (verdict, place_id) IS NOT (?1, ?2)",
        [verdict.value, place_id, source],
    )
    check_ins.follow_source(store, source)


def set_candidates(store: Store, source: int, place_ids: list[str]) -> None:
    update = "UPDATE sources SET candidates = ?1 WHERE id = ?2 AND candidates != ?1"
    store.query(update, [json.dumps(place_ids), source])


def set_named_place(store: Store, source: int, place_id: str) -> None:
    store.query("UPDATE sources SET named_place = ? WHERE id = ? AND named_place IS NULL", [place_id, source])


def change_candidates(store: Store, new_ids: dict[str, str | None]) -> None:
    """Give some candidates another id, or drop them for None."""
    for source, listed in store.query("SELECT id, candidates FROM sources"):
        if not new_ids.keys().isdisjoint(place_ids := json.loads(listed)):
            set_candidates(store, source, [new for old in place_ids if (new := new_ids.get(old, old))])


def candidates(store: Store) -> list[str]:
    return store.column("SELECT DISTINCT value FROM sources, json_each(candidates)")


def matched_place(store: Store, source: int) -> list[str | None]:
    """Empty if there is no such source."""
    return store.column("SELECT place_id FROM sources WHERE id = ?", [str(source)])


def unsettled(store: Store, only: Collection[int] | None = None) -> Iterator[tuple[int, Source, str | None]]:
    """Each with its id and its place so far. A page at a time, so that the caller may write meanwhile."""
    after, last = (min(only) - 1, max(only)) if only else (0, 2**62)
    select = f"""
        SELECT id, place_id, lat, lon, foreign_id, name, fixes, private, sensitive, overnight, abroad
        FROM sources
        WHERE id > ? AND id <= ? AND {_UNSETTLED} ORDER BY id LIMIT 1000"""
    while page := store.query(select, [after, last]):
        for number, place_id, lat, lon, *rest in page:
            if only is None or number in only:
                yield number, Source(*((math.nan, math.nan) if lat is None else (lat, lon)), *rest), place_id
        after = page[-1][0]


def homes(store: Store) -> list[tuple[float | None, float | None]]:
    return store.query("SELECT lat, lon FROM sources WHERE (private OR overnight) AND place_id IS NULL")


def private_places(store: Store) -> set[str]:
    """The catalogue's places that another app calls a home, a workplace or sensitive."""
    select = "SELECT place_id FROM sources WHERE private OR sensitive UNION SELECT named_place FROM sources"
    return set(store.column(select)) - {None}


def imported_names(store: Store) -> list[tuple[str, str]]:
    """The id of each matched place, and the name that it was imported under."""
    return store.query("SELECT place_id, name FROM sources WHERE place_id NOT NULL AND name != ''")


def summaries(store: Store, everything: bool) -> list[Any]:
    """Of the sources that await review, or of all, the most visited first."""
    # Beside a single max(), SQLite takes utc_offset from the row that has the maximum.
    select = """
        SELECT s.id, name, s.lat, s.lon, count(*), max(at), utc_offset, avg(minutes), verdict, s.place_id,
            candidates
        FROM sources AS s JOIN check_ins ON source = s.id
        WHERE ? OR verdict IN ('doubt', 'position') GROUP BY s.id ORDER BY count(*) DESC, s.id"""
    return store.query(select, [everything])


def verdicts_after(store: Store, check_in: int) -> dict[str, int]:
    """How many later check-ins have each verdict. The owner's counts as a match by name, or as none."""
    select = """
        SELECT iif(verdict = 'owner', iif(s.place_id IS NULL, 'elsewhere', 'name'), verdict), count(*)
        FROM check_ins AS c JOIN sources AS s ON s.id = source WHERE c.id > ? GROUP BY 1"""
    return dict(store.query(select, [check_in]))


def visits_likely_at(store: Store, place_id: str) -> list[int]:
    """The check-ins at a place, and those whose source names it or has it as its likeliest candidate."""
    select = """
        SELECT id FROM check_ins WHERE place_id = ?1 OR source IN (
            SELECT id FROM sources WHERE (verdict = 'doubt' AND json_extract(candidates, '$[0]') = ?1)
                OR (named_place = ?1 AND place_id IS NULL))"""
    return store.column(select, [place_id])


def unsettled_visits(store: Store, lat: float, metres: float) -> list[tuple[int, float, float, str, bool]]:
    """The id, position and name of each near a latitude, and whether it is at a home."""
    select = f"""
        SELECT c.id, c.lat, c.lon, name, private FROM check_ins AS c JOIN sources AS s ON s.id = source
        WHERE {_UNSETTLED} AND c.lat BETWEEN ?1 - ?2 AND ?1 + ?2"""
    return store.query(select, [lat, metres / METRES_A_DEGREE])


def unlisted_visits(store: Store) -> list[tuple[int, str]]:
    """The id and name of each check-in that has a name and no place."""
    select = """
        SELECT c.id, name FROM check_ins AS c JOIN sources AS s ON s.id = source
        WHERE c.place_id IS NULL AND name != ''"""
    return store.query(select)


def of_visits(store: Store, visits: list[int]) -> list[tuple[str, str, float | None, float | None]]:
    """The other app's id, the name and the position of the sources of some check-ins."""
    select = """
        SELECT foreign_id, name, lat, lon FROM sources
        WHERE id IN (SELECT source FROM check_ins WHERE id IN (SELECT value FROM json_each(?)))"""
    return store.query(select, [json.dumps(visits)])


def _nearest(store: Store, seen: Source) -> list[Any]:
    select = "SELECT id, lat, lon, fixes FROM sources WHERE label = ?1"
    if math.isnan(seen.lat):
        return store.query(f"{select} AND lat IS NULL AND abroad = ?2 LIMIT 1", [seen.label, seen.abroad])
    reach = (SAME_ID if seen.foreign_id else SAME_NAME if seen.name else SAME_SPOT) / METRES_A_DEGREE
    squared = "(lat - ?2) * (lat - ?2) + (lon - ?3) * (lon - ?3) * ?4"
    return store.query(
        f"{select} AND lat BETWEEN ?2 - ?5 AND ?2 + ?5 AND {squared} < ?5 * ?5 ORDER BY {squared} LIMIT 1",
        [seen.label, seen.lat, seen.lon, math.cos(math.radians(seen.lat)) ** 2, reach],
    )
