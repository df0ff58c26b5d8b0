"""The keys of the places that a round sums over. A round can outlast its pack, so both sides store them."""

import sqlite3

import numpy as np

from deckg.arrays import Keys
from deckg.pack.format import Pack
from deckg.store import Store


def keep_places(db: sqlite3.Connection, table: str, pack: Pack) -> None:
    # Asking first spares SQLite two copies of a large city's keys.
    if not db.execute(f"SELECT 1 FROM {table} WHERE pack_version = ?", [pack.version]).fetchall():
        db.execute(f"INSERT INTO {table} VALUES (?, ?)", [pack.version, pack.catalogue.keys.data])


def kept_places(store: Store, table: str, pack_version: int) -> Keys:
    """Empty if they were not kept."""
    rows = store.query(f"SELECT keys FROM {table} WHERE pack_version = ?", [pack_version])
    return np.frombuffer(rows[0][0] if rows else b"", np.uint64)
