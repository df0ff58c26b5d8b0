"""Deleting visits so that no file of the device still holds them."""

from dataclasses import dataclass

from deckg.errors import DiskFullError, StoreError
from deckg.store import Store


@dataclass(frozen=True)
class Forgotten:
    """What went, and what is left to say that the owner was there."""

    place_id: str | None  # None for everything
    check_ins: int
    spent: bool  # its mark stays in the ledger, or it could be spent again
    hidden: bool  # it stays on the hidden list, or a later visit could be sent
    shown_to: list[str]  # the paired devices that have seen it


def forget_place(store: Store, place_id: str) -> Forgotten:
    """Visits that are in doubt go too, where this place is their likeliest."""
    with store.transaction() as db:
        deleted = db.execute(_DELETE_VISITS, [place_id]).rowcount
        db.execute(_DELETE_CANDIDATE, [place_id])
        shown_to = [name for (name,) in store.query(_SHOWN_TO, [place_id])]
        db.execute("DELETE FROM confided WHERE place_id = ?", [place_id])
        spent, hidden = (
            bool(store.query(f"SELECT 1 FROM {table} WHERE place_id = ?", [place_id]))
            for table in ("spent", "hidden")
        )
    return Forgotten(place_id, deleted, spent, hidden, shown_to)


def forget_history(store: Store) -> Forgotten:
    """The sub-graph goes too, as it shows the voted district, and so do paired devices' gradients."""
    with store.transaction() as db:
        deleted = db.execute("DELETE FROM check_ins").rowcount
        for table in ("sources", "subgraph", "gradients"):
            db.execute(f"DELETE FROM {table}")
        shown_to = [name for (name,) in store.query("SELECT name FROM confidants ORDER BY name")]
    return Forgotten(None, deleted, spent=False, hidden=False, shown_to=shown_to)


def scrub(store: Store) -> None:
    """Deleted rows linger in the write-ahead log, and in the gaps of pages that were once rebalanced."""
    try:
        with store.in_bulk():
            store.query("VACUUM")
        is_clean = store.empty_log()
    except DiskFullError as error:
        megabytes = 1 + 2 * store.path.stat().st_size // 10**6
        raise DiskFullError(
            f"it is deleted, but the disk is full and a trace may stay in {store.path}; free"
            f" {megabytes} MB and repeat the command"
        ) from error
    if not is_clean:
        raise StoreError(
            f"it is deleted, but a trace stays in {store.path}-wal while another program reads the"
            " database; close that program and repeat the command"
        )


_DELETE_VISITS = """
    DELETE FROM check_ins WHERE place_id = ?1
    OR source IN (SELECT id FROM sources WHERE verdict = 'doubt' AND json_extract(candidates, '$[0]') = ?1)"""
_DELETE_CANDIDATE = """
    UPDATE sources
    SET candidates = (SELECT json_group_array(value) FROM json_each(candidates) WHERE value != ?1)
    WHERE ?1 IN (SELECT value FROM json_each(candidates))"""
_SHOWN_TO = "SELECT name FROM confided JOIN confidants USING (peer) WHERE place_id = ? ORDER BY name"
