"""A SQLite file that threads and processes can share, and whose commits survive a power cut."""

import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from deckg.errors import StoreError
from deckg.protocol import wire

T = TypeVar("T")

BUSY_SECONDS = 60  # how long to wait for another process's transaction, such as a large import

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
        self._after_commit: list[Callable[[], None]] = []
        with self._guarded():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():  # closing another descriptor of an open database would drop its locks
                path.touch(mode=0o600)
            self._db = sqlite3.connect(path, BUSY_SECONDS, check_same_thread=False, isolation_level=None)
        try:
            self._prepare(schema, version)
        except StoreError:
            self._db.close()
            raise

    def _prepare(self, schema: Path, version: int) -> None:
        # WAL with synchronous=NORMAL can lose the last commits. Forgotten rows must not linger.
        for pragma in ("synchronous=FULL", "secure_delete=ON", "foreign_keys=ON"):
            self.query(f"PRAGMA {pragma}")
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
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise StoreError(f"{self.path.parent} has been closed; open it again")
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                raise StoreError(f"cannot use {self.path}: {self._cause(error)}") from error

    def _cause(self, error: Exception) -> str:
        """SQLite calls a full disk an I/O error, if it is the log's index that cannot grow."""
        with suppress(OSError):
            if "I/O error" in str(error) and shutil.disk_usage(self.path.parent).free < 1 << 20:
                return "the disk is full; nothing stored is lost, so free some space and try again"
        return str(error)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and no other writer in between. Transactions nest."""
        with self._guarded():
            if self._db.in_transaction:
                with _savepoint(self._db):
                    yield self._db
                return
            # Taking the write lock first means that what the transaction reads cannot go stale.
            self._db.execute("BEGIN IMMEDIATE")
            try:
                yield self._db
                self._db.commit()
            finally:
                self._db.rollback()
                actions, self._after_commit = self._after_commit, []
            for action in actions:
                action()

    def after_commit(self, action: Callable[[], None]) -> None:
        """Call inside a transaction: `action` runs once the outermost one is on disk, before it returns."""
        self._after_commit.append(action)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._guarded():
            return self._db.execute(sql, parameters).fetchall()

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
            self._db.close()


class Cached(Generic[T]):
    """A value that is worked out again only when the state that it was made from has changed."""

    def __init__(self) -> None:
        self._entry: tuple[object, T] | None = None

    def get(self, state: object, load: Callable[[], T]) -> T:
        entry = self._entry
        if entry is None or entry[0] != state:
            self._entry = entry = (state, load())
        return entry[1]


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
