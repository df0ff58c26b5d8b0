"""A private copy of the history, in which a large change is made while other programs go on writing.

The copy is a set of temporary tables with the names of the real ones. SQLite looks for a name among the
temporary tables first, so the modules that own those tables work on the copy without knowing it.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from deckg.errors import DiskFullError
from deckg.store import Store, check_ins
from deckg.store.migrations import table_names

_COPIED = ("sources", "check_ins", "forgotten", "added_places")  # only the first two may be changed
_DEFINITIONS = f"""
    SELECT sql FROM main.sqlite_schema
    WHERE tbl_name IN {_COPIED} AND sql NOT NULL AND (type != 'trigger' OR name = 'forget_source')
    ORDER BY type != 'table'"""


class HistoryDraft:
    """Make it inside a transaction, on a store that no other thread uses."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._basis = self._read_basis()
        self._last = 0  # the id of the last check-in that was copied

    @contextmanager
    def editing(self) -> Iterator[None]:
        """In this block the store's history is the copy, and its other tables are out of reach."""
        try:
            with self._store.snapshot() as db:
                _copy(db)
                self._last, real = check_ins.last_id(self._store), table_names(db)
            with self._store.snapshot() as db, _closed_to(db, real):
                yield
            with self._store.snapshot() as db:
                self._keep_changes(db)
        except DiskFullError as error:  # only the copy was written, and it may be on another disk
            raise DiskFullError(
                "cannot write a working copy of the history: the disk is full; nothing stored is lost, so"
                " free some space for temporary files (in $TMPDIR, or else /var/tmp) and try again"
            ) from error

    def is_current(self) -> bool:
        """Whether nothing that was copied has changed, but for new check-ins that name their place."""
        return self._read_basis() == self._basis

    def apply(self) -> None:
        """Make the changes in the real tables. Call it in the transaction in which `is_current` held."""
        with self._store.transaction() as db:
            db.execute("PRAGMA cache_size=-16000")  # KiB. Others wait now, so the indexes should fit
            check_ins.remove(self._store, self._store.column("SELECT id FROM draft_removed"))
            for table in ("sources", "check_ins"):
                names = self._store.column("SELECT name FROM pragma_table_info(?)", [table])
                old, new = ", ".join(names), ", ".join(f"excluded.{name}" for name in names)
                db.execute(f"""
                    INSERT INTO {table} ({old}) SELECT {old} FROM draft_{table} ORDER BY rowid
                    ON CONFLICT (id) DO UPDATE SET ({old}) = ({new}) WHERE ({old}) IS NOT ({new})""")

    def _keep_changes(self, db: sqlite3.Connection) -> None:
        """New check-ins lose their ids here, since the owner's own may take the same ones meanwhile."""
        copied = f"main.check_ins WHERE id <= {self._last}"
        changes = {
            "draft_sources": "SELECT * FROM temp.sources",
            "draft_check_ins": f"SELECT * FROM temp.check_ins EXCEPT SELECT * FROM {copied} ORDER BY id",
            "draft_removed": f"SELECT id FROM {copied} EXCEPT SELECT id FROM temp.check_ins",
        }
        for name, select in changes.items():
            db.execute(f"DROP TABLE IF EXISTS temp.{name}")
            db.execute(f"CREATE TEMP TABLE {name} AS {select}")
        db.execute("UPDATE temp.draft_check_ins SET id = NULL WHERE id > ?", [self._last])
        for table in reversed(_COPIED):
            db.execute(f"DROP TABLE temp.{table}")

    def _read_basis(self) -> list[object]:
        store, revisions = self._store, self._store.revisions()
        return [
            store.get("pack_version", int),
            store.value("SELECT max(id) FROM check_ins WHERE source NOT NULL"),
            *(revisions[name] for name in ("sources", "revised_check_ins", "forgotten", "added_places")),
        ]


def _copy(db: sqlite3.Connection) -> None:
    for (definition,) in db.execute(_DEFINITIONS).fetchall():
        db.execute(re.sub(r"^CREATE (TABLE|TRIGGER)", r"CREATE TEMP \1", definition))
    for table in ("sqlite_sequence", *_COPIED):  # the first holds the last id that each table has given out
        db.execute(f"DELETE FROM temp.{table}")
        db.execute(f"INSERT INTO temp.{table} SELECT * FROM main.{table}")


@contextmanager
def _closed_to(db: sqlite3.Connection, tables: list[str]) -> Iterator[None]:
    """To touch a real table would keep others waiting, and `is_current` would not know of it."""

    def permission(
        action: int, table: str | None, column: object, database: str | None, cause: object
    ) -> int:
        return sqlite3.SQLITE_DENY if database == "main" and table in tables else sqlite3.SQLITE_OK

    db.set_authorizer(permission)
    try:
        yield
    finally:
        db.set_authorizer(None)
