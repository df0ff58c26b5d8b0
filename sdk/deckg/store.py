"""A SQLite file that threads and processes can share, and whose commits survive a power cut."""

import os
import random
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from deckg.errors import StoreError
from deckg.files import disk_full, flush, make_folder, writing
from deckg.protocol import wire

T = TypeVar("T")

BUSY_SECONDS = 60  # how long to wait for another process's transaction, such as a large import

_PRAGMAS = (
    "synchronous=FULL",  # with NORMAL, a power cut can lose the last commits
    "secure_delete=ON",  # forgotten rows must not linger
    "foreign_keys=ON",
)
# Sorting then needs no room on any disk. The cache is small (in KiB), as the system has one too.
_EVERYDAY = ("temp_store=MEMORY", "cache_size=-256")
_IN_BULK = ("temp_store=FILE", "cache_size=-2000")
_OWN_TABLES = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT;
CREATE TABLE revisions (name TEXT PRIMARY KEY, revision INTEGER NOT NULL) STRICT;
"""


class Store:
    """`schema` is a folder of .sql files, which together are format `version`."""

    def __init__(self, path: Path, schema: Path, version: int) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._closed = False
        self._db: sqlite3.Connection | None = None
        self._after_commit: list[Callable[[], None]] = []
        with writing(path):
            make_folder(path.parent)
            if not path.exists():  # closing another descriptor of an open database would drop its locks
                path.touch(mode=0o600)
            # A kill can leave a commit that is readable, and not yet on disk.
            with suppress(FileNotFoundError):
                flush(Path(f"{path}-wal"))
        try:
            self._prepare(schema, version)
        except StoreError:
            self.close()
            raise

    def _prepare(self, schema: Path, version: int) -> None:
        if self._version() == 0:
            with self.transaction() as db:
                if self._version() == 0:
                    _create(db, [_OWN_TABLES, *(file.read_text() for file in sorted(schema.glob("*.sql")))])
                    db.execute(f"PRAGMA user_version={version}")
        if (found := self._version()) != version:
            raise StoreError(
                f"{self.path} has format {found} and this release reads {version}; upgrade deckg"
            )
        self.query("PRAGMA journal_mode=WAL")

    def _version(self) -> int:
        return int(self.query("PRAGMA user_version")[0][0])

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """For this thread alone. Whatever fails in the block is a StoreError."""
        with self._lock:
            if self._closed:
                raise StoreError(f"{self.path.parent} has been closed; open it again")
            exclusive = False
            try:
                if self._db is None:
                    self._db, exclusive = _connect(self.path)
                yield self._db
            except (sqlite3.Error, OSError) as error:
                if _is_lack_of_room(error, self.path.parent):
                    raise disk_full(self.path) from error
                raise StoreError(f"cannot use {self.path}: {error}") from error
            finally:
                if exclusive:
                    self._disconnect()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and no other writer in between. Transactions nest."""
        with self._connection() as db:
            if db.in_transaction:
                with _savepoint(db):
                    yield db
                return
            # Taking the write lock first means that what the transaction reads cannot go stale.
            db.execute("BEGIN IMMEDIATE")
            try:
                yield db
                db.execute("COMMIT")  # unlike commit(), this fails if SQLite has rolled back by itself
            finally:
                db.rollback()
                actions, self._after_commit = self._after_commit, []
            for action in actions:
                action()

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        """Put it around a transaction as large as the store. It spills to disk, and gives the room back."""
        with self._connection() as db:
            _set(db, *_IN_BULK)
            try:
                # Now, since a log that has filled the disk can be emptied only if it holds no earlier commit.
                db.execute("PRAGMA wal_checkpoint(PASSIVE)")
                yield
            finally:
                (patience,) = db.execute("PRAGMA busy_timeout").fetchone()
                _set(db, "busy_timeout=0")  # room is not worth holding up every writer for a reader's sake
                with suppress(StoreError):
                    self.empty_log()
                _set(db, f"busy_timeout={patience}", *_EVERYDAY)

    def empty_log(self) -> bool:
        """False if another program is still reading from the write-ahead log."""
        return not self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    def after_commit(self, action: Callable[[], None]) -> None:
        """Call inside a transaction: `action` runs once the outermost one is on disk, before it returns."""
        self._after_commit.append(action)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._connection() as db:
            return db.execute(sql, parameters).fetchall()

    def get(self, name: str, kind: type[T]) -> T | None:
        """A setting, or None."""
        rows = self.query("SELECT value FROM settings WHERE name = ?", [name])
        return wire.decode(rows[0][0], kind) if rows else None

    def set(self, name: str, value: object) -> None:
        with self.transaction() as db:
            db.execute("REPLACE INTO settings VALUES (?, ?)", [name, wire.encode(value)])

    def revisions(self) -> dict[str, int]:
        """For each table, a number that changes whenever any process changes the table."""
        return dict(self.query("SELECT name, revision FROM revisions"))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def _disconnect(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None


def _connect(path: Path) -> tuple[sqlite3.Connection, bool]:
    """A connection, and whether it shuts out all others and so must be closed after one use.

    Connections share the log's index through a file. Where there is no room for that, only an exclusive
    one can read, since it keeps the index in memory.
    """
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            return _open(path, "NORMAL", BUSY_SECONDS), False
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_IOERR_SHMSIZE:
                raise
        try:
            return _open(path, "EXCLUSIVE", 0), True  # two that waited would wait for each other
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(random.uniform(0, 0.02))


def _open(path: Path, locking: str, patience: float) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=patience, check_same_thread=False, isolation_level=None)
    try:
        _set(db, f"locking_mode={locking}", *_PRAGMAS, *_EVERYDAY)
        db.execute("PRAGMA user_version")  # reads the file
    except sqlite3.Error:
        db.close()
        raise
    return db


def _set(db: sqlite3.Connection, *pragmas: str) -> None:
    for pragma in pragmas:
        db.execute(f"PRAGMA {pragma}")


def _is_lack_of_room(error: Exception, folder: Path) -> bool:
    """SQLite has vaguer words for it when a file cannot be made, or the log's index cannot grow."""
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")):
        with suppress(OSError):
            disk = os.statvfs(folder)
            return disk.f_bavail * disk.f_frsize < 1 << 20 or disk.f_favail == 0 < disk.f_files
    return name == "SQLITE_FULL"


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


def table_names(db: sqlite3.Connection) -> list[str]:
    names = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    return sorted(name for (name,) in names)


def _create(db: sqlite3.Connection, scripts: list[str]) -> None:
    statement = ""
    for line in "\n".join(scripts).splitlines(keepends=True):  # executescript would end the transaction
        if sqlite3.complete_statement(statement := statement + line):
            db.execute(statement)
            statement = ""
    for table in set(table_names(db)) - {"revisions"}:
        db.execute("INSERT INTO revisions VALUES (?, 0)", [table])
        for change in ("INSERT", "UPDATE", "DELETE"):
            # Random, not counted: a number seen inside a transaction that is rolled back never returns.
            db.execute(
                f"CREATE TRIGGER {table}_{change} AFTER {change} ON {table} BEGIN "
                f"UPDATE revisions SET revision = random() WHERE name = '{table}'; END"
            )
