"""A SQLite file that threads and processes can share, and whose commits survive a power cut.

Each table has one owner, the only module that writes it. Those of a device are the modules of this package.
"""

import os
import random
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from deckg import wire
from deckg.errors import DiskFullError, StoreError
from deckg.files import disk_full, flush, make_folder, writing
from deckg.store.migrations import latest_format, migrate, stored_format, table_names
from deckg.store.opening import (
    EVERYDAY,
    IN_BULK,
    connect,
    is_lack_of_room,
    open_read_only,
    set_pragmas,
    without_waiting,
)

T = TypeVar("T")

BUSY_SECONDS = 60  # how long to wait for another process's transaction, such as a large import
DEVICE_SCHEMA, COLLECTOR_SCHEMA = (files("deckg") / "store" / name for name in ("device", "collector"))


class Store:
    """`schema` is a folder of numbered scripts; see `deckg.store.migrations`."""

    def __init__(self, path: Path, schema: Traversable) -> None:
        self.path = path
        self._db: sqlite3.Connection | None = None
        # A worn card turns read-only. What it holds can still be read, and every write says why it fails.
        self.read_only = path.exists() and not all(os.access(one, os.W_OK) for one in (path, path.parent))
        self._schema = schema
        self._lock = threading.RLock()
        self._closed = False
        self._after_commit: list[Callable[[], None]] = []
        with _forking:
            _stores[self] = None
        try:
            self._prepare()
        except StoreError:
            self.close()
            raise

    def _prepare(self) -> None:
        if not self.read_only:
            with writing(self.path):
                make_folder(self.path.parent)
                if not self.path.exists():  # closing another descriptor of an open database drops its locks
                    self.path.touch(mode=0o600)
                # A kill can leave a commit that is readable, and not yet on disk.
                with suppress(FileNotFoundError):
                    flush(Path(f"{self.path}-wal"))
        with self._connection() as db:
            found, latest = stored_format(db), latest_format(self._schema)
        if found > latest:
            raise StoreError(f"{self.path} has format {found} and this release reads {latest}; upgrade deckg")
        if found < latest:
            with self.transaction() as db:
                migrate(db, self._schema)
        if not self.read_only:
            self.query("PRAGMA journal_mode=WAL")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """For this thread alone. Whatever fails in the block is a StoreError."""
        with self._lock:
            self.check_open()
            exclusive = False
            try:
                if self._db is None and self.read_only:
                    self._db = open_read_only(self.path, self._schema)
                if self._db is None:
                    self._db, exclusive = connect(self.path, BUSY_SECONDS)
                yield self._db
            except (sqlite3.Error, OSError) as error:
                if self.read_only and getattr(error, "sqlite_errorname", "") == "SQLITE_READONLY":
                    raise StoreError(
                        f"cannot write {self.path}: it is read-only; if the card is worn out, `deckg export`"
                        " still saves your history"
                    ) from error
                if is_lack_of_room(error, self.path.parent):
                    raise disk_full(self.path) from error
                raise StoreError(f"cannot use {self.path}: {error}") from error
            finally:
                if exclusive:
                    self._disconnect()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and no other writer in between. Transactions nest."""
        with self._turn() as (db, is_nested):
            if is_nested:
                with _savepoint(db):
                    yield db
                return
            try:
                yield db
                db.execute("COMMIT")  # unlike commit(), this fails if SQLite has rolled back by itself
            finally:
                db.rollback()
                actions, self._after_commit = self._after_commit, []
            for action in actions:
                action()

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """Queries in the block see one state of the store, and wait for no other connection's writes."""
        with self._connection() as db, _savepoint(db):  # outside a transaction, this takes no lock at first
            yield db

    @contextmanager
    def _turn(self) -> Iterator[tuple[sqlite3.Connection, bool]]:
        """The connection in a transaction, and whether it was in one already.

        While another process writes, it waits without the connection, so that other threads can read.
        """
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            with self._connection() as db:
                is_nested = db.in_transaction
                # Taking the write lock first means that what the transaction reads cannot go stale.
                if is_nested or _began(db, "BEGIN" if self.read_only else "BEGIN IMMEDIATE", deadline):
                    yield db, is_nested
                    return
            time.sleep(random.uniform(0, 0.01))

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        """Put it around a transaction as large as the store. It spills to disk, and gives the room back."""
        with self._connection() as db:
            set_pragmas(db, *IN_BULK)
            try:
                # Now, since a log that has filled the disk can be emptied only if it holds no earlier commit.
                db.execute("PRAGMA wal_checkpoint(PASSIVE)")
                yield
            finally:
                # To wait for a reader here would hold up every writer, which the room is not worth.
                with without_waiting(db), suppress(StoreError):
                    self.empty_log()
                # SQLite refuses this while a failed query is still open, which must not hide why it failed.
                with suppress(sqlite3.OperationalError):
                    set_pragmas(db, *EVERYDAY)

    def empty_log(self) -> bool:
        """False if another program is still reading from the write-ahead log."""
        return not self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    def scrub(self) -> None:
        """Deleted rows linger in the write-ahead log, and in the gaps of pages that were once rebalanced."""
        try:
            with self.in_bulk():
                self.query("VACUUM")
            is_clean = self.empty_log()
        except DiskFullError as error:
            megabytes = 1 + 2 * self.path.stat().st_size // 10**6
            raise DiskFullError(
                f"it is deleted, but the disk is full and a trace may stay in {self.path}; free"
                f" {megabytes} MB and repeat the command"
            ) from error
        if not is_clean:
            raise StoreError(
                f"it is deleted, but a trace stays in {self.path}-wal while another program reads the"
                " database; close that program and repeat the command"
            )

    def after_commit(self, action: Callable[[], None]) -> None:
        """Call inside a transaction: `action` runs once the outermost one is on disk, before it returns."""
        self._after_commit.append(action)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._connection() as db:
            return db.execute(sql, parameters).fetchall()

    def column(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        return [row[0] for row in self.query(sql, parameters)]

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """From the first row, or None if there is none."""
        return next(iter(self.column(sql, parameters)), None)

    def insert(self, sql: str, parameters: Sequence[object]) -> int:
        """Gives the new row's id. RETURNING would make a temporary table for it."""
        with self._connection() as db:
            return db.execute(sql, parameters).lastrowid or 0

    def get(self, name: str, kind: type[T]) -> T | None:
        """A setting, or None."""
        stored = self.value("SELECT value FROM settings WHERE name = ?", [name])
        return None if stored is None else wire.decode(stored, kind)

    def set(self, name: str, value: object) -> None:
        """None deletes the setting."""
        if value is None:
            self.query("DELETE FROM settings WHERE name = ?", [name])
        else:
            self.query("REPLACE INTO settings (name, value) VALUES (?, ?)", [name, wire.encode(value)])

    def texts_in(self, columns: Sequence[tuple[str, str]]) -> list[str]:
        """The distinct values in some tables' columns."""
        return self.column(
            " UNION ".join(f"SELECT {c} FROM {table} WHERE {c} NOT NULL" for table, c in columns)
        )

    def replace_texts(self, columns: Sequence[tuple[str, str]], new: dict[str, str]) -> None:
        """In two steps, since values may trade places, and a key may not be there twice even for a moment."""
        interim = {old: secrets.token_hex(16) for old in new}
        with self.transaction() as db:
            for step in (interim, {interim[old]: text for old, text in new.items()}) if new else ():
                db.create_function("replaced", 1, step.get)
                for table, c in columns:
                    db.execute(f"UPDATE {table} SET {c} = replaced({c}) WHERE replaced({c}) NOT NULL")

    def records(self, but_for: Container[str]) -> dict[str, list[dict[str, object]]]:
        """The rows of each table, without its binary columns."""
        records = {}
        with self.transaction() as db:
            for table in (table for table in table_names(db) if table not in but_for):
                if names := self.column(
                    "SELECT name FROM pragma_table_info(?) WHERE type != 'BLOB'", [table]
                ):
                    rows = db.execute(f"SELECT [{'], ['.join(names)}] FROM {table}")
                    records[table] = [dict(zip(names, row, strict=True)) for row in rows]
        return records

    def revisions(self) -> dict[str, int]:
        """For each table, a number that changes whenever any process changes the table."""
        return dict(self.query("SELECT name, revision FROM revisions"))

    def rows_written(self) -> int:
        """A count that grows with each row that this object writes."""
        return int(self.value("SELECT total_changes()"))

    def check_open(self) -> None:
        if self._closed:
            raise StoreError(f"{self.path.parent} has been closed; open it again")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def __del__(self) -> None:
        self._disconnect()  # or it would stay open, over any fork, until the next garbage collection

    def _disconnect(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None


_stores: WeakKeyDictionary[Store, None] = WeakKeyDictionary()  # in the order in which they were opened
_forking = threading.Lock()
_held_over_fork = ExitStack()


def _disconnect_all() -> None:
    """A child inherits a connection without its locks, so its commits would go to a log that is deleted.

    Even a new connection would share the old one's state. So none is open at a fork; each reopens when used.
    """
    _forking.acquire()
    _held_over_fork.callback(_forking.release)
    for store in list(_stores):
        _held_over_fork.enter_context(store._lock)
        store._disconnect()


def _release_all() -> None:
    _held_over_fork.pop_all().close()


os.register_at_fork(before=_disconnect_all, after_in_parent=_release_all, after_in_child=_release_all)


def _began(db: sqlite3.Connection, begin: str, deadline: float) -> bool:
    """False at once if the store is busy. From the deadline on, that is an error."""
    try:
        with without_waiting(db):
            db.execute(begin)
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() >= deadline:
            raise
        return False
    return True


@contextmanager
def _savepoint(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("SAVEPOINT nested")
    try:
        yield
    except BaseException:
        if db.in_transaction:  # after some errors, such as a full disk, SQLite has rolled everything back
            db.execute("ROLLBACK TO nested")
        raise
    finally:
        if db.in_transaction:
            db.execute("RELEASE nested")
