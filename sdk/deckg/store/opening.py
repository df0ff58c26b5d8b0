"""Opening a SQLite file, even on a disk that is full or read-only."""

import os
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources.abc import Traversable
from pathlib import Path

from deckg.store.migrations import latest_format, migrate, stored_format

_PRAGMAS = (
    "synchronous=FULL",  # with NORMAL, a power cut can lose the last commits
    "secure_delete=ON",  # forgotten rows must not linger
    "foreign_keys=ON",
)
# Sorting then needs no room on any disk. The cache is small (in KiB), as the system has one too.
EVERYDAY = ("temp_store=MEMORY", "cache_size=-256")
IN_BULK = ("temp_store=FILE", "cache_size=-2000")


def connect(path: Path, patience: float) -> tuple[sqlite3.Connection, bool]:
    """A connection, and whether it shuts out all others and so must be closed after one use.

    Connections share the log's index through a file. Where there is no room for that, only an exclusive
    one can read, since it keeps the index in memory.
    """
    deadline = time.monotonic() + patience
    while True:
        try:
            return _open(path, "NORMAL", patience), False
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
        set_pragmas(db, f"locking_mode={locking}", *_PRAGMAS, *EVERYDAY)
        db.execute("PRAGMA user_version")  # reads the file
    except sqlite3.Error:
        db.close()
        raise
    return db


def open_read_only(path: Path, schema: Traversable) -> sqlite3.Connection:
    """An earlier format is migrated in a copy in memory."""
    # Without a log there is no index of it either, and SQLite could not make one.
    how = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    uri = f"{path.absolute().as_uri()}?{how}"
    db = sqlite3.connect(uri, uri=True, check_same_thread=False, isolation_level=None)
    if stored_format(db) < latest_format(schema):
        with closing(db) as stored:
            stored.backup(db := sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None))
        migrate(db, schema)
    set_pragmas(db, "query_only=ON", *EVERYDAY)
    return db


@contextmanager
def without_waiting(db: sqlite3.Connection) -> Iterator[None]:
    """In the block, a statement gives up at once if another connection is in its way."""
    (patience,) = db.execute("PRAGMA busy_timeout").fetchone()
    set_pragmas(db, "busy_timeout=0")
    try:
        yield
    finally:
        set_pragmas(db, f"busy_timeout={patience}")


def set_pragmas(db: sqlite3.Connection, *pragmas: str) -> None:
    for pragma in pragmas:
        db.execute(f"PRAGMA {pragma}")


def is_lack_of_room(error: Exception, folder: Path) -> bool:
    """SQLite has vaguer words for it when a file cannot be made, or the log's index cannot grow."""
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")):
        with suppress(OSError):
            disk = os.statvfs(folder)
            return disk.f_bavail * disk.f_frsize < 1 << 20 or disk.f_favail == 0 < disk.f_files
    return name == "SQLITE_FULL"
