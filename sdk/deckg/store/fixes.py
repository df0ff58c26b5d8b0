"""The table `fixes`: what trackers have sent, for as long as it may still change a stay."""

import json
import math
from collections.abc import Iterable

from deckg.geography import METRES_A_DEGREE, Position
from deckg.store import Store

WAIT = 24 * 3600  # seconds from a fix's arrival to its deletion
MAX_WAITING = 50_000

_BLANK = "UPDATE fixes SET lat = NULL, lon = NULL, accuracy = NULL WHERE lat NOT NULL"


def add(store: Store, fixes: Iterable[tuple[int, float, float, float, float]], now: float) -> bool:
    """Each is a step, a time, a position and an accuracy. Returns whether any was new."""
    insert = """
        INSERT INTO fixes (step, at, lat, lon, accuracy, received) VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET (at, lat, lon, accuracy) = (?2, ?3, ?4, ?5)
        WHERE ?2 < at AND lat NOT NULL"""
    with store.transaction() as db:
        return db.executemany(insert, ((*fix, now) for fix in fixes)).rowcount > 0


def track(store: Store) -> list[tuple[float, float, float, float]]:
    """Times in order, with positions and accuracies, or NaN."""
    rows = store.query("SELECT at, lat, lon, accuracy FROM fixes ORDER BY step")
    return [
        (at, math.nan, math.nan, math.nan) if lat is None else (at, lat, lon, accuracy or math.nan)
        for at, lat, lon, accuracy in rows
    ]


def whole_stays(store: Store) -> set[int]:
    """The tracked check-ins whose first fix still waits, so that they can be found afresh."""
    select = """
        SELECT check_in FROM fixes JOIN check_ins ON id = check_in
        WHERE check_in NOT NULL AND fingerprint IS NULL
        GROUP BY check_in HAVING min(fixes.at) <= check_ins.at"""
    return set(store.column(select))


def assign(store: Store, check_in: int, steps: range) -> None:
    """These fixes, and no others, are the check-in's."""
    span = [check_in, steps.start, steps.stop - 1]
    store.query("UPDATE fixes SET check_in = NULL WHERE check_in = ? AND step NOT BETWEEN ? AND ?", span)
    store.query("UPDATE fixes SET check_in = ?1 WHERE check_in IS NOT ?1 AND step BETWEEN ?2 AND ?3", span)


def blank(store: Store, steps: list[int]) -> None:
    """Erase where these fixes were."""
    store.query(f"{_BLANK} AND step IN (SELECT value FROM json_each(?))", [json.dumps(steps)])


def blank_around(store: Store, position: Position, metres: float) -> None:
    """But not those of a stored stay, which the next batch would take back for the lack of them."""
    squared = "(lat - ?1) * (lat - ?1) + (lon - ?2) * (lon - ?2) * ?3"
    east = math.cos(math.radians(position[0])) ** 2
    near = f"check_in IS NULL AND {squared} <= ?4 * ?4"
    store.query(f"{_BLANK} AND {near}", [*position, east, metres / METRES_A_DEGREE])


def expire(store: Store, now: float) -> None:
    """A fix that arrived in what is now the future has waited for an unknown time, so it goes too."""
    stale = f"""
        FROM fixes WHERE abs(?1 - received) > {WAIT}
            OR step <= (SELECT step FROM fixes ORDER BY step DESC LIMIT 1 OFFSET {MAX_WAITING})"""
    if not store.read_only and store.value(f"SELECT 1 {stale} LIMIT 1", [now]):
        store.query(f"DELETE {stale}", [now])


def clear(store: Store) -> None:
    store.query("DELETE FROM fixes")
